package dev.tungsten.spark;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.junit.Test;
import scala.Tuple2;
import scala.reflect.ClassTag$;

/** A reducer's combiners are serialized only where stock Spark, with the same memory, serializes them. */
public class CombinerSpillTest {
    /** One task at a time, with 8 MiB beyond the 5 that each collection may hold without asking. */
    private static final String MEMORY =
            "master=local[1] testing.memory=838860800 testing.reservedMemory=0 memory.fraction=0.01";

    private static final AtomicLong SERIALIZED = new AtomicLong();

    private static final class Combiner implements Serializable {
        private static final long serialVersionUID = 1;
        /** No serializer copies it. */
        transient boolean original;

        byte[] padding;

        static Combiner of(int padding) {
            Combiner combiner = new Combiner();
            combiner.original = true;
            combiner.padding = padding == 0 ? null : new byte[padding];
            return combiner;
        }
    }

    /** The digest depends on the order of the records. */
    private record Run(boolean serialized, long digest) {}

    @Test
    public void notWhenSparksMapWouldJustFit() {
        // The combiners that come first are the large ones, as hot keys' are.
        compare(List.of(150_000, 220_000, 300_000), (app, keys) -> digest(combiners(app, keys, 10_000)));
    }

    @Test
    public void notWhenALaterReducerOfTheTaskWouldFitBesideThem() {
        compare(
                List.of(80_000, 90_000, 260_000),
                (app, keys) -> combiners(app, 140_000, 0)
                        .zipPartitions(
                                combiners(app, keys, 0),
                                (first, second) ->
                                        List.of(digest(first) + digest(second)).iterator()));
    }

    @Test
    public void notForALaterStepWhenSparksPagesAreOffTheHeap() {
        for (boolean ours : List.of(false, true)) {
            String settings = MEMORY + " " + App.offHeap("64m");
            try (App app = ours ? App.tungsten(settings) : App.stock(settings)) {
                var padded = combiners(app, 120_000, 0)
                        .mapToPair(it -> new Tuple2<>(it._1(), new byte[100]))
                        .reduceByKey((a, b) -> a, 2);
                SERIALIZED.set(0);
                assertTrue(app.tally(() -> assertEquals(120_000, padded.count())).diskBytesSpilled > 0);
                assertEquals(0, SERIALIZED.get());
            }
        }
    }

    @Test
    public void aLaterStepCanHaveTheMemoryThatPassedToSparksMap() {
        try (App app = App.tungsten(MEMORY)) {
            var padded = combiners(app, 200_000, 10_000)
                    .mapToPair(it -> new Tuple2<>(it._1(), new byte[100]))
                    .reduceByKey((a, b) -> a, 2);
            SERIALIZED.set(0);
            assertEquals(200_000, padded.count());
            assertTrue(SERIALIZED.get() > 0);
            assertEquals(0, SparkEnv.get().memoryManager().executionMemoryUsed());
        }
    }

    @Test
    public void notBelowTheSizeThatSparkHoldsWithoutAsking() {
        try (App app = App.tungsten(MEMORY, "shuffle.spill.initialMemoryThreshold=100m")) {
            var charged = combiners(app, 150_000, 0)
                    .mapPartitions(all -> List.of(SparkEnv.get().memoryManager().executionMemoryUsed())
                            .iterator());
            assertEquals(List.of(0L), charged.collect());
        }
    }

    /** The sizes must reach from one that stock Spark holds to one that it spills. */
    private static void compare(List<Integer> sizes, BiFunction<App, Integer, JavaRDD<Long>> job) {
        List<Run> stock;
        try (App app = App.stock(MEMORY)) {
            stock = sizes.stream().map(size -> run(job.apply(app, size))).toList();
        }
        assertFalse(stock.get(0).serialized);
        assertTrue(stock.get(sizes.size() - 1).serialized);
        try (App app = App.tungsten(MEMORY)) {
            List<Run> ours =
                    sizes.stream().map(size -> run(job.apply(app, size))).toList();
            for (int at = 0; at < sizes.size(); at++) {
                if (!stock.get(at).serialized) {
                    assertEquals(sizes.get(at) + " keys", stock.get(at), ours.get(at));
                }
            }
            assertTrue(ours.get(sizes.size() - 1).serialized);
            assertEquals(0, SparkEnv.get().memoryManager().executionMemoryUsed());
        }
    }

    private static Run run(JavaRDD<Long> digests) {
        SERIALIZED.set(0);
        long digest = digests.reduce(Long::sum);
        return new Run(SERIALIZED.get() > 0, digest);
    }

    private static JavaRDD<Long> digest(JavaPairRDD<Integer, Combiner> combiners) {
        return combiners.mapPartitions(all -> List.of(digest(all)).iterator());
    }

    private static long digest(Iterator<Tuple2<Integer, Combiner>> combiners) {
        long digest = 0;
        while (combiners.hasNext()) {
            digest = 31 * digest + combiners.next()._1();
        }
        return digest;
    }

    /** One combiner for each key, of which the first {@code large} are padded. The shuffle itself holds only integers. */
    private static JavaPairRDD<Integer, Combiner> combiners(App app, int keys, int large) {
        var pairs = app.context
                .parallelize(List.of(0), 1)
                .flatMapToPair(task -> IntStream.range(0, keys)
                        .mapToObj(n -> new Tuple2<>(n, n < large ? 700 : 0))
                        .iterator());
        var integers = ClassTag$.MODULE$.<Integer>apply(int.class);
        return JavaPairRDD.fromRDD(pairs.rdd(), integers, integers)
                .combineByKey(
                        Combiner::of, (one, value) -> one, (one, other) -> one, new HashPartitioner(1), false, null)
                .mapValues(combiner -> {
                    SERIALIZED.addAndGet(combiner.original ? 0 : 1);
                    return combiner;
                });
    }
}
