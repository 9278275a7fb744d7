package dev.tungsten.spark;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.types.DataTypes;
import org.junit.Test;

/** Tasks that hold the native pool wait for one of Spark's locks, whose holder needs the pool. */
public class LockTest {
    private static final int TASKS = 2;

    @Test(timeout = 240_000)
    public void aTaskThatComputesACachedBlockIsNotStuckBehindItsReaders() {
        String plan = "sql.adaptive.enabled=false sql.shuffle.partitions=1 sql.unionOutputPartitioning=false";
        try (App app = App.tungsten(Plans.PLUGIN, plan, "tungsten.memory=10m master=local[" + TASKS + "]")) {
            app.sql.udf().register("late", (UDF1<Long, Long>) LockTest::onceTheOthersWait, DataTypes.LongType);
            String windows = "SELECT id, id % 100 AS k, id AS v FROM range(0, 2000, 1, 1)";
            for (int n = 0; n < 9; n++) {
                String order = n % 2 == 0 ? "id" : "id DESC";
                windows =
                        "SELECT id, k, max(v) OVER (PARTITION BY k ORDER BY " + order + ") AS v FROM (" + windows + ")";
            }
            // Each task builds its join's table before the coalesce makes it ask for the cached block.
            Dataset<Row> cached = app.sql
                    .sql("SELECT id, 0L AS k, late(id) AS v FROM range(0, 1, 1, 1)")
                    .union(app.sql.sql(windows))
                    .coalesce(1)
                    .cache();
            cached.coalesce(1).createOrReplaceTempView("c");
            String join = "SELECT /*+ SHUFFLE_HASH(b) */ max(length(s) + v) FROM "
                    + "(SELECT id, repeat(string(id), 100) AS s FROM range(0, 880%d, 1, 1)) b JOIN c ON c.id = b.id";
            String joins =
                    IntStream.range(0, TASKS).mapToObj(join::formatted).collect(Collectors.joining(" UNION ALL "));

            long start = System.nanoTime();
            assertEquals(
                    List.of(2399L, 2399L),
                    app.sql.sql(joins).collectAsList().stream()
                            .map(row -> row.getLong(0))
                            .toList());
            assertTrue("no task waited out its limit", System.nanoTime() - start > TimeUnit.SECONDS.toNanos(30));
            assertEquals(9 * 2000, Plans.metric(cached, "TungstenWindow", "nativeRows"));
            assertEquals(0, App.manager().poolUsed());
        }
    }

    private static long onceTheOthersWait(long value) throws InterruptedException {
        while (Thread.getAllStackTraces().values().stream()
                        .filter(LockTest::waitsForABlock)
                        .count()
                < TASKS - 1) {
            Thread.sleep(50);
        }
        return value;
    }

    private static boolean waitsForABlock(StackTraceElement[] stack) {
        return Arrays.stream(stack).anyMatch(frame -> frame.getMethodName().equals("lockForReading"));
    }
}
