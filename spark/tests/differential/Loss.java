package dev.tungsten.spark.differential;

import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.functions;

/**
 * Loses or damages the map outputs once the last stage has read its first partition. So that partition comes from the
 * map tasks' first attempts, and the others from their second.
 *
 * <p>If there is a second core, a neighbour occupies it, so that the query's tasks run one at a time. The neighbour
 * holds no memory until the loss, and an open sort from then on, so the second attempts have another budget.
 */
final class Loss {
    private static final int PATIENCE_SECONDS = 120;
    /** The neighbour ends after this long at most, since in a tiny pool a writer waits for the memory that it holds. */
    private static final int HOLD_SECONDS = 10;

    private static final int DAMAGED_BYTES = 16;

    /** Tasks find it here, since in local mode they run in the driver's JVM. It is null between two jobs. */
    private static volatile Loss current;

    private final boolean damages;
    private final CountDownLatch occupied = new CountDownLatch(1);
    private final CountDownLatch happened = new CountDownLatch(1);
    private final CountDownLatch holding = new CountDownLatch(1);
    private final CountDownLatch over = new CountDownLatch(1);

    private Loss(boolean damages) {
        this.damages = damages;
    }

    static boolean hasHappened() {
        Loss loss = current;
        return loss != null && loss.happened.getCount() == 0;
    }

    /** With {@code damages}, files are damaged and not deleted, if Spark's codec has a checksum that notices. */
    static List<String> collect(SparkSession spark, JavaRDD<String> lines, boolean damages) throws Exception {
        JavaSparkContext context = JavaSparkContext.fromSparkContext(spark.sparkContext());
        SparkConf conf = context.getConf();
        boolean hasChecksum = conf.getBoolean("spark.shuffle.compress", true)
                && conf.get("spark.io.compression.codec", "lz4").equalsIgnoreCase("lz4");
        Loss loss = new Loss(damages && hasChecksum);
        current = loss;
        Future<Void> neighbour = null;
        try {
            if (context.defaultParallelism() > 1) {
                neighbour = startNeighbour(spark, context);
                await(loss.occupied);
            } else {
                loss.holding.countDown();
            }
            return lines.mapPartitionsWithIndex(Loss::readAndLose, true).collect();
        } finally {
            loss.happened.countDown();
            loss.over.countDown();
            try {
                if (neighbour != null) {
                    neighbour.get();
                }
            } finally {
                current = null;
            }
        }
    }

    /** One task reads both partitions of the union in turn, so its sort opens only after the loss. */
    private static Future<Void> startNeighbour(SparkSession spark, JavaSparkContext context) {
        JavaRDD<Long> idle = context.parallelize(List.of(0L), 1).mapPartitions(rows -> {
            current.occupied.countDown();
            await(current.happened);
            return Collections.<Long>emptyIterator();
        });
        JavaRDD<Long> sorted = spark.range(0, 20_000, 1, 1)
                .sortWithinPartitions(functions.expr("hash(id)"))
                .javaRDD();
        return idle.union(sorted).coalesce(1).foreachPartitionAsync(rows -> {
            rows.next();
            current.holding.countDown();
            current.over.await(HOLD_SECONDS, TimeUnit.SECONDS);
        });
    }

    private static Iterator<String> readAndLose(int partition, Iterator<String> lines)
            throws IOException, InterruptedException {
        if (partition > 0 || hasHappened()) {
            return lines;
        }
        List<String> read = new ArrayList<>();
        lines.forEachRemaining(read::add);
        for (var files = SparkEnv.get()
                        .blockManager()
                        .diskBlockManager()
                        .getAllFiles()
                        .iterator();
                files.hasNext(); ) {
            File file = files.next();
            if (file.getName().matches("shuffle_.*\\.data")) {
                current.spoil(file);
            }
        }
        current.happened.countDown();
        await(current.holding);
        return read.iterator();
    }

    /** The damage is near the file's end, which a later partition reads, and after it has given rows if it is long. */
    private void spoil(File file) throws IOException {
        if (!damages) {
            Files.deleteIfExists(file.toPath());
            return;
        }
        try (RandomAccessFile data = new RandomAccessFile(file, "rw")) {
            if (data.length() >= 8 * DAMAGED_BYTES) {
                data.seek(data.length() * 7 / 8);
                data.write("?".repeat(DAMAGED_BYTES).getBytes(StandardCharsets.US_ASCII));
            }
        }
    }

    private static void await(CountDownLatch latch) throws InterruptedException {
        if (!latch.await(PATIENCE_SECONDS, TimeUnit.SECONDS)) {
            throw new IllegalStateException("the query and its neighbour wait for each other");
        }
    }
}
