package dev.tungsten.spark;

import static dev.tungsten.spark.Plans.PLUGIN;
import static dev.tungsten.spark.Plans.compare;
import static dev.tungsten.spark.Plans.metric;
import static dev.tungsten.spark.Plans.nodes;
import static org.apache.spark.sql.functions.col;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.function.MapFunction;
import org.apache.spark.scheduler.TaskSchedulerImpl;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.types.DataTypes;
import org.junit.Test;

/** The sort and the exchange at run time: their quick paths, their memory and their metrics. */
public class OperatorTest {
    private static final String ROWS =
            "(SELECT id, xxhash64(id) AS k, repeat('x', 100 + id % 2) AS pad FROM range(0, 60000, 1, 2))";
    private static final String RANKS =
            "SELECT sum(n * id) FROM (SELECT id, rank() OVER (PARTITION BY pad ORDER BY k) AS n FROM " + ROWS + ")";

    private static volatile CountDownLatch sorted;

    private static void assertNoMemoryIsHeld() {
        assertEquals(0, App.manager().poolUsed());
        assertEquals(0, SparkEnv.get().memoryManager().executionMemoryUsed());
        assertEquals(List.of(), App.openSpills());
    }

    @Test
    public void twelveSortsOfOneTaskAreAllNativeAndNoneReachesTheDisk() {
        String ranks = IntStream.range(0, 12)
                .mapToObj(n -> "rank() OVER (PARTITION BY pad ORDER BY hash(k, " + n + "))")
                .collect(Collectors.joining(" + "));
        try (App app = App.tungsten(PLUGIN, "tungsten.memory=16m tungsten.spillToHeap=true sql.shuffle.partitions=2")) {
            Plans.Pair both = compare(app, "SELECT sum(n * id) FROM (SELECT id, " + ranks + " AS n FROM " + ROWS + ")");
            assertEquals(12, nodes(both.ours(), "TungstenSort").size());
            for (var sort : nodes(both.ours(), "TungstenSort")) {
                assertEquals(
                        List.of(60000L, 0L),
                        List.of(
                                sort.longMetric("nativeRows").value(),
                                sort.longMetric("spillSize").value()));
            }
            assertNoMemoryIsHeld();
        }
    }

    @Test
    public void theMetricsAreSparksAndASpillShows() {
        for (String memory :
                List.of("tungsten.memory=200m", "tungsten.memory=6m", App.offHeap("6m") + " buffer.pageSize=64k")) {
            try (App app = App.tungsten(PLUGIN, App.PACKED, memory, "sql.shuffle.partitions=2")) {
                Plans.Pair both = compare(app, RANKS);
                assertEquals(60000, metric(both.ours(), "TungstenSort", "nativeRows"));
                assertEquals(memory, !memory.contains("200m"), metric(both.ours(), "TungstenSort", "spillSize") > 0);
                assertEquals(
                        memory,
                        memory.contains("200m"),
                        metric(both.ours(), "TungstenSort", "peakMemory") > 60000 * 140);
                for (String name : List.of("shuffleRecordsWritten", "recordsRead", "dataSize", "numPartitions")) {
                    var ours = nodes(both.ours(), "TungstenExchange").get(0);
                    var sparks = nodes(both.sparks(), "Exchange");
                    assertEquals(
                            name,
                            sparks.get(sparks.size() - 1).longMetric(name).value(),
                            ours.longMetric(name).value());
                }
                assertNoMemoryIsHeld();
            }
        }
    }

    @Test
    public void rowsLargerThanThePoolStayNativeAndTasksWithoutMemoryGoThroughSpark() {
        String rows =
                "(SELECT id, id % 11 AS k, repeat('x', if(id % 500 = 3, 5000000, id % 50)) AS pad FROM range(0, 2000, 1, 2))";
        for (String pool : List.of("4m", "16k")) {
            try (App app = App.tungsten(PLUGIN, "tungsten.memory=" + pool, "sql.shuffle.partitions=3")) {
                int nativeRows = pool.equals("4m") ? 2000 : 0;
                for (String order : List.of("SORT BY k", "SORT BY pad DESC", "ORDER BY pad || k, id")) {
                    assertEquals(
                            order,
                            nativeRows,
                            metric(compare(app, "SELECT * FROM " + rows + order).ours(), "TungstenSort", "nativeRows"));
                }
                for (Column[] keys : new Column[][] {{}, {col("k")}, {col("k").plus(1), col("pad")}}) {
                    Dataset<Row> query = compare(
                                    app,
                                    () -> app.sql
                                            .sql(rows)
                                            .repartition(5, keys)
                                            .selectExpr("id", "length(pad)", "spark_partition_id()")
                                            .sortWithinPartitions("id"))
                            .ours();
                    assertEquals(1, nodes(query, "TungstenExchange").size());
                    assertEquals(nativeRows, metric(query, "TungstenExchange", "nativeRows"));
                }
                assertNoMemoryIsHeld();
            }
        }
    }

    @Test
    public void longKeysCostWhatTheirBytesCost() {
        try (App app = App.tungsten(PLUGIN, "sql.shuffle.partitions=2")) {
            String keys = "(SELECT repeat('k', 20000) || id % 100 AS k, id FROM range(0, 3000, 1, 2))";
            Dataset<Row> query = compare(app, "SELECT k, sum(id) FROM " + keys + " GROUP BY k ORDER BY k")
                    .ours();
            assertEquals(
                    List.of(100L, 0L),
                    List.of(metric(query, "TungstenSort", "nativeRows"), metric(query, "TungstenSort", "spillSize")));
            assertTrue(metric(query, "TungstenAggregate", "nativeRows") > 3000);
            assertEquals(0, metric(query, "TungstenAggregate", "spillSize"));
        }
    }

    @Test
    public void columnBatchesGiveTheBytesThatSparksRowsHave() {
        try (App app = App.tungsten(PLUGIN)) {
            String columns =
                    "id, id % 2 = 0, tinyint(id % 200 - 100), smallint(-id), int(-id), float(-id), -id / 3, decimal(-id) / 7, cast(-id / 9 AS decimal(8, 2)),"
                            + " nullif(id % 4, 0), repeat('é', id % 9), nullif(string(id * id), '4'), binary(string(id % 3)), repeat('y', if(id = 77, 70000, id % 170))";
            Dataset<Row> table = app.sql.sql("SELECT " + columns + " FROM range(0, 9000, 1, 1)");
            table = table.toDF("id", "a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l", "m");
            for (String format : List.of("parquet", "orc")) {
                String path = app.folder.resolve(format).toString();
                table.write().format(format).save(path + "/part=p");
                // A round robin sorts by the rows' bytes, so one wrong byte would move a row.
                Plans.Pair both = compare(
                        app,
                        () -> app.sql
                                .read()
                                .format(format)
                                .load(path)
                                .where("i IS NOT NULL AND k IS NOT NULL")
                                .repartition(7)
                                .selectExpr("*", "spark_partition_id()"));
                assertEquals(6749, metric(both.ours(), "TungstenExchange", "nativeRows"));
                for (String node : List.of("Filter", "ColumnarToRow")) {
                    assertEquals(
                            metric(both.sparks(), node, "numOutputRows"), metric(both.ours(), node, "numOutputRows"));
                }
                var generatedCode =
                        nodes(both.ours(), "TungstenExchange").get(0).children().head();
                assertTrue(
                        "the generated code did not run",
                        generatedCode.longMetric("pipelineTime").isZero());

                // The files lack the columns n and o, which are then null throughout.
                Dataset<Row> wider = app.sql
                        .read()
                        .schema(table.schema().add("n", "string").add("o", "int"))
                        .format(format)
                        .load(path);
                both = compare(
                        app,
                        () -> wider.where("k IS NOT NULL")
                                .select("m", "d", "n", "o", "part", "id")
                                .orderBy(col("d").plus(1), col("id")));
                assertEquals(
                        "the sample came from a scan of its own", 8999, metric(both.ours(), "Filter", "numOutputRows"));
            }
        }
    }

    @Test
    public void aPipelineWritesItsRowsIntoBatchesUnlessItDoesNotCompile() {
        try (App app = App.tungsten(PLUGIN, "sql.shuffle.partitions=3")) {
            // The join gives many rows for each of its input, and one in a hundred is large.
            String rows = "(SELECT /*+ BROADCAST(b) */ a.id AS a, b.id AS b, repeat('x', if(a.id = 7, 40000, 9)) AS pad"
                    + " FROM range(0, 100, 1, 2) a JOIN range(90) b ON a.id % 3 = b.id % 3)";
            for (boolean compiles : List.of(true, false)) {
                app.sql.conf().set("spark.sql.codegen.hugeMethodLimit", compiles ? 65535 : 1);
                Plans.Pair both = compare(app, "SELECT * FROM " + rows + " SORT BY b, a");
                assertEquals(3000, metric(both.ours(), "TungstenSort", "nativeRows"));
                assertEquals(3000, metric(both.ours(), "BroadcastHashJoin", "numOutputRows"));
                // A computed key and a range's sample read the same pipeline row by row.
                compare(app, "SELECT * FROM " + rows + " ORDER BY b + 1, a");
                compare(app, "SELECT * FROM " + rows + " WHERE a * b < 0 ORDER BY b, a");

                app.sql
                        .udf()
                        .register(
                                "isInBatchingLoop",
                                (UDF1<Long, Boolean>) id -> isCalledFromOurStage(),
                                DataTypes.BooleanType);
                Row first = app.sql
                        .sql("SELECT isInBatchingLoop(id) AS k FROM range(0, 9, 1, 1) SORT BY k")
                        .collectAsList()
                        .get(0);
                assertEquals(compiles, first.getBoolean(0));
            }
        }
    }

    @Test
    public void aPipelineCompilesWithARepeatedColumnOrWithNone() {
        try (App app = App.tungsten(PLUGIN, "sql.shuffle.partitions=3 sql.codegen.fallback=false")) {
            String join =
                    "SELECT /*+ BROADCAST(b) */ * FROM range(9) a JOIN (SELECT id, id FROM range(9)) b ON a.id = b.id";
            assertEquals(
                    9, metric(compare(app, join + " DISTRIBUTE BY a.id").ours(), "TungstenExchange", "nativeRows"));
            Plans.Pair both = compare(
                    app, () -> app.sql.range(9).where("id % 2 = 0").select().repartition(2));
            assertEquals(5, metric(both.ours(), "TungstenExchange", "nativeRows"));
        }
    }

    @Test
    public void aPlanRunsOnAThreadThatHasNoSession() {
        try (App app = App.tungsten(PLUGIN, "sql.shuffle.partitions=3 sql.adaptive.enabled=false")) {
            Dataset<Row> query =
                    app.sql.sql("SELECT id % 7 AS k, count(*) FROM range(0, 99, 1, 2) WHERE id > 0 GROUP BY 1");
            Dataset<Row> inOrder = app.sql.sql("SELECT id % 7 AS k FROM range(0, 99, 1, 2) SORT BY k");
            Dataset<Row> sampled = app.sql.sql("SELECT id % 7 AS k FROM range(0, 99, 1, 2) ORDER BY k");
            for (Dataset<Row> each : List.of(query, inOrder, sampled)) {
                assertTrue(each.queryExecution().executedPlan().toString().contains("Tungsten"));
                SparkSession.clearActiveSession();
                assertEquals(
                        each == query ? 7 : 99, each.queryExecution().toRdd().count());
            }
        }
    }

    private static boolean isCalledFromOurStage() {
        return StackWalker.getInstance()
                .walk(frames -> frames.anyMatch(it -> it.getClassName().contains("StageInput")));
    }

    @Test
    public void aLimitAnEarlyEndOfAJoinAndAKillFreeEverything() throws Exception {
        try (App app = App.tungsten(PLUGIN, "tungsten.memory=6m sql.shuffle.partitions=1 sql.adaptive.enabled=false")) {
            Dataset<Row> inOrder = app.sql.sql("SELECT * FROM " + ROWS).sortWithinPartitions("k");
            assertEquals(3, inOrder.javaRDD().take(3).size());
            assertNoMemoryIsHeld();

            // The right side ends at once. What follows the join in its task must find the left side's memory free.
            String join = "SELECT /*+ MERGE(a) */ a.id FROM " + ROWS + " a JOIN range(0, 2, 1, 2) b ON a.id = b.id";
            List<Integer> spillsAfterTheJoin = app.sql
                    .sql(join)
                    .javaRDD()
                    .mapPartitions(rows -> {
                        rows.forEachRemaining(row -> {});
                        return List.of(App.openSpills().size()).iterator();
                    })
                    .collect();
            assertEquals(List.of(0), spillsAfterTheJoin);

            sorted = new CountDownLatch(2);
            MapFunction<Row, Long> waitForTheKill = row -> {
                sorted.countDown();
                while (!TaskContext.get().isInterrupted()) {
                    Thread.sleep(5);
                }
                return 0L;
            };
            CompletableFuture<?> job = CompletableFuture.runAsync(
                    () -> inOrder.map(waitForTheKill, Encoders.LONG()).collectAsList());
            sorted.await();
            assertTrue(App.manager().poolUsed() > 0);
            app.context.cancelAllJobs();
            assertThrows(ExecutionException.class, job::get);
            // The status tracker hears of tasks late, and may not know yet that these began. The scheduler does.
            var scheduler = (TaskSchedulerImpl) app.context.sc().taskScheduler();
            while (scheduler.runningTasksByExecutors().values().exists(tasks -> (Integer) tasks > 0)) {
                Thread.sleep(20);
            }
            assertNoMemoryIsHeld();
        }
    }
}
