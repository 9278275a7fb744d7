package dev.tungsten.spark;

import static org.junit.Assert.assertEquals;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.junit.BeforeClass;
import org.junit.Test;
import org.junit.runner.RunWith;
import org.junit.runners.Parameterized;

/** SQL and RDD jobs give stock Spark's results, whatever the settings. */
@RunWith(Parameterized.class)
public class ResultsTest {
    private static final String COMMON = App.KRYO + " sql.shuffle.partitions=13";
    private static final String STATIC_PLAN = " sql.adaptive.enabled=false";
    private static final String SPILLS = " shuffle.spill.numElementsForceSpillThreshold=2500";
    private static final String OFF_HEAP = " " + App.offHeap("256m");
    private static List<Object> expected;

    @Parameterized.Parameter
    public String settings;

    /** Each codec meets both plans, both kinds of memory, and forced spills. */
    @Parameterized.Parameters(name = "{0}")
    public static List<String> settings() {
        return List.of(
                "sql.shuffle.partitions=200",
                "io.compression.lz4.blockSize=1k" + STATIC_PLAN + OFF_HEAP + SPILLS,
                "io.compression.codec=zstd io.compression.zstd.level=3" + OFF_HEAP,
                "io.compression.codec=zstd shuffle.checksum.algorithm=CRC32" + STATIC_PLAN + SPILLS,
                "io.compression.codec=snappy" + STATIC_PLAN + OFF_HEAP,
                "io.compression.codec=org.apache.spark.io.SnappyCompressionCodec" + SPILLS,
                "shuffle.compress=false shuffle.checksum.enabled=false" + STATIC_PLAN,
                "shuffle.compress=false" + OFF_HEAP + SPILLS,
                App.PACKED,
                App.PACKED + " shuffle.compress=false" + STATIC_PLAN + OFF_HEAP + SPILLS);
    }

    @BeforeClass
    public static void runOnStockSpark() {
        try (App app = App.stock(COMMON)) {
            expected = results(app, app::notNatively);
        }
    }

    @Test
    public void equalStockSparks() {
        try (App app = App.tungsten(COMMON, settings)) {
            List<Tally> tallies = new ArrayList<>();
            assertEquals(expected, results(app, job -> tallies.add(app.natively(job))));
            assertEquals(settings.contains(SPILLS), tallies.get(tallies.size() - 1).diskBytesSpilled > 0);
            assertEquals(0, App.manager().poolUsed());
        }
    }

    private static List<Object> results(App app, Consumer<Runnable> runner) {
        List<Object> results = new ArrayList<>();
        Jobs.QUERIES.forEach((name, query) -> results.add(name + App.result(runner, () -> Jobs.digest(app, query))));
        results.add(App.result(runner, () -> Jobs.join(app)).hashCode());
        results.add(App.result(runner, () -> Jobs.sortByKey(app)).hashCode());
        results.add(App.result(runner, () -> Jobs.wordCount(app)).hashCode());
        results.add(App.result(runner, () -> Jobs.groupByKey(app)).hashCode());
        return results;
    }
}
