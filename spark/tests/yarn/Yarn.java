package dev.tungsten.spark;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.io.IOException;
import java.net.NetworkInterface;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.MiniYARNCluster;

/** A resource manager and two node managers in this JVM. Containers are processes, whose memory YARN watches. */
final class Yarn implements AutoCloseable {
    /** With `memory.enforced`, YARN would leave the limit to control groups, which we have none of. */
    private static final String SETTINGS = """
            yarn.minicluster.control-resource-monitoring=true
            yarn.nodemanager.pmem-check-enabled=true
            yarn.nodemanager.resource.memory.enforced=false
            yarn.nodemanager.vmem-check-enabled=false
            yarn.nodemanager.resource-monitor.interval-ms=500
            yarn.minicluster.yarn.nodemanager.resource.memory-mb=2048
            yarn.nodemanager.disk-health-checker.enable=false
            yarn.scheduler.minimum-allocation-mb=128
            yarn.scheduler.capacity.root.queues=default
            yarn.scheduler.capacity.root.default.capacity=100
            yarn.scheduler.capacity.maximum-am-resource-percent=1
            yarn.resourcemanager.am.max-attempts=1
            yarn.nodemanager.aux-services=spark_shuffle
            yarn.nodemanager.aux-services.spark_shuffle.class=dev.tungsten.spark.ShuffleService
            """;

    private final MiniYARNCluster cluster = new MiniYARNCluster("yarn", 2, 1, 1);
    private final Path folder;

    /** The cluster's settings and the clients' files go into {@code folder}. */
    Yarn(Path folder) throws Exception {
        this.folder = folder;
        // YARN runs any command that it is sent, so no other machine may reach it.
        for (NetworkInterface each : NetworkInterface.networkInterfaces().toList()) {
            assertTrue("spark/tests/run gives this test a network of its own", each.isLoopback());
        }
        YarnConfiguration conf = new YarnConfiguration();
        SETTINGS.lines().map(line -> line.split("=")).forEach(setting -> conf.set(setting[0], setting[1]));
        // Hadoop would look for this file in the user's home. Without it, the secret is random.
        conf.set("hadoop.http.authentication.signature.secret.file", folder + "/absent");
        cluster.init(conf);
        cluster.start();
        assertTrue(cluster.waitForNodeManagersToConnect(60_000));
        try (var out = Files.newOutputStream(folder.resolve("yarn-site.xml"))) {
            cluster.getConfig().writeXml(out);
        }
    }

    /** Runs `spark-submit`, and asserts that the application succeeds. */
    void submit(List<String> arguments) throws IOException, InterruptedException {
        List<String> command = new ArrayList<>(List.of(System.getenv("SPARK_HOME") + "/bin/spark-submit"));
        command.addAll(List.of("--master", "yarn", "--conf", "spark.yarn.stagingDir=" + folder.toUri()));
        command.addAll(List.of("--conf", "spark.yarn.jars=local:" + System.getenv("SPARK_HOME") + "/jars/*"));
        command.addAll(arguments);
        Path log = folder.resolve("submit.log");
        ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
        builder.environment().putAll(Map.of("HADOOP_CONF_DIR", folder.toString(), "SPARK_LOG", "warn"));
        Process client = builder.redirectOutput(log.toFile()).start();
        client.waitFor(10, TimeUnit.MINUTES);
        int status = client.destroyForcibly().waitFor();
        assertEquals(Files.readString(log) + containersLogs(), 0, status);
    }

    private String containersLogs() throws IOException {
        StringBuilder text = new StringBuilder();
        for (int node = 0; node < 2; node++) {
            String logs = cluster.getNodeManager(node).getConfig().get(YarnConfiguration.NM_LOG_DIRS);
            try (Stream<Path> files = Files.walk(Path.of(logs))) {
                for (Path file : files.filter(it -> it.endsWith("stderr")).toList()) {
                    text.append("\n").append(file).append("\n").append(Files.readString(file));
                }
            }
        }
        return text.toString();
    }

    @Override
    public void close() {
        cluster.stop();
    }
}
