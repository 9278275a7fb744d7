package dev.tungsten.spark;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.io.Serializable;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.IntStream;
import java.util.stream.StreamSupport;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkEnv;
import org.apache.spark.SparkException;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.function.Function;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.MemoryMode;
import org.apache.spark.util.TaskCompletionListener;
import org.junit.Test;
import scala.Tuple2;
import scala.reflect.ClassTag$;

/** Combining and sorting objects in a reduce task: their order, their memory and their spills. */
public class ReducerTest {
    private static final int RECORDS = 4000;
    private static final HashPartitioner ONE = new HashPartitioner(1);
    private static final AtomicLong COMPARISONS = new AtomicLong();
    private static volatile boolean combinedByUs;
    private static volatile App running;

    private interface Order extends Comparator<Object>, Serializable {}

    @SuppressWarnings("unchecked")
    private static final Order NATURAL = (left, right) -> ((Comparable<Object>) left).compareTo(right);

    @Test
    public void keysAndValuesComeInSparksOrder() {
        List<List<String>> results = new ArrayList<>();
        for (boolean ours : List.of(false, true)) {
            try (App app = ours ? App.tungsten() : App.stock()) {
                List<String> all = new ArrayList<>();
                // A table of 64 slots grows at its 45th key, and null counts as one.
                for (int distinct : new int[] {1, 44, 45, 46, 3000}) {
                    JavaPairRDD<String, Integer> pairs = numbers(app, RECORDS, 2)
                            .mapToPair(
                                    n -> new Tuple2<>(n._1() % distinct == 7 ? null : "k" + n._1() % distinct, n._1()));
                    all.addAll(pairs.groupByKey(1).map(String::valueOf).collect());
                    all.addAll(pairs.reduceByKey(Integer::sum, 3)
                            .map(String::valueOf)
                            .collect());
                }
                results.add(all);
                combinedByUs = false;
                var counted =
                        numbers(app, 10, 2).mapToPair(n -> new Tuple2<>(0, 1)).reduceByKey(ReducerTest::sum, 1);
                assertEquals(2, app.tally(counted::count).recordsRead);
                assertEquals(ours, combinedByUs);
            }
        }
        assertEquals(results.get(0), results.get(1));
    }

    private static int sum(int left, int right) {
        combinedByUs = StackWalker.getInstance()
                .walk(frames -> frames.anyMatch(it -> it.getClassName().endsWith("read.Reducer")));
        return left + right;
    }

    @Test
    public void aNaturalOrderOrItsReverseTakesAboutOneComparisonForEachRecord() {
        List<Function<Random, Object>> kinds = List.of(
                Random::nextLong,
                random -> List.of(Long.MIN_VALUE, Long.MAX_VALUE, -1L << 40, 1L << 40)
                        .get(random.nextInt(4)),
                random -> random.nextInt(900) - 450,
                random -> (byte) random.nextInt(),
                random -> List.of(Double.NaN, -1 / 0.0, -2.5, -0.0, 1e-9, 1e300).get(random.nextInt(6)),
                random -> (float) random.nextGaussian(),
                random -> Long.toString(random.nextInt(1 << 30), 36));
        try (App app = App.tungsten()) {
            for (Function<Random, Object> kind : kinds) {
                assertTrue(sort(app, kind, NATURAL) < 2 * RECORDS);
                assertTrue(sort(app, kind, (left, right) -> NATURAL.compare(right, left)) < 2 * RECORDS);
            }
            Order byFirst = (left, right) -> NATURAL.compare(((Tuple2<?, ?>) left)._1(), ((Tuple2<?, ?>) right)._1());
            assertTrue(sort(app, random -> new Tuple2<>(random.nextInt(99), random.nextInt()), byFirst) < 2 * RECORDS);
        }
    }

    @Test
    public void anyOtherOrderIsKeptAndTiesStayAsTheyCame() {
        Function<Random, Object> text = random -> random.ints(random.nextInt(11), 0, 7)
                .mapToObj(at -> "" + "\0aAbÿĀ\uFFFF".charAt(at))
                .reduce("", String::concat);
        try (App app = App.tungsten()) {
            sort(app, text, NATURAL);
            sort(app, text, (left, right) -> ((String) left).compareToIgnoreCase((String) right));
            sort(app, text, (left, right) -> 0);
            sort(app, random -> "https://" + random.nextInt(500), NATURAL);
            sort(app, random -> random.nextInt(500), (left, right) -> (Integer) left / 2 - (Integer) right / 2);
            // This order departs from the natural one only at its very end.
            sort(
                    app,
                    random -> random.nextInt(500),
                    (left, right) -> Math.min((Integer) left, 498) - Math.min((Integer) right, 498));
            sort(
                    app,
                    random -> random.nextBoolean() ? null : random.nextInt(),
                    (left, right) -> ("" + left).compareTo("" + right));
        }
    }

    /** Asserts the result of a stable sort, and returns how many comparisons the reducer made. */
    private static long sort(App app, Function<Random, Object> key, Order order) {
        JavaPairRDD<Object, Integer> pairs = numbers(app, RECORDS, 1)
                .mapToPair(n -> new Tuple2<>(key.call(new Random(n._1() * 0x9E3779B97F4A7C15L)), n._1()));
        Order counting = (left, right) -> {
            COMPARISONS.incrementAndGet();
            return order.compare(left, right);
        };
        COMPARISONS.set(0);
        List<Integer> sorted =
                pairs.repartitionAndSortWithinPartitions(ONE, counting).values().collect();
        assertEquals(
                pairs.collect().stream()
                        .sorted(Comparator.comparing(Tuple2::_1, order))
                        .map(Tuple2::_2)
                        .toList(),
                sorted);
        return COMPARISONS.get();
    }

    @Test
    public void recordsThatOutgrowTheMemoryAreSpilledBySpark() {
        try (App app = App.tungsten("memory.fraction=0.001")) {
            JavaPairRDD<Integer, String> pairs = padded(app, 12_000);
            Tally sorting = app.tally(() ->
                    assertEquals(upTo(12_000), pairs.sortByKey(true, 1).keys().collect()));
            assertTrue(sorting.reducersSpilled > 0);
            assertEquals(12_000, sorting.recordsRead);

            var groups = pairs.mapToPair(pair -> new Tuple2<>(pair._1() % 3000, pair._2()))
                    .groupByKey(1);
            var sizes = groups.map(group ->
                    StreamSupport.stream(group._2().spliterator(), false).count());
            assertTrue(app.tally(() -> assertEquals(Collections.nCopies(3000, 4L), sizes.collect())).reducersSpilled
                    > 0);
        }
    }

    @Test
    public void aLaterStepOfTheTaskCanHaveTheMemory() {
        for (boolean encrypted : List.of(false, true)) {
            try (App app = App.tungsten("shuffle.compress=false io.encryption.enabled=" + encrypted)) {
                running = app;
                var sorted = padded(app, 12_000).sortByKey(true, 1).keys();
                var read = sorted.mapPartitions(keys -> takeAllMemoryAfter(5, keys, encrypted));
                assertTrue(app.tally(() -> assertEquals(upTo(12_000), read.collect())).reducersSpilled > 10_000_000);
                // This task ends while its records are still on disk.
                assertEquals(
                        List.of(0),
                        sorted.mapPartitions(keys -> takeAllMemory(keys, encrypted))
                                .take(1));
                assertEquals(List.of(), spills());
                assertEquals(0, SparkEnv.get().memoryManager().executionMemoryUsed());
            }
        }
    }

    /** Strings are shuffled with Kryo, which copies fields, and a {@link LongAdder}'s are transient. */
    @Test
    public void combinersAreSpilledWithTheApplicationsSerializerAndCompression() {
        for (boolean encrypted : List.of(false, true)) {
            try (App app = App.tungsten("shuffle.spill.compress=false io.encryption.enabled=" + encrypted)) {
                running = app;
                var strings = ClassTag$.MODULE$.<String>apply(String.class);
                var pairs = JavaPairRDD.fromRDD(
                        padded(app, 12_000)
                                .mapToPair(it -> new Tuple2<>(it._2(), ""))
                                .rdd(),
                        strings,
                        strings);
                var counts = pairs.combineByKey(
                        value -> one(), (count, value) -> null, (count, other) -> null, ONE, false, null);
                var read = counts.map(it -> it._2().intValue())
                        .mapPartitions(all -> takeAllMemoryAfter(5, all, encrypted));
                assertTrue(app.tally(() -> assertEquals(12_000, (int) read.reduce(Integer::sum))).reducersSpilled
                        > 10_000_000);
            }
        }
    }

    private static LongAdder one() {
        LongAdder count = new LongAdder();
        count.increment();
        return count;
    }

    @Test
    public void theCombinerThatIsNextIsNotSerialized() {
        try (App app = App.tungsten()) {
            var pairs = numbers(app, 100, 1).mapToPair(n -> new Tuple2<>(0, n._1()));
            var unserializable = pairs.combineByKey(
                    n -> new Object[] {new Object(), new byte[8 << 20]},
                    (all, n) -> all,
                    (all, other) -> all,
                    ONE,
                    false,
                    null);
            var read = unserializable.mapPartitions(all -> {
                assertTrue(SparkEnv.get().memoryManager().executionMemoryUsed() > 0);
                askForAllMemory();
                return all;
            });
            assertEquals(1, read.count());
        }
    }

    @Test
    public void aResultThatIsPartlyReadGivesTheRestEvenAfterItsTask() {
        try (App app = App.tungsten()) {
            var sorted = numbers(app, 6, 1).sortByKey(true, 1).rdd();
            var partition = sorted.partitions()[0];
            sorted.count();
            app.context.parallelize(List.of(0), 1).foreach(task -> {
                var records = new ArrayList<scala.collection.Iterator<Tuple2<Integer, Integer>>>();
                // Listeners run in reverse, so this one follows the reducer's.
                TaskContext.get().addTaskCompletionListener((TaskCompletionListener) done -> {
                    assertEquals(4, (int) records.get(0).next()._1());
                    assertEquals(5, (int) records.get(0).next()._1());
                    assertFalse(records.get(0).hasNext());
                    assertThrows(NoSuchElementException.class, records.get(0)::next);
                });
                var all = sorted.iterator(partition, TaskContext.get());
                assertEquals(0, (int) all.next()._1());
                records.add(all.drop(2));
                assertEquals(3, (int) records.get(0).next()._1());
            });
        }
    }

    private static Iterator<Integer> takeAllMemoryAfter(int count, Iterator<Integer> keys, boolean encrypted)
            throws Exception {
        List<Integer> all = new ArrayList<>();
        IntStream.range(0, count).forEach(at -> all.add(keys.next()));
        takeAllMemory(keys, encrypted).forEachRemaining(all::add);
        assertEquals(List.of(), spills());
        return all.iterator();
    }

    private static Iterator<Integer> takeAllMemory(Iterator<Integer> keys, boolean encrypted) throws Exception {
        assertTrue(SparkEnv.get().memoryManager().executionMemoryUsed() > 5 << 20);
        askForAllMemory();
        assertEquals(1, spills().size());
        assertEquals(
                !encrypted,
                Files.readString(spills().get(0), StandardCharsets.ISO_8859_1).contains("xxxxxxxx"));
        return keys;
    }

    private static void askForAllMemory() {
        MemoryConsumer later = new MemoryConsumer(TaskContext.get().taskMemoryManager(), MemoryMode.ON_HEAP) {
            @Override
            public long spill(long size, MemoryConsumer trigger) {
                return 0;
            }
        };
        later.freeMemory(later.acquireMemory(1L << 40));
        assertEquals(0, SparkEnv.get().memoryManager().executionMemoryUsed());
    }

    @Test
    public void aFailureOrAnEarlyEndFreesTheMemory() {
        try (App app = App.tungsten()) {
            Order failing = (left, right) -> {
                throw new ArithmeticException(
                        "holding " + (SparkEnv.get().memoryManager().executionMemoryUsed() > 5 << 20));
            };
            var sorted = padded(app, 12_000).mapToPair(pair -> new Tuple2<Object, String>(pair._1(), pair._2()));
            var failure =
                    assertThrows(SparkException.class, sorted.repartitionAndSortWithinPartitions(ONE, failing)::count);
            assertTrue(failure.getMessage(), failure.getMessage().contains("holding true"));
            assertFalse(sorted.repartitionAndSortWithinPartitions(ONE, NATURAL).isEmpty());
            assertEquals(0, SparkEnv.get().memoryManager().executionMemoryUsed());
        }
    }

    private static List<Path> spills() {
        return running.files().stream()
                .filter(file -> file.getFileName().toString().startsWith("temp_"))
                .toList();
    }

    private static List<Integer> upTo(int count) {
        return IntStream.range(0, count).boxed().toList();
    }

    private static JavaPairRDD<Integer, Integer> numbers(App app, int count, int maps) {
        return app.context.parallelize(upTo(count), maps).mapToPair(n -> new Tuple2<>(n, n));
    }

    /** Each number below {@code count} once, out of order, with a kilobyte of text. */
    private static JavaPairRDD<Integer, String> padded(App app, int count) {
        return numbers(app, count, 1).mapToPair(n -> new Tuple2<>(n._1() * 7919 % count, "x".repeat(1000) + n._1()));
    }
}
