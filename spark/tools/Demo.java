import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.sql.SparkSession;

/** Runs one small job on Spark's own shuffle and then on Tungsten's, and prints both. */
public final class Demo {
    private static final String JOB = "SELECT count(*), bit_xor(xxhash64(id, key, square)) FROM ("
            + "SELECT /*+ REPARTITION(200, key) */ id, id % 100003 AS key, id * id AS square FROM range(0, 20000000, 1, 8))";

    private static final class MapTasks extends SparkListener {
        private long millis;
        private long bytes;

        @Override
        public void onTaskEnd(SparkListenerTaskEnd task) {
            if (task.taskMetrics().shuffleReadMetrics().recordsRead() == 0) {
                millis += task.taskMetrics().executorRunTime();
                bytes += task.taskMetrics().shuffleWriteMetrics().bytesWritten();
            }
        }
    }

    private Demo() {}

    public static void main(String[] args) throws Exception {
        System.setProperty("spark.tungsten.strict", "true");
        System.out.printf("%-9s %8s %13s %11s  %s%n", "shuffle", "job ms", "map tasks ms", "bytes", "result");
        run("Spark", "sort");
        run("Tungsten", "dev.tungsten.spark.TungstenShuffleManager");
    }

    private static void run(String name, String manager) throws Exception {
        Path warehouse = Files.createTempDirectory("demo");
        try (SparkSession spark = SparkSession.builder()
                .master("local[2]")
                .config("spark.shuffle.manager", manager)
                .config("spark.sql.warehouse.dir", warehouse.toString())
                .getOrCreate()) {
            // The first run warms the JVM.
            spark.sql(JOB).first();
            spark.sparkContext().listenerBus().waitUntilEmpty();
            MapTasks maps = new MapTasks();
            spark.sparkContext().addSparkListener(maps);
            long began = System.nanoTime();
            Object result = spark.sql(JOB).first();
            long millis = (System.nanoTime() - began) / 1_000_000;
            spark.sparkContext().listenerBus().waitUntilEmpty();
            System.out.printf("%-9s %8d %13d %11d  %s%n", name, millis, maps.millis, maps.bytes, result);
        } finally {
            Files.delete(warehouse);
        }
    }
}
