package dev.tungsten.spark;

import static dev.tungsten.spark.Plans.COMPARE_RETRIES;
import static dev.tungsten.spark.Plans.PLUGIN;
import static dev.tungsten.spark.Plans.nodes;
import static dev.tungsten.spark.Plans.with;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.util.List;
import java.util.function.Supplier;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.SparkEnv;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.functions;
import org.junit.Test;

/** TungstenAggregate at run time: which code takes the rows, its memory, its errors and its metrics. */
public class AggregateTest {
    private static final String NODE = "TungstenAggregate";
    private static final String SETTINGS = PLUGIN + " sql.shuffle.partitions=2";
    private static final String SPARK_ONLY = "spark.tungsten.sql.aggregate.enabled=false";

    private static String range(int rows) {
        return "range(0, " + rows + ", 1, 2)";
    }

    private static List<String> sorted(Dataset<Row> query) {
        return query.collectAsList().stream().map(Row::toString).sorted().toList();
    }

    /** Asserts that Spark's own aggregate gives the same rows, and returns the query as it ran with ours. */
    private static Dataset<Row> compare(App app, String sql) {
        Dataset<Row> ours = app.sql.sql(sql);
        assertTrue(sql, sorted(ours).equals(with(app, SPARK_ONLY, () -> sorted(app.sql.sql(sql)))));
        assertEquals(0, App.manager().poolUsed());
        assertEquals(0, SparkEnv.get().memoryManager().executionMemoryUsed());
        assertEquals(List.of(), App.openSpills());
        return ours;
    }

    private static long ofFinal(Dataset<Row> query, String metric) {
        return nodes(query, NODE).get(0).longMetric(metric).value();
    }

    private static long ofPartial(Dataset<Row> query, String metric) {
        return nodes(query, NODE)
                .get(nodes(query, NODE).size() - 1)
                .longMetric(metric)
                .value();
    }

    @Test
    public void bothStepsAreNativeAndShowInThePlan() {
        try (App app = App.tungsten(SETTINGS)) {
            String sums =
                    "SELECT id % 4, sum(1 / (id + 1)), avg(decimal(id) / 7) FROM " + range(50_000) + " GROUP BY 1";
            Dataset<Row> decimals = compare(app, sums);
            assertEquals(
                    List.of(50_000L, 8L),
                    List.of(ofPartial(decimals, "nativeRows"), ofPartial(decimals, "numOutputRows")));
            assertEquals(List.of(8L, 4L), List.of(ofFinal(decimals, "nativeRows"), ofFinal(decimals, "numOutputRows")));
            assertTrue(decimals.queryExecution().executedPlan().toString().contains(NODE + "(keys="));
            app.sql.conf().set("spark.sql.adaptive.enabled", "false");
            assertTrue(
                    app.sql.sql(sums).queryExecution().executedPlan().toJSON().contains("groupingExpressions"));
        }
    }

    @Test
    public void aGroupGetsItsValuesInOrderWithAndWithoutGeneratedCode() {
        String values = "(SELECT id, nullif(id, id - id % 3) AS v FROM " + range(40_000) + ")";
        String functions =
                "first(v), last(v), first(v, true), last(v, true), first(v) FILTER (WHERE id > 9000), last(v) FILTER (WHERE id < 9000)";
        // All rows of a group are in one map task, so that the order of fetching does not matter.
        String sql = "SELECT id div 20000, id % 5000, count(*), " + functions + " FROM " + values + " GROUP BY 1, 2";
        try (App app = App.tungsten(SETTINGS, COMPARE_RETRIES + "=false")) {
            for (String setting : List.of(
                    "spark.tungsten.sql.exchange.enabled=true",
                    "spark.tungsten.sql.exchange.enabled=false",
                    "spark.sql.codegen.wholeStage=false",
                    // Spark then gives up the generated code, and runs its operators one by one.
                    "spark.sql.codegen.hugeMethodLimit=10")) {
                Dataset<Row> query = with(app, setting, () -> compare(app, sql));
                assertEquals(setting, 40_000, ofPartial(query, "nativeRows"));
                assertEquals(ofPartial(query, "numOutputRows"), ofFinal(query, "nativeRows"));
                assertTrue(ofPartial(query, "peakMemory") > 0 && ofFinal(query, "peakMemory") > 0);
            }
        }
    }

    @Test
    public void aPartialCountSplitsItsGroupsAndAFinalOneSpills() {
        // A final task's groups outgrow the memory even if no other task runs beside it.
        String sql = "SELECT sum(n * k), count(*) FROM (SELECT id % 300000 AS k, count(*) AS n FROM " + range(1_200_000)
                + " GROUP BY 1)";
        for (String memory : List.of("tungsten.memory=4m", App.offHeap("4m") + " buffer.pageSize=64k")) {
            try (App app = App.tungsten(SETTINGS, App.PACKED, memory)) {
                for (String setting :
                        List.of("spark.tungsten.sql.exchange.enabled=true", "spark.sql.adaptive.enabled=false")) {
                    Dataset<Row> query = with(app, setting, () -> compare(app, sql));
                    assertTrue("groups came out more than once", ofPartial(query, "numOutputRows") > 1_000_000);
                    assertTrue("the final aggregate spilled", ofFinal(query, "spillSize") > 0);
                    assertEquals(0, ofPartial(query, "spillSize"));
                }
                assertEquals(
                        3,
                        app.sql
                                .sql("SELECT DISTINCT id * 3 FROM " + range(200_000))
                                .javaRDD()
                                .take(3)
                                .size());
                assertEquals(0, App.manager().poolUsed());
            }
        }
    }

    @Test
    public void aPartialAggregateThatOutgrowsItsShareMergesItsPartsOnTheHeap() {
        String rows = "(SELECT pmod(xxhash64(id), 100000) AS k, id FROM " + range(1_000_000) + ")";
        String groups =
                "SELECT k, count(*) AS n, min(id) AS a, max(id) AS b, max(id % 999) AS c FROM " + rows + " GROUP BY k";
        String sql = "SELECT count(*), bit_xor(xxhash64(*)) FROM (" + groups + ")";
        // Each of the two tasks has 2 MiB, as on an executor of 64 cores.
        try (App app = App.tungsten(SETTINGS, "tungsten.memory=4m tungsten.spillToHeap=true")) {
            Dataset<Row> query = compare(app, sql);
            assertEquals(1_000_000, ofPartial(query, "nativeRows"));
            assertTrue(ofPartial(query, "numOutputRows") <= 200_000);
            assertEquals(0, ofPartial(query, "spillSize"));
        }
    }

    @Test
    public void rowsFromJoinsGeneratorsAndOtherAggregatesAllArrive() {
        try (App app = App.tungsten(SETTINGS, COMPARE_RETRIES + "=false")) {
            for (String setting :
                    List.of("spark.tungsten.sql.exchange.enabled=true", "spark.tungsten.sql.exchange.enabled=false")) {
                for (String rows : List.of(
                        "(SELECT explode(sequence(id, 30000)) AS k, id AS v FROM " + range(4) + ")",
                        "(SELECT /*+ MERGE(a) */ a.id * b.id AS k, b.id AS v FROM " + range(400) + " a JOIN "
                                + range(400) + " b ON a.id % 4 = b.id % 4)",
                        "(SELECT id AS k, id % 7 AS v FROM " + range(20_000) + " UNION ALL SELECT id, 1 FROM "
                                + range(9000) + ")")) {
                    String sql = "SELECT k, count(DISTINCT v), sum(v + (SELECT max(id) FROM range(5))) FROM " + rows
                            + " GROUP BY k";
                    assertTrue(ofPartial(with(app, setting, () -> compare(app, sql)), "nativeRows") > 0);
                }
            }
        }
    }

    @Test
    public void hugeKeysStayNativeAndTasksWithoutMemoryGoThroughSpark() {
        String key =
                "repeat('x', int(CASE WHEN id % 500 = 10 THEN 6000000 WHEN id % 20 = 11 THEN 16300 + id % 70 ELSE id % 50 END))";
        String sql = "SELECT length(k), n, s FROM (SELECT " + key + " AS k, count(*) AS n, sum(decimal(id)) AS s FROM "
                + range(3000) + " GROUP BY 1)";
        try (App app = App.tungsten(SETTINGS, "tungsten.memory=4m")) {
            for (String setting : List.of("spark.sql.codegen.wholeStage=true", "spark.sql.codegen.wholeStage=false")) {
                long nativeRows = ofPartial(with(app, setting, () -> compare(app, sql)), "nativeRows");
                assertEquals(3000, nativeRows);
            }
            // Some of these rows become large only as groups. The first step of this DISTINCT has the same key twice.
            String longest = "(SELECT repeat('x', int(16300 + id)) AS k, id FROM " + range(90) + ")";
            compare(
                    app,
                    "SELECT length(k), count(DISTINCT k), sum(decimal(id)), avg(decimal(id)) FROM " + longest
                            + " GROUP BY k");
        }
        try (App app = App.tungsten(SETTINGS, "tungsten.memory=1k")) {
            Dataset<Row> query =
                    compare(app, "SELECT id % 9000, sum(decimal(id)), max(id) FROM " + range(30_000) + " GROUP BY 1");
            assertEquals(
                    List.of(0L, 0L, 9000L),
                    List.of(
                            ofPartial(query, "nativeRows"),
                            ofFinal(query, "nativeRows"),
                            ofFinal(query, "numOutputRows")));
        }
    }

    @Test
    public void everyKindOfBufferIsTheSameNativelyAndInSparksAggregate() {
        String values =
                "(SELECT id, nullif(id % 9, 4) AS v, repeat('x', int(if(id % 1000 = 700, 20000, id % 5))) AS k FROM "
                        + range(2000) + ")";
        String functions =
                "count(*), count(v, id), sum(v), try_sum(v), sum(v / 7), avg(v), avg(decimal(v) / 3), min(v), max(v) FILTER (WHERE id > 5),"
                        + " count(*) FILTER (WHERE v > 2), first(v), last(v), first(v, true), last(v, true), last(v) FILTER (WHERE v = 1)";
        for (String memory : List.of("96m", "1k")) {
            try (App app = App.tungsten(SETTINGS, "tungsten.memory=" + memory)) {
                Dataset<Row> query = compare(
                        app, "SELECT id div 1000, length(k), " + functions + " FROM " + values + " GROUP BY 1, k");
                assertEquals(
                        List.of(memory.equals("1k") ? 0L : 2000L, 12L),
                        List.of(ofPartial(query, "nativeRows"), ofPartial(query, "numOutputRows")));
            }
        }
    }

    @Test
    public void anOverflowRaisesSparksOwnError() {
        try (App app = App.tungsten(SETTINGS, "sql.ansi.enabled=true")) {
            for (String value : List.of(
                    "9223372036854775807 - id",
                    "cast(repeat('9', 38) AS decimal(38, 0))",
                    "make_ym_interval(0, 2000000000)")) {
                // With two rows only the final aggregate overflows.
                for (int rows : List.of(2, 4)) {
                    String sql = "SELECT id div 9, max(decimal(id) / 7), sum(" + value + ") FROM " + range(rows)
                            + " GROUP BY 1";
                    Supplier<String> error = () ->
                            ExceptionUtils.getThrowableList(assertThrows(
                                            Exception.class,
                                            () -> app.sql.sql(sql).collect()))
                                    .stream()
                                    .filter(ArithmeticException.class::isInstance)
                                    .findFirst()
                                    .orElseThrow()
                                    .toString();
                    assertEquals(with(app, SPARK_ONLY, error), error.get());
                }
            }
        }
    }

    @Test
    public void whatStaysWithSparkSaysWhyAndSharesItsBuffersWithUs() {
        try (App app = App.tungsten(SETTINGS);
                Log log = new Log("dev.tungsten.spark.sql.ReplaceOperators")) {
            String intervals =
                    "SELECT id div 50, string(first(make_interval(0, int(id)))) FROM " + range(100) + " GROUP BY 1";
            assertEquals(List.of(), nodes(compare(app, intervals), NODE));
            assertTrue(log.count("HashAggregate stays with Spark: first holds the type interval") > 0);

            // Only a group's first row is divided, so the zero does no harm.
            String sql = "SELECT id div 50, first(1 / (id % 50 - 7)), avg(decimal(id)), try_sum(id) FROM " + range(100)
                    + " GROUP BY 1";
            Dataset<Row> mixed = with(app, "spark.sql.ansi.enabled=true", () -> compare(app, sql));
            assertEquals(List.of(1, 2L), List.of(nodes(mixed, "HashAggregate").size(), ofFinal(mixed, "nativeRows")));
            assertTrue(log.count("the argument of first could fail for a row that Spark skips") > 0);
        }
    }
}
