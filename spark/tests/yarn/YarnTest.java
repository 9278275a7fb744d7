package dev.tungsten.spark;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.AfterClass;
import org.junit.BeforeClass;
import org.junit.ClassRule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** Submits each of {@link YarnJobs} by the steps of docs/rollout.md. TUNGSTEN_JAR names the jar, if not `make jar`'s. */
public class YarnTest {
    private static final String SPARK = System.getenv("TUNGSTEN_SPARK");
    private static final Path JAR =
            Path.of(System.getenv().getOrDefault("TUNGSTEN_JAR", SPARK + "/target/tungsten-spark.jar"));
    private static final String SMALL_CLUSTER = "executor.instances=2 executor.memory=512m driver.memory=512m"
            + " ui.enabled=false executorEnv.SPARK_LOG=warn yarn.appMasterEnv.SPARK_LOG=warn"
            + " driver.extraJavaOptions=-XX:TieredStopAtLevel=1 yarn.am.extraJavaOptions=-XX:TieredStopAtLevel=1";

    @ClassRule
    public static final TemporaryFolder TEMP = new TemporaryFolder();

    private static Yarn yarn;

    @BeforeClass
    public static void start() throws Exception {
        yarn = new Yarn(TEMP.getRoot().toPath());
    }

    @AfterClass
    public static void stop() {
        if (yarn != null) {
            yarn.close();
        }
    }

    private static void submit(String mode, YarnJobs.Job job, String... more) throws Exception {
        List<String> settings = new ArrayList<>(List.of(Plans.PLUGIN, App.PACKED));
        if (App.VERSION.startsWith("3.")) {
            settings.add("shuffle.manager=" + App.MANAGER);
            settings.add("executor.extraClassPath=" + JAR.getFileName());
        }
        settings.addAll(List.of(SMALL_CLUSTER.split(" ")));
        settings.addAll(List.of(more));
        List<String> arguments = new ArrayList<>(List.of("--deploy-mode", mode));
        arguments.addAll(List.of("--jars", JAR + "," + SPARK + "/target/junit/*.jar"));
        settings.forEach(setting -> arguments.addAll(List.of("--conf", "spark." + setting)));
        arguments.addAll(List.of("--class", YarnJobs.class.getName(), System.getenv("TUNGSTEN_TESTS"), job.name()));
        yarn.submit(arguments);
    }

    @Test
    public void aJobThatFillsThePoolAndTheHeapStaysWithinItsContainers() throws Exception {
        submit("client", YarnJobs.Job.FULL);
    }

    @Test
    public void aContainerThatYarnKillsCostsNoRow() throws Exception {
        submit("cluster", YarnJobs.Job.KILLED);
    }

    @Test
    public void theShuffleServiceMergesAndServesOutputWhoseExecutorsHaveGone() throws Exception {
        submit(
                "client",
                YarnJobs.Job.SERVED,
                "shuffle.service.enabled=true",
                "dynamicAllocation.enabled=true",
                "dynamicAllocation.maxExecutors=2",
                "dynamicAllocation.executorIdleTimeout=5s",
                "dynamicAllocation.shuffleTracking.enabled=false",
                // Spark pushes no block unless the application's own serializer can relocate its objects.
                "serializer=org.apache.spark.serializer.KryoSerializer",
                "shuffle.push.enabled=true",
                "shuffle.push.mergersMinStaticThreshold=1",
                "shuffle.push.minShuffleSizeToWait=0");
    }
}
