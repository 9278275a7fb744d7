package dev.tungsten.spark;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.apache.spark.SparkEnv;
import org.apache.spark.sql.Row;
import org.junit.Test;

/** Thousands of small queries in one session, some of them cancelled, leave nothing that grows. */
public class LongLivedDriverTest {
    private static final int QUERIES = 5000;
    /** By then Spark's caches of generated classes and of past queries are full. */
    private static final int WARM_UP = 1000;

    /** Each gives the count that stands before it. A query's own number takes the place of %d, so its code is new. */
    private static final List<String> SHAPES = List.of(
            "10: SELECT k, sum(id + %d) FROM t GROUP BY k",
            "200: SELECT /*+ MERGE(b) */ a.id + %d FROM t a JOIN t b USING (id)",
            "200: SELECT sum(id + %d) OVER (PARTITION BY k ORDER BY id) FROM t",
            "20: SELECT id + %d FROM (SELECT id, row_number() OVER (PARTITION BY k ORDER BY id) n FROM t) WHERE n < 3",
            "10: SELECT k, collect_list(id + %d) FROM t GROUP BY k ORDER BY k",
            "200: SELECT /*+ BROADCAST(b) */ a.id + %d FROM t a JOIN t b USING (id)",
            "3: SELECT id + %d FROM t ORDER BY k, id LIMIT 3");

    private record Usage(long heapKib, long residentKib, long threads, long descriptors, long classes) {}

    @Test(timeout = 3_600_000)
    public void memoryThreadsDescriptorsAndClassesStayFlat() throws IOException, InterruptedException {
        String history = "ui.retainedJobs=10 ui.retainedStages=10 sql.ui.retainedExecutions=10";
        // These pools of Spark's start a thread for each job and keep it for a minute, so their size follows the query
        // rate.
        String pools = "sql.shuffleExchange.maxThreadThreshold=4 sql.resultQueryStage.maxThreadThreshold=4";
        ScheduledExecutorService canceller = Executors.newSingleThreadScheduledExecutor();
        try (App app = App.tungsten(App.PACKED, history, pools, Plans.PLUGIN, "sql.shuffle.partitions=2")) {
            String table = app.folder.resolve("t").toString();
            app.sql.range(0, 200, 1, 2).selectExpr("id", "id % 10 AS k").write().parquet(table);
            app.sql.read().parquet(table).createOrReplaceTempView("t");
            Usage early = null;
            int cancelled = 0;
            for (int number = 0; number < QUERIES; number++) {
                early = number == WARM_UP ? measure() : early;
                String group = "query " + number;
                app.context.setJobGroup(group, "", number % 20 == 0);
                if (number % 10 == 0) {
                    canceller.schedule(() -> app.context.cancelJobGroup(group), number % 97, TimeUnit.MILLISECONDS);
                }
                cancelled += completes(app, number) ? 0 : 1;
            }
            Usage late = measure();
            var report = Tungsten.report(app.sql);
            System.out.printf("%d cancelled; %s, then %s; %s%n", cancelled, early, late, report);
            assertTrue(cancelled > 20);
            for (String gauge : List.of("sorts", "aggregates", "joins", "windows", "topNs", "joinFilters")) {
                assertTrue(gauge, ((Number) report.get(gauge)).longValue() > QUERIES / SHAPES.size() / 2);
            }
            assertEquals(0, App.manager().poolUsed());
            assertEquals(0, SparkEnv.get().memoryManager().executionMemoryUsed());
            // Each limit is far less than what one leaked plan, thread, file or class for each query would add.
            assertTrue(late.heapKib <= early.heapKib + (8 << 10) && late.residentKib <= early.residentKib + (64 << 10));
            assertTrue(late.threads <= early.threads + 20 && late.descriptors <= early.descriptors + 4);
            assertTrue(late.classes <= early.classes + 400);
        } finally {
            canceller.shutdownNow();
        }
    }

    /** Runs a query and checks its count, unless it is cancelled first. */
    private static boolean completes(App app, int number) {
        String[] shape = SHAPES.get(number % SHAPES.size()).split(": ");
        try {
            List<Row> rows = app.sql.sql(shape[1].formatted(number)).collectAsList();
            assertEquals(Integer.parseInt(shape[0]), rows.size());
            return true;
        } catch (Exception error) {
            if (number % 10 != 0 || !error.toString().contains("cancel")) {
                throw new AssertionError("query " + number, error);
            }
            return false;
        }
    }

    private static Usage measure() throws IOException, InterruptedException {
        // Spark's cleaner drops shuffles and broadcasts only after a collection has found them unused.
        for (int round = 0; round < 5; round++) {
            System.gc();
            Thread.sleep(1500);
        }
        System.gc();
        return new Usage(
                ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed() >> 10,
                App.residentKib(),
                ManagementFactory.getThreadMXBean().getThreadCount(),
                App.descriptors().count(),
                ManagementFactory.getClassLoadingMXBean().getLoadedClassCount());
    }
}
