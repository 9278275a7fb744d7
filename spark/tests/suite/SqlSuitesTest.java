package dev.tungsten.spark;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.junit.Test;
import org.junit.runner.RunWith;
import org.junit.runners.Parameterized;
import org.scalatest.Reporter;
import org.scalatest.events.Event;
import org.scalatest.events.TestFailed;
import org.scalatest.events.TestStarting;
import org.scalatest.events.TestSucceeded;
import org.scalatest.tools.Runner;

/**
 * Spark's own SQL suites, with the plug-in on. A test that fails is run again on stock Spark, and counts only if it
 * passes there. `sql-suites.txt` names the suites, and the tests that may fail all the same.
 *
 * <p>The variable SUITES picks some suites, as in {@code DataFrameAggregateSuite,SortSuite}. TESTS picks the tests whose
 * names hold one of some texts, as in {@code window,group-by}.
 */
@RunWith(Parameterized.class)
public class SqlSuitesTest {
    private static final Map<String, String> PLUG_IN = Map.of(
            "spark.plugins", "dev.tungsten.spark.TungstenPlugin",
            "spark.shuffle.manager", App.MANAGER,
            "spark.tungsten.strict", "true");

    /** Tiny tables would all be broadcast and would fit any budget, so they would reach neither our join nor a spill. */
    private static final Map<String, String> FORCED = Map.of(
            "spark.sql.autoBroadcastJoinThreshold", "-1",
            "spark.shuffle.spill.numElementsForceSpillThreshold", "3",
            // Spark's own sorter would otherwise read thousands of spills at once, with a thread for each.
            "spark.unsafe.sorter.spill.merge.factor", "64",
            "spark.tungsten.memory", "4m",
            "spark.tungsten.codec", "packed");

    /** What the suite that is running has done so far. Spark and ScalaTest make its listeners, by their names. */
    private static volatile Run current;

    @Parameterized.Parameter
    public String suite;

    private static final class Run {
        volatile String test;
        final AtomicInteger passed = new AtomicInteger();
        final AtomicInteger nativeStages = new AtomicInteger();
        final AtomicInteger spillingStages = new AtomicInteger();
        /** Each failed test's message, by its name. */
        final Map<String, String> failures = new ConcurrentSkipListMap<>();
    }

    /** Counts the stages in which one of our operators took rows, and those of them that spilled. */
    public static class NativeStages extends SparkListener {
        @Override
        public void onStageCompleted(SparkListenerStageCompleted stage) {
            boolean tookRows = stage.stageInfo()
                    .accumulables()
                    .values()
                    .exists(it -> it.name().exists(name -> name.endsWith("natively"))
                            && !it.value().contains(0L));
            if (tookRows) {
                current.nativeStages.incrementAndGet();
                current.spillingStages.addAndGet(stage.stageInfo().taskMetrics().diskBytesSpilled() > 0 ? 1 : 0);
            }
        }
    }

    /** Hears each test start and end. */
    public static class Outcomes implements Reporter {
        @Override
        public void apply(Event event) {
            if (event instanceof TestStarting start) {
                current.test = start.testName();
            } else if (event instanceof TestSucceeded) {
                current.passed.incrementAndGet();
            } else if (event instanceof TestFailed failure) {
                current.failures.put(failure.testName(), failure.message());
            }
        }
    }

    /** Each suite's class, with the starts of the names of its tests that may fail. */
    private static Map<String, List<String>> listed() throws IOException {
        Map<String, List<String>> suites = new LinkedHashMap<>();
        List<String> mayFail = null;
        for (String line : Files.readAllLines(Path.of(System.getenv("TUNGSTEN_SPARK"), "tests/suite/sql-suites.txt"))) {
            if (line.isBlank() || line.strip().startsWith("#")) {
                continue;
            } else if (line.startsWith(" ")) {
                mayFail.add(line.strip());
            } else {
                mayFail = new ArrayList<>();
                suites.put("org.apache.spark.sql." + line, mayFail);
            }
        }
        return suites;
    }

    @Parameterized.Parameters(name = "{0}")
    public static List<String> suites() throws IOException {
        String picked = System.getenv().getOrDefault("SUITES", ".*").replace(',', '|');
        return listed().keySet().stream()
                .filter(name -> name.matches(".*\\.(" + picked + ")"))
                .toList();
    }

    @Test
    public void withDefaults() throws IOException {
        compare(Map.of());
    }

    @Test
    public void withForcedSpills() throws IOException {
        Run ours = compare(FORCED);
        // A suite with few stages may have none with enough rows.
        assertTrue("no stage of ours spilled", ours.spillingStages.get() > 0 || ours.nativeStages.get() < 50);
    }

    /** Requires that only listed tests pass on stock Spark and fail with the plug-in, under the same settings. */
    private Run compare(Map<String, String> settings) throws IOException {
        Map<String, String> withPlugIn = new HashMap<>(settings);
        withPlugIn.putAll(PLUG_IN);
        String picked = System.getenv("TESTS");
        Run ours = run(withPlugIn, "-z", picked == null ? List.of() : List.of(picked.split(",")));
        Run stock = ours.failures.isEmpty() ? new Run() : run(settings, "-t", ours.failures.keySet());
        ours.failures.keySet().removeAll(stock.failures.keySet());
        System.out.printf(
                "%n%s: %s passed, %d failed, and %d more fail on stock Spark too; %s stages were native, of which %s spilled%n",
                suite,
                ours.passed,
                ours.failures.size(),
                stock.failures.size(),
                ours.nativeStages,
                ours.spillingStages);

        List<String> mayFail = listed().get(suite);
        ours.failures.keySet().removeIf(name -> mayFail.stream().anyMatch(name::startsWith));
        ours.failures.forEach((name, message) -> System.out.printf("FAILED %s%n%s%n%n", name, message));
        assertEquals(List.of(), List.copyOf(ours.failures.keySet()));
        assertTrue("nothing of ours ran", ours.passed.get() > 0 && ours.nativeStages.get() > 0);
        return ours;
    }

    /** Runs the tests that ScalaTest's option {@code picker} finds for {@code names}, or all if there are no names. */
    private Run run(Map<String, String> settings, String picker, Collection<String> names) {
        List<String> arguments =
                new ArrayList<>(List.of("-C", Outcomes.class.getName(), "-eWNCXEHLOPQRM", "-s", suite));
        names.forEach(name -> arguments.addAll(List.of(picker, name)));
        // Every suite starts its application from a SparkConf that reads these.
        Map<String, String> properties = new HashMap<>(settings);
        properties.putAll(Map.of("spark.extraListeners", NativeStages.class.getName(), "spark.testing", "true"));
        System.getProperties().putAll(properties);
        current = new Run();
        // Spark ends the JVM after a fatal error in a task, and says so only in its log.
        Thread onExit = new Thread(() -> System.out.println("The JVM ended during " + current.test));
        Runtime.getRuntime().addShutdownHook(onExit);
        try {
            Runner.run(arguments.toArray(String[]::new));
        } finally {
            Runtime.getRuntime().removeShutdownHook(onExit);
            properties.keySet().forEach(System::clearProperty);
        }
        return current;
    }
}
