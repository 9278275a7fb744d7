package dev.tungsten.spark;

import static dev.tungsten.spark.Plans.PLUGIN;
import static dev.tungsten.spark.Plans.compare;
import static dev.tungsten.spark.Plans.metric;
import static dev.tungsten.spark.Plans.nodes;
import static dev.tungsten.spark.Plans.with;
import static java.util.stream.Collectors.joining;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.types.DataTypes;
import org.junit.Test;

/** Spark evaluates an expression where, when and as often as it would without us. */
public class EvaluationTest {
    private static final String SETTINGS =
            PLUGIN + " sql.shuffle.partitions=3 sql.ansi.enabled=true sql.adaptive.coalescePartitions.enabled=false";
    private static final String TABLE =
            "SELECT id, id % 5 AS k, id + 1 AS a, id % 5 AS b, if(id % 7 = 0, 'n/a', string(id)) AS s FROM range(0, 100, 1, 2)";
    private static final AtomicLong CALLS = new AtomicLong();

    private static App start() {
        App app = App.tungsten(SETTINGS);
        app.sql.sql(TABLE).createOrReplaceTempView("t");
        return app;
    }

    @Test
    public void aGroupThatIsDroppedHasNoResultsEvaluated() {
        try (App app = start()) {
            for (String sql : List.of(
                    "SELECT k, sum(a) / sum(b) FROM t GROUP BY k HAVING sum(b) > 0",
                    "SELECT g.* FROM (SELECT k, sum(a) / sum(b) FROM t GROUP BY k) g JOIN VALUES (1L), (2L) d(k) ON g.k = d.k",
                    "SELECT k, sum(b) > 0 AND sum(a) / sum(b) > 20, sum(b) > 0 AND sum(a) / sum(b) < 15 FROM t GROUP BY k",
                    "SELECT /*+ REPARTITION(2, k) */ * FROM (SELECT k, sum(b) AS n, sum(a) / sum(b) FROM t GROUP BY k) WHERE n > 0")) {
                assertEquals(
                        sql,
                        2,
                        nodes(compare(app, sql).ours(), "TungstenAggregate").size());
            }
        }
    }

    @Test
    public void resultsAreSeededByTheirOwnPartitionAtAnySizeOfKey() {
        String keys = "SELECT DISTINCT concat(id, repeat('x', int(if(id % 30 = 29, 20000, 3)))) AS k FROM t";
        try (App app = start()) {
            for (String setting : List.of("spark.sql.codegen.wholeStage=true", "spark.sql.codegen.wholeStage=false")) {
                Supplier<Dataset<Row>> seeded = () -> app.sql
                        .sql(keys)
                        .selectExpr("monotonically_increasing_id() AS id", "rand(7)", "spark_partition_id()");
                Dataset<Row> coalesced = with(
                        app,
                        setting,
                        () -> compare(app, () -> seeded.get().coalesce(1)).ours());
                assertEquals(
                        100,
                        coalesced.collectAsList().stream()
                                .map(row -> row.getLong(0))
                                .distinct()
                                .count());
                assertTrue(metric(coalesced, "TungstenAggregate", "nativeRows") > 0);
                with(
                        app,
                        setting,
                        () -> compare(app, () -> app.sql.sql("SELECT 0L, 0D, 0").union(seeded.get())));
            }
        }
    }

    @Test
    public void aFilterOverAScanOrInAnAggregateKeepsItsShortCircuits() {
        try (App app = start()) {
            for (String format : List.of("parquet", "orc")) {
                app.sql.table("t").write().format(format).saveAsTable(format);
                for (String condition : List.of(
                        "b <> 0 AND a / b BETWEEN 1 AND 50",
                        "s RLIKE '^[0-9]+$' AND int(s) >= 10 AND int(s) < 50",
                        "try_cast(s AS int) > 0 AND cast(s AS int) < 50",
                        "CASE WHEN b <> 0 THEN a END IS NOT NULL AND a / b > 1")) {
                    Dataset<Row> query = compare(app, "SELECT * FROM " + format + " WHERE " + condition + " ORDER BY a")
                            .ours();
                    assertEquals(query.collectAsList().size(), metric(query, "TungstenExchange", "nativeRows"));
                }
            }
            compare(
                    app,
                    "SELECT k, count(*) FILTER (WHERE try_cast(s AS int) > 0 AND cast(s AS int) < 50) FROM t GROUP BY k ORDER BY k");
        }
    }

    @Test
    public void aLaterSortKeyIsOursOnlyIfItCannotFail() {
        try (App app = start()) {
            assertEquals(
                    List.of(),
                    nodes(compare(app, "SELECT * FROM t SORT BY id, 1 / b").ours(), "TungstenSort"));
            // The exchange of the second has evaluated both keys already.
            for (String order : List.of("SORT BY a + 1, coalesce(b, 0), upper(s)", "ORDER BY k, a + b")) {
                assertEquals(
                        order,
                        100,
                        metric(compare(app, "SELECT * FROM t " + order).ours(), "TungstenSort", "nativeRows"));
            }
        }
    }

    @Test
    public void aPartThatKeysShareIsNotEvaluatedPastANull() {
        try (App app = start()) {
            app.sql
                    .sql("SELECT *, if(b = 0, null, a) AS m, if(b = 0, null, id) AS n FROM t")
                    .write()
                    .saveAsTable("nulls");
            for (String setting : List.of("spark.sql.codegen.wholeStage=true", "spark.sql.codegen.wholeStage=false")) {
                String sql = "SELECT id % 2, count(DISTINCT n + a / b), max(m + a / b) FROM nulls GROUP BY 1";
                assertEquals(
                        4,
                        nodes(
                                        with(app, setting, () -> compare(app, sql + " ORDER BY 1"))
                                                .ours(),
                                        "TungstenAggregate")
                                .size());
            }
            String sorted = "SELECT * FROM nulls DISTRIBUTE BY m + a / b SORT BY n + a / b, m + a / b, id";
            assertEquals(100, metric(compare(app, sorted).ours(), "TungstenSort", "nativeRows"));
        }
    }

    /** In one method, these arguments would not compile, and the join would no longer come before the division. */
    @Test
    public void manyLongArgumentsLeaveThePipelineBelowIntact() {
        String branches = IntStream.range(0, 8)
                .mapToObj(n -> "WHEN id % ($ + " + n + ") = 1 THEN r * " + n)
                .collect(joining(" "));
        String sums = IntStream.range(2, 92)
                .mapToObj(n -> "sum(CASE " + branches.replace("$", "" + n) + " END)")
                .collect(joining(", "));
        String guarded =
                "SELECT /*+ BROADCAST(d) */ x.* FROM (SELECT *, a / b AS r FROM t) x JOIN range(1, 3) d ON x.b = d.id";
        try (App app = start()) {
            String sql = "SELECT k, " + sums + " FROM (" + guarded + ") GROUP BY k ORDER BY k";
            // In some versions, the stage that Spark generates for its own aggregate fails on so much code. Without
            // such a stage, Spark divides before it joins.
            Supplier<Dataset<Row>> withoutStages = () -> {
                app.sql.conf().set("spark.sql.codegen.wholeStage", false);
                return app.sql.sql(sql.replace("a / b", "a / nullif(b, 0)"));
            };
            Dataset<Row> query =
                    compare(app, () -> app.sql.sql(sql), withoutStages).ours();
            assertEquals(48, metric(query, "TungstenAggregate", "nativeRows"));
        }
    }

    @Test
    public void aUdfIsCalledAsOftenAsInSpark() {
        try (App app = start()) {
            app.sql
                    .udf()
                    .register(
                            "counted",
                            (UDF1<Long, Long>) value -> value + 0 * CALLS.incrementAndGet(),
                            DataTypes.LongType);
            for (String sql : List.of(
                    "SELECT k, counted(sum(a)) FROM t GROUP BY k HAVING sum(b) > 30",
                    "SELECT k, avg(counted(a)), sum(decimal(counted(b))) FROM t GROUP BY k",
                    "SELECT k, sum(n) FILTER (WHERE b > 3), max(n) FILTER (WHERE b > 3) FROM (SELECT *, counted(a) AS n FROM t) GROUP BY k",
                    "SELECT * FROM t SORT BY counted(k), counted(b)",
                    "SELECT id, repeat('x', int(id * 300)) FROM t DISTRIBUTE BY counted(k)")) {
                Supplier<Long> calls = () -> {
                    CALLS.set(0);
                    app.sql.sql(sql).collectAsList();
                    return CALLS.get();
                };
                long sparks = with(app, "spark.tungsten.enabled=false", calls);
                assertTrue(sparks > 0);
                assertEquals(sql, sparks, (long) calls.get());
            }
        }
    }
}
