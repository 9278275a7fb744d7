package dev.tungsten.spark;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.SparkEnv;
import org.apache.spark.storage.StorageLevel;
import org.junit.Test;
import org.junit.runner.RunWith;
import org.junit.runners.Parameterized;

/**
 * An executor with a heap of 600 MiB, which ends at its first OutOfMemoryError as it would on a cluster. No task is
 * retried. Spark's memory is 180 MiB of that heap, or where a job's own objects are to crowd it, 480 MiB.
 */
@RunWith(Parameterized.class)
public class SmallHeapTest {
    private static final int MIB = 1 << 20;
    private static final String ROWS =
            "(SELECT id, pmod(xxhash64(id), 300000) AS k, sha2(string(id), 512) AS text FROM range(0, 1200000, 1, 4))";
    /** Our sort and writer, beside a hash join and an aggregate of objects that are Spark's. */
    private static final String QUERY =
            "SELECT count(*), sum(hash(k, size)) FROM (SELECT k, size(collect_list(text)) + max(n) AS size FROM"
                    + " (SELECT /*+ SHUFFLE_HASH(b) */ a.k, a.text, rank() OVER (PARTITION BY a.k % 2 ORDER BY a.text) AS n"
                    + " FROM " + ROWS + " a JOIN cached b ON a.k = b.id) GROUP BY k)";

    /** It is the executor's, where one task runs at a time. */
    private static final List<byte[]> OWN_OBJECTS = new ArrayList<>();

    @Parameterized.Parameter
    public String collector;

    @Parameterized.Parameters(name = "{0}")
    public static List<String> collectors() {
        return List.of("G1", "Parallel");
    }

    private String executor() {
        return App.KRYO
                + " master=local-cluster[1,2,600] executor.memory=600m task.maxFailures=1 sql.shuffle.partitions=4"
                + " executor.extraJavaOptions=-XX:+Use" + collector + "GC\t-XX:+ExitOnOutOfMemoryError";
    }

    private App ours(String settings) {
        return App.tungsten(
                executor(), App.PACKED, Plans.PLUGIN + " tungsten.memory=16m tungsten.spillToHeap=true", settings);
    }

    @Test(timeout = 900_000)
    public void runsShareTheHeapWithCachedDataAndSparksOperators() {
        String expected;
        try (App app = App.stock(executor())) {
            expected = besideCachedData(app);
        }
        try (App app = ours("")) {
            Tally tally = app.natively(() -> assertEquals(expected, besideCachedData(app)));
            assertTrue("the heap held runs", tally.peakMemory > 32 * MIB);
            assertNothingIsHeld(app);
        }
    }

    private static String besideCachedData(App app) {
        var cached = app.sql.sql("SELECT id, sha2(string(id), 512) AS more FROM range(0, 1000000, 1, 16)");
        cached.persist(StorageLevel.MEMORY_ONLY()).createOrReplaceTempView("cached");
        cached.count();
        return app.sql.sql(QUERY).first().toString();
    }

    /** Spark's writer holds no execution memory here, so stock Spark has room for 350 MiB of objects that it does not count. */
    @Test(timeout = 900_000)
    public void runsGiveWayToObjectsThatSparkDoesNotCount() {
        int records = 300_000;
        long expected = Jobs.expectedDigest(1, records);
        String settings = "testing.reservedMemory=0 memory.fraction=0.8";
        for (boolean isOurs : new boolean[] {false, true}) {
            try (App app = isOurs ? ours(settings) : App.stock(executor(), settings)) {
                var noise = Jobs.noise(app, 1, records, n -> allocateAfter(n == records - 1, 350));
                Tally tally = app.tally(() -> assertEquals(expected, Jobs.digest(noise)));
                if (isOurs) {
                    // On a busy machine the parallel collector may free the pages before they have moved to disk. The
                    // task then runs again, and the tally has the peak of that attempt alone.
                    boolean ranAgain = collector.equals("Parallel") && tally.killedTasks == 1;
                    assertTrue(
                            "the heap held " + tally.peakMemory + " bytes, and gave up " + tally.diskBytesSpilled,
                            (ranAgain || tally.peakMemory > 250 * MIB) && tally.diskBytesSpilled > 50 * MIB);
                    assertNothingIsHeld(app);
                }
            }
        }
    }

    /** Our pages and the array do not fit the heap together, and there is no time to move the pages to disk. */
    @Test(timeout = 900_000)
    public void runsGiveWayToOneSuddenAllocation() {
        int records = 300_000;
        try (App app = ours("testing.reservedMemory=0 memory.fraction=0.8")) {
            var noise = Jobs.noise(app, 1, records, n -> {
                if (n == records - 1) {
                    OWN_OBJECTS.add(new byte[330 * MIB]);
                    OWN_OBJECTS.clear();
                }
            });
            Tally tally = app.tally(() -> assertEquals(Jobs.expectedDigest(1, records), Jobs.digest(noise)));
            assertTrue("the task ran again, with its runs on disk", tally.diskBytesSpilled > 250 * MIB);
            assertNothingIsHeld(app);
        }
    }

    /** The objects come at about 100 MiB a second, as they might from a model that is being loaded. */
    private static void allocateAfter(boolean isTime, int mib) throws InterruptedException {
        while (isTime && OWN_OBJECTS.size() < 100 * mib) {
            OWN_OBJECTS.add(new byte[MIB / 100]);
            if (OWN_OBJECTS.size() % 100 == 0) {
                Thread.sleep(10);
            }
        }
        OWN_OBJECTS.clear();
    }

    private static void assertNothingIsHeld(App app) {
        var held = app.context
                .parallelize(List.of(0), 1)
                .map(unused -> Arrays.asList(
                        App.manager().poolUsed(), SparkEnv.get().memoryManager().executionMemoryUsed(), (long)
                                App.openSpills().size()));
        assertEquals(List.of(0L, 0L, 0L), held.first());
    }
}
