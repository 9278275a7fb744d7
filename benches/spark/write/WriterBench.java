import java.io.Serializable;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Scanner;
import java.util.stream.IntStream;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.PartitionIdPassthrough;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.shuffle.ShuffleHandle;
import org.apache.spark.shuffle.ShuffleReader;
import org.apache.spark.shuffle.ShuffleWriteProcessor;
import org.apache.spark.shuffle.ShuffleWriter;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRowChecksum;
import org.apache.spark.sql.execution.UnsafeRowSerializer;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.hash.Murmur3_x86_32;
import org.apache.spark.util.MutablePair;
import scala.Option;
import scala.Product2;
import scala.collection.AbstractIterator;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

/**
 * Times one map task's shuffle write, from the first record to the committed files, and the read of
 * all its partitions, through whichever {@code spark.shuffle.manager} is configured. The dependency
 * is set up as Spark SQL 4.3 sets it up. Rows and partition ids are in memory before the clock
 * starts. Fails unless the rows come back.
 *
 * <p>Usage: WriterBench NAME-FIELDS.rows. Each line of standard input, "PARTITIONS [verify]", asks
 * for one run, which is answered with one JSON line.
 */
public final class WriterBench {
    // Local mode shares these between the driver and the task, so that nothing large is serialized.
    private static byte[] rows;
    private static int fields;
    private static int[] partitionOf;
    private static ShuffleHandle handle;
    private static MapStatus status;

    private record Write(String writer, long nanos, long cpuNanos, long bytes, long spilled, long peak)
            implements Serializable {}

    private WriterBench() {}

    public static void main(String[] args) throws Exception {
        Path file = Path.of(args[0]);
        rows = Files.readAllBytes(file);
        fields = Integer.parseInt(file.toString().replaceAll(".*-(\\d+)\\.rows", "$1"));
        try (var spark = new JavaSparkContext("local[1]", "writer-bench", new SparkConf())) {
            for (var requests = new Scanner(System.in); requests.hasNextLine(); ) {
                String[] request = requests.nextLine().split(" ");
                int partitions = Integer.parseInt(request[0]);
                partitionOf = hashPartitions(partitions);
                System.out.println(runOnce(spark, partitions, request.length > 1));
            }
        }
    }

    @SuppressWarnings({"unchecked", "rawtypes"})
    private static String runOnce(JavaSparkContext spark, int partitions, boolean verify) {
        ClassTag any = ClassTag$.MODULE$.AnyRef();
        var oneTask = spark.parallelize(List.of(0), 1);
        SQLMetric dataSize = new SQLMetric("size", 0);
        ShuffleDependency dependency = new ShuffleDependency(
                (RDD) oneTask.rdd(),
                new PartitionIdPassthrough(partitions),
                new UnsafeRowSerializer(fields, dataSize),
                Option.empty(),
                Option.empty(),
                false,
                new ShuffleWriteProcessor(),
                UnsafeRowChecksum.createUnsafeRowChecksums(partitions),
                true,
                false,
                any,
                any,
                any);
        handle = dependency.shuffleHandle();
        Write write = oneTask.map(unused -> write()).first();

        var tracker = (MapOutputTrackerMaster) SparkEnv.get().mapOutputTracker();
        tracker.registerShuffle(handle.shuffleId(), 1, partitions);
        tracker.registerMapOutput(handle.shuffleId(), 0, status);
        long readNanos = oneTask.map(unused -> timeRead(partitions)).first();
        if (verify) {
            oneTask.foreach(unused -> {
                for (int partition : new int[] {0, partitions / 2, partitions - 1}) {
                    verify(partition, partition + 1);
                }
                verify(0, partitions);
            });
        }
        SparkEnv.get().unregisterShuffleFromAllManagers(dependency.shuffleId());
        return String.format(
                Locale.ROOT,
                "{\"partitions\": %d, \"records\": %d, \"writer\": \"%s\", \"write_ms\": %.1f, \"write_cpu_ms\": %.1f,"
                        + " \"read_ms\": %.1f, \"bytes\": %d, \"spilled\": %d, \"peak\": %d,"
                        + " \"row_checksum\": %d, \"data_size\": %d}",
                partitions,
                partitionOf.length,
                write.writer,
                write.nanos / 1e6,
                write.cpuNanos / 1e6,
                readNanos / 1e6,
                write.bytes,
                write.spilled,
                write.peak,
                status.checksumValue(),
                dataSize.value());
    }

    private static Write write() throws Exception {
        TaskContext task = TaskContext.get();
        var os = (com.sun.management.OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
        long cpu = os.getProcessCpuTime();
        long start = System.nanoTime();
        ShuffleWriter<Integer, UnsafeRow> writer = SparkEnv.get()
                .blockingShuffleManager()
                .getWriter(
                        handle, task.taskAttemptId(), task, task.taskMetrics().shuffleWriteMetrics());
        writer.write(new Records());
        status = writer.stop(true).get();
        return new Write(
                writer.getClass().getName(),
                System.nanoTime() - start,
                os.getProcessCpuTime() - cpu,
                Arrays.stream(writer.getPartitionLengths()).sum(),
                task.taskMetrics().diskBytesSpilled(),
                task.taskMetrics().peakExecutionMemory());
    }

    private static scala.collection.Iterator<Product2<Integer, UnsafeRow>> read(int from, int until) {
        TaskContext task = TaskContext.get();
        ShuffleReader<Integer, UnsafeRow> reader = SparkEnv.get()
                .blockingShuffleManager()
                .getReader(handle, from, until, task, task.taskMetrics().createTempShuffleReadMetrics());
        return reader.read();
    }

    private static long timeRead(int partitions) {
        long start = System.nanoTime();
        long bytes = 0;
        for (var records = read(0, partitions); records.hasNext(); ) {
            bytes += 4 + records.next()._2().getSizeInBytes();
        }
        if (bytes != rows.length) {
            throw new AssertionError("read " + bytes + " of " + rows.length + " bytes");
        }
        return System.nanoTime() - start;
    }

    private static void verify(int from, int until) {
        long difference = 0;
        for (var written = new Records(); written.hasNext(); ) {
            var record = written.next();
            if (record._1() >= from && record._1() < until) {
                difference += record._2().hashCode();
            }
        }
        for (var records = read(from, until); records.hasNext(); ) {
            difference -= records.next()._2().hashCode();
        }
        if (difference != 0) {
            throw new AssertionError("partitions " + from + ".." + until + " hold other rows than were written");
        }
    }

    private static int[] hashPartitions(int partitions) {
        ByteBuffer frames = ByteBuffer.wrap(rows);
        var ids = IntStream.builder();
        for (int at = 0; at < rows.length; at += 4 + frames.getInt(at)) {
            long key = Platform.getLong(rows, Platform.BYTE_ARRAY_OFFSET + at + 4L + 8);
            ids.add(Math.floorMod(Murmur3_x86_32.hashLong(key, 42), partitions));
        }
        return ids.build().toArray();
    }

    /** Reuses one row and one pair, as Spark SQL's exchange does. */
    private static final class Records extends AbstractIterator<Product2<Integer, UnsafeRow>> {
        private final ByteBuffer frames = ByteBuffer.wrap(rows);
        private final UnsafeRow row = new UnsafeRow(fields);
        private final MutablePair<Integer, UnsafeRow> pair = new MutablePair<>();
        private int at;
        private int index;

        @Override
        public boolean hasNext() {
            return at < rows.length;
        }

        @Override
        public Product2<Integer, UnsafeRow> next() {
            int length = frames.getInt(at);
            row.pointTo(rows, Platform.BYTE_ARRAY_OFFSET + at + 4L, length);
            at += 4 + length;
            return pair.update(partitionOf[index++], row);
        }
    }
}
