package dev.tungsten.spark;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.io.Serializable;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.Partitioner;
import org.apache.spark.SparkEnv;
import org.apache.spark.SparkException;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.rdd.ShuffledRDD;
import org.apache.spark.serializer.KryoRegistrator;
import org.junit.Test;
import scala.Tuple2;
import scala.math.Ordering$;

/** Map-side combine and Java serialization, against stock Spark with the same settings. */
public class ObjectRecordsTest {
    /** It leaves each task less than the 5 MiB that a buffer may hold without asking. */
    private static final String LITTLE_MEMORY = "memory.fraction=0.001";

    private static final String NO_BYPASS = "shuffle.sort.bypassMergeThreshold=0";
    private static final String HAND_OVER = "shuffle.spill.numElementsForceSpillThreshold=900";
    private static final AtomicLong MOST_CHARGED = new AtomicLong();

    private record Visit(int id, String page) implements Serializable {}

    private record Run(long digest, Tally tally) {}

    /** Without a reset after each object, Kryo's output refers back to earlier records too. */
    public static class NoReset implements KryoRegistrator {
        @Override
        public void registerClasses(com.esotericsoftware.kryo.Kryo kryo) {
            kryo.setAutoReset(false);
        }
    }

    @Test
    public void keysThatRepeatFarApartAreWrittenOnce() {
        assertEquals(5000, compare("", app -> wordCount(app, 5000, 10_000)).recordsWritten);
        // The map is handed to Spark's sorter, which then spills in the second case only.
        String early = "io.compression.codec=zstd shuffle.spill.numElementsForceSpillThreshold=9000";
        for (int distinct : new int[] {3000, 12_000}) {
            Tally ours = compare(early, app -> wordCount(app, distinct, 14_000));
            assertEquals(distinct, ours.recordsWritten);
            assertEquals(distinct > 9000, ours.diskBytesSpilled > 0);
        }
    }

    @Test
    public void theMapIsChargedToTheTaskAndFreedWhenItFails() {
        try (App app = App.tungsten()) {
            var failing = numbers(app, 300_000)
                    .mapToPair(n -> {
                        if (n._1() == 299_999) {
                            MOST_CHARGED.set(SparkEnv.get().memoryManager().onHeapExecutionMemoryUsed());
                            throw new ArithmeticException("on purpose");
                        }
                        return new Tuple2<>("word" + n._1(), 1);
                    })
                    .reduceByKey(Integer::sum, 3);
            assertTrue(assertThrows(SparkException.class, failing::count)
                    .getMessage()
                    .contains("on purpose"));
            assertTrue("charged " + MOST_CHARGED, MOST_CHARGED.get() > 15 << 20);
            app.assertNothingIsLeft();
        }
    }

    @Test
    public void equalKeysInDifferentPartitionsStayApart() {
        Function<App, JavaPairRDD<?, ?>> job = app ->
                numbers(app, 1000).mapToPair(n -> new Tuple2<>("hot", 1)).reduceByKey(new InTurn(), Integer::sum);
        Tally ours = compare("", job);
        assertEquals(3, ours.recordsWritten);
    }

    /** Each result shows which values a map task merged, and which the reducer did. */
    @Test
    public void aMapTaskComparesKeysAsScalaDoes() {
        compareInOrder(app -> numbers(app, 28)
                .mapToPair(n -> new Tuple2<>(alikeKeys().get(n._1() % 14), n._1()))
                .combineByKey(n -> "" + n, (all, n) -> all + "+" + n, (all, other) -> all + "|" + other, 1));
    }

    private static List<Object> alikeKeys() {
        return Arrays.asList(
                0.0, -0.0, 0, null, Double.NaN, Float.NaN, 97L, 97, 'a', 97f, -1L, -1, "a", new Tuple2<>(1, -0.0));
    }

    @Test
    public void keysOfOneHashCodeComeInSparksOrder() {
        compareInOrder(app -> colliding(app).reduceByKey(Integer::sum, 3));
    }

    /** Each hash code has eight keys, since "Aa" and "BB" have the same. */
    private static JavaPairRDD<String, Integer> colliding(App app) {
        return numbers(app, 800)
                .mapToPair(n -> new Tuple2<>(
                        Integer.toBinaryString(8 + n._1() % 8)
                                        .replace("0", "Aa")
                                        .replace("1", "BB")
                                + n._1() / 8,
                        1));
    }

    @Test
    public void combinersThatAreSortedTooKeepSparksTies() {
        compareInOrder(app -> {
            var sums = colliding(app).reduceByKey(Integer::sum, 1);
            Comparator<String> byLastDigit =
                    (Comparator<String> & Serializable) (a, b) -> a.charAt(a.length() - 1) - b.charAt(b.length() - 1);
            ((ShuffledRDD<String, ?, ?>) sums.rdd())
                    .setKeyOrdering(Ordering$.MODULE$.comparatorToOrdering(byLastDigit));
            return sums;
        });
    }

    @Test
    public void aRecordKeepsItsPartitionWhenSparksSorterTakesOver() {
        Function<App, JavaPairRDD<?, ?>> job = app -> {
            var spread = numbers(app, 3000).reduceByKey(new InTurn(), Integer::sum);
            return spread.mapToPair(n -> new Tuple2<>(n._1(), n._1() * TaskContext.getPartitionId()));
        };
        assertTrue(compare(HAND_OVER, job).diskBytesSpilled > 0);
    }

    @Test
    public void anInputThatAdvancesInHasNextLosesNothing() {
        for (String settings : List.of("", HAND_OVER)) {
            Tally combined = compare(settings, app -> cursor(app, 3000).reduceByKey(Integer::sum, 3));
            assertEquals(3000, combined.recordsWritten);
            assertEquals(!settings.isEmpty(), combined.diskBytesSpilled > 0);
        }
        String resumes = NO_BYPASS + " shuffle.spill.numElementsForceSpillThreshold=9000";
        assertEquals(
                30_000,
                compare(resumes, app -> cursor(app, 30_000).partitionBy(new HashPartitioner(2))).recordsWritten);
    }

    /** Numbers from an iterator like one over a JDBC result, which is closed at its end. */
    private static JavaPairRDD<Integer, Integer> cursor(App app, int count) {
        return app.context
                .parallelize(List.of(0), 1)
                .mapPartitionsToPair(task -> new Iterator<Tuple2<Integer, Integer>>() {
                    private int at = -1;

                    @Override
                    public boolean hasNext() {
                        assertTrue("the cursor is open", at < count);
                        return ++at < count;
                    }

                    @Override
                    public Tuple2<Integer, Integer> next() {
                        return new Tuple2<>(at, at);
                    }
                });
    }

    private static void compareInOrder(Function<App, JavaPairRDD<?, ?>> job) {
        List<String> stock;
        try (App app = App.stock()) {
            stock = job.apply(app).map(String::valueOf).collect();
        }
        try (App app = App.tungsten()) {
            assertEquals(stock, App.result(app::natively, job.apply(app).map(String::valueOf)::collect));
        }
    }

    /** With zstd, Spark's own reader and decoder read what we wrote. */
    @Test
    public void javaSerializationIsNoLargerHoweverItIsBuffered() {
        String zstd = "io.compression.codec=zstd ";
        assertEquals(0, compare("", app -> visits(app, 10_000, 7)).diskBytesSpilled);
        assertEquals(0, compare(zstd + NO_BYPASS, app -> visits(app, 10_000, 7)).diskBytesSpilled);
        // Each full buffer is written out, and the streams are resumed.
        Tally resumed =
                compare(NO_BYPASS + " " + LITTLE_MEMORY + " shuffle.compress=false", app -> visits(app, 80_000, 7));
        assertEquals(0, resumed.memoryBytesSpilled);
        assertTrue(resumed.recordsWritten == 80_000 && resumed.peakMemory > 5 << 20);
        // With this many partitions, resuming would repeat the classes' descriptions too often.
        assertTrue(compare(LITTLE_MEMORY, app -> visits(app, 80_000, 250)).diskBytesSpilled > 0);
    }

    @Test
    public void anotherSerializerThatCannotRelocateIsTaken() {
        String kryo = App.KRYO + " kryo.registrator=" + NoReset.class.getName() + " ";
        for (String settings : List.of(kryo, kryo + NO_BYPASS + " shuffle.spill.numElementsForceSpillThreshold=900")) {
            compare(
                    settings,
                    app -> numbers(app, 5000).mapValues(n -> "v" + n % 2).partitionBy(new HashPartitioner(4)));
        }
    }

    /** Runs a job on both sides, asserts that ours wrote it, with the same result and size, and returns our metrics. */
    private static Tally compare(String settings, Function<App, JavaPairRDD<?, ?>> job) {
        Run stock;
        try (App app = App.stock(settings)) {
            stock = run(app::notNatively, job.apply(app));
        }
        try (App app = App.tungsten(settings)) {
            Run ours = run(app::natively, job.apply(app));
            assertEquals(settings, stock.digest, ours.digest);
            assertEquals(settings, stock.tally.recordsWritten, ours.tally.recordsWritten);
            String sizes = settings + ": " + ours.tally.bytesWritten + " bytes for " + stock.tally.bytesWritten;
            assertTrue(sizes, ours.tally.bytesWritten <= stock.tally.bytesWritten * 1.05 + 100);
            assertEquals(0, SparkEnv.get().memoryManager().executionMemoryUsed());
            return ours.tally;
        }
    }

    private static Run run(Function<Runnable, Tally> runner, JavaPairRDD<?, ?> pairs) {
        AtomicLong digest = new AtomicLong();
        var hashes = pairs.map(pair -> (long) pair.toString().hashCode());
        Tally tally = runner.apply(() -> digest.set(hashes.fold(0L, Long::sum)));
        return new Run(digest.get(), tally);
    }

    /** One map task. */
    private static JavaPairRDD<Integer, Integer> numbers(App app, int count) {
        return app.context
                .parallelize(List.of(0), 1)
                .flatMap(task -> IntStream.range(0, count).iterator())
                .mapToPair(n -> new Tuple2<>(n, n));
    }

    /** The words come in an order that compresses badly. */
    private static JavaPairRDD<String, Integer> wordCount(App app, int distinct, int count) {
        return numbers(app, count)
                .mapToPair(n -> new Tuple2<>("w" + n._1() * 7919L % distinct, 1))
                .reduceByKey(Integer::sum, 3);
    }

    private static JavaPairRDD<Integer, Visit> visits(App app, int count, int partitions) {
        return numbers(app, count)
                .mapValues(n -> new Visit(n * 31, "/page/" + n % 977))
                .partitionBy(new HashPartitioner(partitions));
    }

    /** Spreads one hot key, whatever it is. */
    private static final class InTurn extends Partitioner {
        private static final long serialVersionUID = 1;
        private int turn;

        @Override
        public int numPartitions() {
            return 3;
        }

        @Override
        public int getPartition(Object key) {
            return turn++ % 3;
        }
    }
}
