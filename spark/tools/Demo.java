import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.spark.SparkConf;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.sql.SparkSession;

/** Runs one small job on stock Spark and then with the plug-in, and prints both. */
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
        System.out.printf("%-9s %8s %13s %11s  %s%n", "", "job ms", "map tasks ms", "bytes", "result");
        run("Spark", new SparkConf());
        SparkConf plugIn = new SparkConf()
                .set("spark.plugins", "dev.tungsten.spark.TungstenPlugin")
                .set("spark.tungsten.codec", "packed")
                .set("spark.tungsten.strict", "true");
        run("Tungsten", plugIn);
    }

    private static void run(String name, SparkConf settings) throws Exception {
        Path warehouse = Files.createTempDirectory("demo");
        try (SparkSession spark = SparkSession.builder()
                .master("local[2]")
                .config(settings)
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
