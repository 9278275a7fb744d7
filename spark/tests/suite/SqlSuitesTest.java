package dev.tungsten.spark;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.junit.Test;
import org.junit.runner.RunWith;
import org.junit.runners.Parameterized;
import org.scalatest.Reporter;
import org.scalatest.events.Event;
import org.scalatest.events.TestFailed;
import org.scalatest.events.TestSucceeded;
import org.scalatest.tools.Runner;

/**
 * Spark's own SQL suites, with the plug-in on. `sql-suites.txt` names them, and the tests that may fail. The variable
 * SUITES picks some of them, as in {@code DataFrameAggregateSuite,SortSuite}.
 */
@RunWith(Parameterized.class)
public class SqlSuitesTest {
    private static final Map<String, String> SETTINGS = Map.of(
            "spark.plugins", "dev.tungsten.spark.TungstenPlugin",
            "spark.shuffle.manager", App.MANAGER,
            "spark.tungsten.strict", "true",
            "spark.extraListeners", NativeStages.class.getName(),
            "spark.ui.enabled", "false",
            "spark.testing", "true");

    private static final AtomicInteger nativeStages = new AtomicInteger();
    private static final AtomicInteger passed = new AtomicInteger();
    private static final List<TestFailed> failures = new CopyOnWriteArrayList<>();

    @Parameterized.Parameter
    public String suite;

    /** Counts the stages in which one of our operators took rows. */
    public static class NativeStages extends SparkListener {
        @Override
        public void onStageCompleted(SparkListenerStageCompleted stage) {
            boolean tookRows = stage.stageInfo()
                    .accumulables()
                    .values()
                    .exists(it -> it.name().exists(name -> name.endsWith("natively"))
                            && !it.value().contains(0L));
            nativeStages.addAndGet(tookRows ? 1 : 0);
        }
    }

    /** Hears how each test ends. */
    public static class Outcomes implements Reporter {
        @Override
        public void apply(Event event) {
            if (event instanceof TestSucceeded) {
                passed.incrementAndGet();
            } else if (event instanceof TestFailed failure) {
                failures.add(failure);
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
    public void onlyTheListedTestsFail() throws IOException {
        nativeStages.set(0);
        passed.set(0);
        failures.clear();
        // Every suite starts its application from a SparkConf that reads these.
        System.getProperties().putAll(SETTINGS);
        try {
            Runner.run(new String[] {"-C", Outcomes.class.getName(), "-eWNCXEHLOPQRMS", "-s", suite});
        } finally {
            SETTINGS.keySet().forEach(System::clearProperty);
        }
        System.out.printf(
                "%n%s: %s passed, %d failed, %s stages were native%n", suite, passed, failures.size(), nativeStages);
        List<String> mayFail = listed().get(suite);
        assertEquals(
                List.of(),
                failures.stream()
                        .map(TestFailed::testName)
                        .filter(name -> mayFail.stream().noneMatch(name::startsWith))
                        .toList());
        assertTrue(passed.get() > 0 && nativeStages.get() > 0);
    }
}
