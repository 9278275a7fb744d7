package dev.tungsten.spark;

import static dev.tungsten.spark.Plans.PLUGIN;
import static dev.tungsten.spark.Plans.compare;
import static dev.tungsten.spark.Plans.metric;
import static dev.tungsten.spark.Plans.nodes;
import static dev.tungsten.spark.Plans.with;
import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.product;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.Test;

/** Functions of every width give Spark's values in Spark's order: natively, through spills, and in a task without memory. */
public class AggregateFunctionsTest {
    private static final String NODE = "TungstenAggregate";
    private static final String SETTINGS =
            PLUGIN + " sql.shuffle.partitions=2 sql.adaptive.enabled=false sql.ansi.enabled=true";
    private static final List<String> MEMORIES =
            List.of("tungsten.memory=96m", "tungsten.memory=3m", "tungsten.memory=1k");
    private static final int ROWS = 6000;

    /** Each column is an expression of `id` and the random long `h`. */
    private static final String COLUMNS = """
      int(h % 250) AS k, nullif(h % 7, 0) AS n, tinyint(h % 100) AS b, nullif(h / 1e15d, 0d) AS x, if(h % 9 = 0, null, sqrt(id)) AS y,
      element_at(array(0.0d, -0.0d, double('NaN'), 1.5d, null), int(abs(h % 5)) + 1) AS z,
      cast(nullif(h % 50, 3) * 1e15 AS decimal(25, 3)) AS d, if(h % 6 = 0, null, repeat('é', int(abs(h % 23))) || h % 3) AS s,
      if(id % 700 = 5, repeat('w', 3000 * int(id div 250)) || id % 3, string(h % 5)) AS w, unhex(hex(h % 9)) AS bin, h % 2 = 0 AS flag,
      if(h % 8 = 0, null, named_struct('a', nullif(h % 3, 0), 'b', string(h % 4))) AS st, array(h % 3, nullif(h % 2, 0)) AS ar,
      map(h % 3, string(id)) AS m
      """;

    private static App app(String memory) {
        App app = App.tungsten(SETTINGS, memory);
        app.sql
                .sql("SELECT id, " + COLUMNS + " FROM (SELECT id, xxhash64(id) AS h FROM range(0, " + ROWS + ", 1, 2))")
                .localCheckpoint()
                .createOrReplaceTempView("t");
        return app;
    }

    /** Each of `calls` for each of `columns`, in place of `$`. */
    private static String each(String calls, String columns) {
        return Stream.of(columns.split(" "))
                .map(column -> calls.replace("$", column))
                .collect(Collectors.joining(", "));
    }

    /** Asserts Spark's rows in Spark's order. As text they compare to the last digit, and by the bytes of binary values. */
    private static Dataset<Row> same(App app, String query) {
        Dataset<Row> ours = compare(app, () -> app.sql.sql(query).selectExpr("string(struct(*))"))
                .ours();
        assertEquals(query, List.of(), nodes(ours, "TungstenSort"));
        assertEquals(0, App.manager().poolUsed());
        return ours;
    }

    /** The same, where native code runs every function of both steps if there is memory. */
    private static void sameNatively(App app, String memory, String functions, String keys) {
        Dataset<Row> ours = same(app, "SELECT " + keys + ", " + functions + " FROM t GROUP BY " + keys);
        assertEquals(functions, 2, nodes(ours, NODE).size());
        long expected =
                ROWS + nodes(ours, NODE).get(1).longMetric("numOutputRows").value();
        assertEquals(functions, memory.endsWith("1k") ? 0 : expected, metric(ours, NODE, "nativeRows"));
    }

    @Test
    public void functionsOfAFixedWidthAgreeToTheLastDigit() {
        for (String memory : List.of(MEMORIES.get(0), MEMORIES.get(2))) {
            try (App app = app(memory)) {
                // Spark's own order of groups is that of their first rows only in the first level of its map.
                app.sql.conf().set("spark.sql.codegen.aggregate.map.twolevel.enabled", false);
                // In ANSI mode, Spark 3.5 refuses the correlation of a constant.
                app.sql.conf().set("spark.sql.ansi.enabled", false);
                String moments = each(
                        "stddev($), var_pop($), skewness($), kurtosis($), corr($, y), covar_samp(x, $), regr_r2($, y)",
                        "x z n");
                sameNatively(
                        app,
                        memory,
                        moments + ", variance(x) FILTER (WHERE flag), corr(x, y) FILTER (WHERE flag)",
                        "k");
                String lines = each("regr_slope($, y), regr_intercept(x, $)", "x z n")
                        + ", regr_slope(x, y) FILTER (WHERE flag)";
                if (App.VERSION.equals("3.5.0")) {
                    assertEquals(List.of(), nodes(same(app, "SELECT k, " + lines + " FROM t GROUP BY k"), NODE));
                } else {
                    sameNatively(app, memory, lines, "k");
                }
                Dataset<Row> products = compare(
                                app,
                                () -> app.sql
                                        .table("t")
                                        .groupBy("k")
                                        .agg(product(col("x")), product(col("z")), product(col("id")))
                                        .selectExpr("string(struct(*))"))
                        .ours();
                assertEquals(2, nodes(products, NODE).size());
                String others = each("max_by($, n), min_by(id, $), max_by(id, $) FILTER (WHERE flag)", "b z d") + ", "
                        + each("bit_and($), bit_or($), bit_xor($)", "b n");
                sameNatively(app, memory, others, "k");
                sameNatively(
                        app,
                        memory,
                        each("approx_count_distinct($)", "id b z d s w flag st ar") + ", approx_count_distinct(x, 0.2)",
                        "n");
                Dataset<Row> pivot = same(
                        app,
                        "SELECT * FROM (SELECT k, n, x, d FROM t) PIVOT (sum(x) AS x, max(d) AS d FOR n IN (1, -2, null, 9))");
                assertEquals(4, nodes(pivot, NODE).size());
            }
        }
    }

    @Test
    public void valuesOfAnyTypeAndSizeAreKeptWithoutASortBelow() {
        for (String memory : MEMORIES) {
            try (App app = app(memory)) {
                sameNatively(
                        app,
                        memory,
                        each("first($), last($, true), any_value($) FILTER (WHERE flag)", "s w bin st ar m d"),
                        "k");
                String ranked =
                        each("min($), max($), max_by(id, $), min_by($, n), max_by(d, array($))", "s w bin st ar");
                sameNatively(
                        app,
                        memory,
                        ranked + ", min_by(m, z), sum(x), stddev(y), avg(d), count(*), approx_count_distinct(s)",
                        "k");
                sameNatively(app, memory, "max(s), sum(id)", "w, st, z");
            }
        }
    }

    @Test
    public void listsKeepTheirOrderAndSetsTheirElements() {
        String lists = each("collect_list($)", "id b z d s w bin flag st ar m null");
        String sets = each("array_sort(collect_set($))", "n b d s w flag st ar") + ", sum(b), max(s)";
        for (String memory : MEMORIES) {
            try (App app = app(memory)) {
                // Few groups come in the order of their first rows, and many in that of their keys.
                sameNatively(app, memory, lists + ", collect_list(s) FILTER (WHERE flag), " + sets, "n");
                sameNatively(
                        app,
                        memory,
                        "array_sort(collect_list(s)), array_sort(collect_set(n)), size(collect_set(w)), count(*)",
                        "k");
                Row list = app.sql
                        .sql("SELECT collect_list(id) FROM range(0, 9000, 1, 1) GROUP BY id % 300 HAVING min(id) = 3")
                        .first();
                assertEquals(
                        LongStream.range(0, 30).map(n -> 3 + 300 * n).boxed().toList(), list.getList(0));
                same(
                        app,
                        "SELECT n, count(DISTINCT s), array_sort(collect_list(b)), array_sort(collect_list(DISTINCT s)) FROM t GROUP BY n");
            }
        }
    }

    @Test
    public void aListMayBeLargerThanThePool() {
        try (App app = App.tungsten(SETTINGS, "tungsten.memory=3m")) {
            String lists =
                    "SELECT collect_list(repeat('x', int(id % 40)) || id) AS list, collect_set(id % 99999) AS set FROM range(0, 500000, 1, 2) GROUP BY id % 2";
            assertEquals(
                    500_004,
                    metric(
                            same(app, "SELECT xxhash64(list), xxhash64(array_sort(set)) FROM (" + lists + ")"),
                            NODE,
                            "nativeRows"));
        }
    }

    @Test
    public void sparksOwnFunctionsFoldTheGroupsThatWeBringTogether() {
        String sketches =
                "percentile_approx(x, array(0.1, 0.5), 5), percentile(n, 0.3), collect_list(id), collect_set(z), stddev(y)";
        for (String memory : List.of(MEMORIES.get(0), MEMORIES.get(2))) {
            try (App app = app(memory)) {
                for (String query : List.of(
                        sketches + " FROM t GROUP BY k",
                        sketches + " FROM t GROUP BY n",
                        "max(s), max_by(1 div n, n), regr_slope(x, y) FROM t GROUP BY k")) {
                    Dataset<Row> ours = same(app, "SELECT " + query);
                    assertEquals(2, nodes(ours, NODE).size());
                    assertEquals(
                            query,
                            query.endsWith("k") && !memory.endsWith("1k"),
                            metric(ours, NODE, "nativeRows") > ROWS / 2);
                }
                // The first step stays with Spark's functions, whose buffers the second reads natively.
                same(
                        app,
                        "SELECT n, collect_list(s) FILTER (WHERE 5 div (id + 1) = 0), array_sort(collect_set(d)), stddev(x) FROM t GROUP BY n");
            }
        }
    }

    @Test
    public void totalsBesideAListAreAddedInSparksOrder() {
        try (App app = App.tungsten(SETTINGS)) {
            String values = "CASE id WHEN 0 THEN 9223372036854775807 WHEN 200 THEN 1 WHEN 400 THEN -5 ELSE 0 END";
            for (String totals : List.of("sum(" + values + ")", "sum(sqrt(id)), stddev(sqrt(id))")) {
                String sql =
                        "SELECT " + totals + ", size(collect_list(id)) FROM range(0, 1000, 1, 1) GROUP BY id % 200";
                assertTrue(nodes(same(app, sql), NODE).size() > 0);
            }
        }
    }

    @Test
    public void argumentsThatDifferOnlyInTheirBracketsKeepTheirOwnValues() {
        try (App app = App.tungsten(SETTINGS, "sql.ansi.enabled=false")) {
            String rows =
                    "(SELECT id % 2 AS k, id + 1d AS p, 1e17d + id * 0 AS q, -1e17d + id * 0 AS r FROM range(0, 6, 1, 1))";
            for (String other : List.of("first", "collect_list")) {
                String sql =
                        "SELECT " + other + "(p + q + r), max(p + (q + r)) FROM " + rows + " GROUP BY k ORDER BY k";
                assertEquals(
                        List.of(5.0, 6.0),
                        app.sql.sql(sql).collectAsList().stream()
                                .map(row -> row.get(1))
                                .toList());
            }
        }
    }

    @Test
    public void aGroupThatIsNeverReadRaisesNoError() {
        try (App app = App.tungsten(SETTINGS)) {
            String rows =
                    "(SELECT id div 2 AS k, string(id) AS s, if(id < 8, 1, 9223372036854775807) AS v FROM range(0, 20, 1, 1))";
            for (String function : List.of("sum(v)", "max(v + k)")) {
                String sql = "SELECT k, max(s), " + function + " FROM " + rows + " GROUP BY k";
                assertTrue(nodes(compare(app, sql + " LIMIT 2").ours(), NODE).size() > 0);
                assertTrue(assertThrows(Exception.class, () -> app.sql.sql(sql).collect())
                        .getMessage()
                        .contains("ARITHMETIC_OVERFLOW"));
            }
        }
    }

    @Test
    public void aSortAggregateKeepsItsPromiseOfOrderAndAUsersSortStays() {
        try (App app = app(MEMORIES.get(0))) {
            String join =
                    "SELECT /*+ MERGE(a) */ * FROM (SELECT k, max(s) FROM t GROUP BY k) a JOIN (SELECT k, min(w) FROM t GROUP BY k) b USING (k)";
            assertEquals(4, nodes(same(app, join), NODE).size());
            Dataset<Row> latest = compare(
                            app,
                            () -> app.sql
                                    .table("t")
                                    .select("k", "s", "id")
                                    .repartition(2, col("k"))
                                    .sortWithinPartitions(col("id").desc())
                                    .dropDuplicates("k"))
                    .ours();
            assertTrue(nodes(latest, NODE).size() > 0);
            assertEquals(1, nodes(latest, "TungstenSort").size());
            with(
                    app,
                    "spark.sql.execution.useObjectHashAggregateExec=false",
                    () -> same(app, "SELECT k, collect_list(s) FROM t GROUP BY k"));
        }
    }
}
