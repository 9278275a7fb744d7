package dev.tungsten.spark;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import dev.tungsten.spark.read.DecodedBlocks;
import java.io.ByteArrayInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.apache.spark.Partition;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkException;
import org.apache.spark.TaskContext;
import org.apache.spark.TaskKilledException;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.function.Function;
import org.apache.spark.api.java.function.VoidFunction;
import org.apache.spark.io.LZ4CompressionCodec;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.storage.StorageLevel;
import org.apache.spark.unsafe.types.UTF8String;
import org.junit.Test;

/** The native read, and the packed files that only it can take. */
public class ReaderTest {
    private static final AtomicInteger KILLS_NOTICED = new AtomicInteger();

    @Test
    public void filesArePackedAndSmallerAndEveryRowIsCounted() throws IOException {
        Tally[] tallies = new Tally[2];
        for (int packed = 0; packed < 2; packed++) {
            try (App app = App.tungsten(packed == 1 ? App.PACKED : "")) {
                var rows = app.sql.sql(Jobs.QUERIES.get("round robin"));
                tallies[packed] = app.natively(rows::collectAsList);
                Path data = app.files().stream()
                        .filter(file -> file.toString().endsWith(".data"))
                        .findAny()
                        .orElseThrow();
                assertEquals(packed == 1 ? 'W' : 'L', Files.readAllBytes(data)[0]);
                assertEquals(40_000, tallies[packed].recordsRead);
                assertEquals(tallies[packed].bytesWritten, tallies[packed].bytesRead);
            }
        }
        assertTrue(tallies[1].bytesWritten < tallies[0].bytesWritten);
    }

    @Test
    public void aKilledReducerSeesNoFurtherRow() {
        try (App app = App.tungsten()) {
            var rows = app.sql
                    .range(0, 1000, 1, 1)
                    .repartition(2)
                    .queryExecution()
                    .toRdd()
                    .toJavaRDD();
            VoidFunction<Iterator<InternalRow>> killedAtItsFirstRow = partition -> {
                if (TaskContext.get().attemptNumber() > 0) {
                    return;
                }
                partition.next();
                TaskContext.get().markInterrupted("by the test");
                assertThrows(TaskKilledException.class, partition::hasNext);
                KILLS_NOTICED.incrementAndGet();
            };
            rows.foreachPartition(killedAtItsFirstRow);
            assertTrue(App.manager().hasDecoded());
            assertEquals(2, KILLS_NOTICED.get());
        }
    }

    @Test
    public void rowsBlocksAndRecordsAreStockSparksHoweverTheyAreFetched() {
        for (String fetch :
                List.of("", "sql.adaptive.fetchShuffleBlocksInBatch=false shuffle.detectCorrupt.useExtraMemory=true")) {
            List<Long> expected;
            try (App app = App.stock(fetch)) {
                expected = readFacts(app);
            }
            for (String codec : List.of(App.PACKED, "io.compression.codec=snappy")) {
                try (App app = App.tungsten(fetch, codec)) {
                    assertEquals(expected, readFacts(app));
                }
            }
        }
    }

    private static List<Long> readFacts(App app) {
        var rows = mixedRows(app);
        long[] hash = new long[1];
        Tally all = app.tally(
                () -> hash[0] = rows.mapPartitions(ReaderTest::hashAfterHasNext).reduce(Long::sum));
        Tally few = app.tally(() -> rows.foreachPartition(partition -> List.of(partition.next(), partition.next())));
        return List.of(
                hash[0],
                all.recordsRead,
                all.exchangeRecordsRead,
                all.blocksRead,
                few.recordsRead,
                few.exchangeRecordsRead);
    }

    /** Mostly short rows, and some that are longer than a piece. Adaptive execution joins the partitions into few. */
    private static JavaRDD<InternalRow> mixedRows(App app) {
        String text = "repeat(string(id), if(id % 5000 = 0, 50000, int(id % 9)))";
        var rows = app.sql.sql("SELECT /*+ REPARTITION(key) */ id % 7 AS key, " + text + " FROM range(0, 60000, 1, 2)");
        app.sql.conf().set("spark.sql.adaptive.coalescePartitions.parallelismFirst", "false");
        return rows.queryExecution().toRdd().toJavaRDD();
    }

    /** Spark's operators may ask whether there is another row before they use the one that they have. */
    private static Iterator<Long> hashAfterHasNext(Iterator<InternalRow> rows) {
        long hash = 0;
        while (rows.hasNext()) {
            UTF8String text = rows.next().getUTF8String(1);
            hash += rows.hasNext() ? text.hashCode() : text.hashCode() + 1;
        }
        return List.of(hash).iterator();
    }

    @Test
    public void capturedBlocksHoldTheRowsBytesUnlessTheRowsWereCached() {
        try (App app = App.tungsten(App.PACKED, "sql.adaptive.enabled=false")) {
            RDD<InternalRow> rows = app.sql
                    .range(0, 100_000, 1, 2)
                    .repartition(1)
                    .queryExecution()
                    .executedPlan()
                    .execute();
            Partition only = rows.partitions()[0];
            rows.count();
            Function<Integer, Long> sumOfIds = unused -> {
                DecodedBlocks blocks = DecodedBlocks.capture(() -> rows.iterator(only, TaskContext.get())).blocks;
                if (blocks == null) {
                    return -1L;
                }
                ByteBuffer bytes = ByteBuffer.allocate(100_000 * 20).order(ByteOrder.LITTLE_ENDIAN);
                while (blocks.next()) {
                    bytes.put(blocks.array(), blocks.offset(), blocks.length());
                }
                blocks.addRecordsRead(bytes.position() / 20);
                return IntStream.range(0, 100_000)
                        .mapToLong(row -> bytes.getLong(row * 20 + 12))
                        .sum();
            };
            var task = app.context.parallelize(List.of(0), 1).map(sumOfIds);
            assertEquals(100_000, app.tally(() -> assertEquals(4_999_950_000L, (long) task.first())).recordsRead);
            rows.persist(StorageLevel.MEMORY_ONLY());
            assertEquals(-1, (long) task.first());
        }
    }

    @Test
    public void aBlockThatEndsInsideARowIsAnErrorThoughNoCodecNotices() throws IOException {
        try (App app = App.tungsten("shuffle.compress=false")) {
            var rows =
                    app.sql.range(0, 1000, 1, 2).repartition(1).queryExecution().toRdd();
            assertEquals(1000, rows.count());
            for (Path file : app.files().stream()
                    .filter(file -> file.toString().endsWith(".data"))
                    .toList()) {
                Files.write(file, Arrays.copyOf(Files.readAllBytes(file), 9990));
            }
            assertEquals(
                    EOFException.class,
                    assertThrows(SparkException.class, rows::count).getCause().getClass());
        }
    }

    @Test
    public void aShuffleThatIsLeftToSparkIsReadBySpark() {
        try (App app = App.tungsten(
                App.PACKED, App.KRYO, "shuffle.sort.io.plugin.class=" + FallbackTest.OtherDataIO.class.getName())) {
            assertEquals(
                    1009,
                    App.result(app::notNatively, () -> Jobs.groupByKey(app)).size());
        }
    }

    @Test
    public void packedIsWrittenAndReadInAPoolBelowTheWritersMinimum() {
        try (App app = App.tungsten(App.PACKED, App.KRYO, "tungsten.memory=4k")) {
            assertEquals(
                    1009, App.result(app::natively, () -> Jobs.groupByKey(app)).size());
        }
    }

    @Test
    public void lz4IsReadNativelyUnlessItsBlocksAreLargeAndSparkCanReadItToo() throws IOException {
        for (String size : new String[] {"64k", "65k"}) {
            try (App app = App.tungsten("io.compression.lz4.blockSize=" + size)) {
                var rows = app.sql.range(0, 100_000, 1, 1).repartition(2);
                assertEquals(100_000, app.natively(rows::collectAsList).recordsRead);
                assertEquals(size.equals("64k"), App.manager().hasDecoded());
                Path data = app.files().stream()
                        .filter(file -> file.toString().endsWith(".data"))
                        .findAny()
                        .orElseThrow();
                byte[] stream = Files.readAllBytes(data);
                byte[] plain = new LZ4CompressionCodec(new SparkConf())
                        .compressedInputStream(new ByteArrayInputStream(stream))
                        .readAllBytes();
                assertEquals(100_000 * 20, plain.length);
                assertArrayEquals(plain, DecodedStreamTest.decode(stream, false));
            }
        }
    }
}
