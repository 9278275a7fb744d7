package dev.tungsten.spark;

import static dev.tungsten.spark.Plans.PLUGIN;
import static dev.tungsten.spark.Plans.compare;
import static dev.tungsten.spark.Plans.metric;
import static dev.tungsten.spark.Plans.nodes;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.Test;

/** Windows and top-N give Spark's rows in Spark's order, and do so natively. */
public class WindowTest {
    private static final int ROWS = 900;
    private static final String TABLE = """
      SELECT id, if(id % 3 = 0, 0, nullif(pmod(hash(id), 40), 7)) AS k, nullif(pmod(hash(id, 1), 50), 3) AS o,
        nullif(hash(id, 2) % 5, 0) * 1000 AS i, if(id % 9 = 1, null, hash(id, 3) / 7d) AS f,
        element_at(array(0d, -0d, double('NaN'), 1.5d, null), int(id % 5) + 1) AS z,
        cast(if(id % 5 = 1, null, hash(id, 4) / 1000) AS decimal(15, 2)) AS d, cast(id % 70 / 7 AS decimal(5, 2)) AS e,
        if(id % 4 = 1, null, repeat(string(hash(id)), int(id % 3))) AS s, map(id, array(string(id))) AS m,
        date_add(date'2024-01-20', int(id % 70)) AS day, timestamp_seconds(1710000000 + id % 99 * 3000) AS at
      FROM range(0, 900, 1, 1)""";

    private static App app(String... settings) {
        List<String> all =
                new ArrayList<>(List.of(PLUGIN, "sql.shuffle.partitions=2", "sql.sort.enableRadixSort=false"));
        all.addAll(List.of(settings));
        App app = App.tungsten(all.toArray(String[]::new));
        app.sql.sql(TABLE).repartition(2).localCheckpoint().createOrReplaceTempView("t");
        return app;
    }

    private static String over(String window, List<String> functions) {
        return functions.stream().map(it -> it + " OVER (" + window + ")").collect(Collectors.joining(", "));
    }

    private static Dataset<Row> assertNative(App app, String sql, long rows) {
        Dataset<Row> ours = compare(app, sql).ours();
        assertEquals(sql, List.of(), nodes(ours, "Window"));
        assertEquals(sql, rows * nodes(ours, "TungstenWindow").size(), metric(ours, "TungstenWindow", "nativeRows"));
        return ours;
    }

    @Test
    public void everyFunctionOverEveryKindOfFrameIsNative() {
        List<String> functions = List.of(
                "count(*)",
                "count(s)",
                "sum(i)",
                "try_sum(xxhash)",
                "sum(f)",
                "avg(i)",
                "avg(f)",
                "sum(d)",
                "avg(d)",
                "sum(e)",
                "avg(e)",
                "min(z)",
                "max(d)",
                "max(s)",
                "first(s)",
                "last(m)",
                "first(i, true)",
                "last(f, true)",
                "nth_value(s, 2)",
                "nth_value(d, 3) IGNORE NULLS");
        try (App app = app("sql.session.timeZone=America/Los_Angeles")) {
            for (String frame : List.of(
                    "o, id ROWS UNBOUNDED PRECEDING",
                    "o",
                    "o ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING",
                    "o ROWS BETWEEN 3 PRECEDING AND 1 FOLLOWING",
                    "o ROWS BETWEEN 2 FOLLOWING AND UNBOUNDED FOLLOWING",
                    "o DESC RANGE BETWEEN 5 PRECEDING AND 2 PRECEDING",
                    "z NULLS LAST RANGE BETWEEN CURRENT ROW AND 2 FOLLOWING")) {
                String select = over("PARTITION BY k ORDER BY " + frame, functions);
                assertNative(app, "SELECT *, " + select + " FROM (SELECT *, xxhash64(id) AS xxhash FROM t)", ROWS);
            }
            for (String frame : List.of(
                    "day RANGE 3 PRECEDING",
                    "day DESC RANGE INTERVAL 1 MONTH PRECEDING",
                    "e RANGE 1 PRECEDING",
                    "at RANGE INTERVAL 1 DAY PRECEDING")) {
                assertNative(app, "SELECT id, sum(id) OVER (PARTITION BY z ORDER BY " + frame + ") FROM t", ROWS);
            }
            List<String> streaming =
                    List.of("row_number()", "rank()", "dense_rank()", "lag(s)", "lag(d, 2, 7) IGNORE NULLS");
            List<String> stored = List.of(
                    "percent_rank()",
                    "cume_dist()",
                    "ntile(7)",
                    "lead(m)",
                    "lag(s, 12, 'none')",
                    "lead(i, 2, o)",
                    "lead(s, 2) IGNORE NULLS",
                    "lag(f, 9) IGNORE NULLS",
                    "lag(i, 0) IGNORE NULLS");
            for (List<String> each : List.of(streaming, stored)) {
                assertNative(app, "SELECT *, " + over("PARTITION BY k ORDER BY z DESC", each) + " FROM t", ROWS);
            }
        }
    }

    @Test
    public void topNTakesTheSortsToo() {
        try (App app = app()) {
            for (String function : List.of("row_number()", "rank()", "dense_rank()")) {
                for (String window : List.of("PARTITION BY k ORDER BY o DESC", "PARTITION BY z, s ORDER BY i")) {
                    String ranked = "SELECT *, " + over(window, List.of(function)) + " AS n FROM t";
                    Dataset<Row> ours = compare(app, "SELECT * FROM (" + ranked + ") WHERE n <= 3")
                            .ours();
                    assertEquals(2, nodes(ours, "TungstenTopN").size());
                    assertEquals(List.of(), nodes(ours, "TungstenSort"));
                    assertTrue(metric(ours, "TungstenTopN", "nativeRows") > ROWS);
                }
            }
        }
    }

    @Test
    public void partitionsAndRowsLargerThanThePoolStayNativeAndTasksWithoutMemoryGoThroughSpark() {
        String rows =
                "(SELECT id, id % 2 AS k, id % 7 AS o, repeat(string(id % 10), if(id % 9000 = 3, 5000000, 200)) AS pad"
                        + " FROM range(0, 40000, 1, 1))";
        List<String> functions = List.of("lead(pad)", "rank()", "max(pad)", "avg(id)");
        String select = "SELECT *, " + over("PARTITION BY k ORDER BY o", functions) + " FROM " + rows;
        String first = "SELECT * FROM (SELECT *, rank() OVER (PARTITION BY k ORDER BY pad DESC) n FROM " + rows
                + ") WHERE n < 3";
        for (String pool : List.of("4m", "16k")) {
            try (App app = app("tungsten.memory=" + pool)) {
                boolean isNative = pool.equals("4m");
                Dataset<Row> ours = assertNative(app, "SELECT hash(*) FROM (" + select + ")", isNative ? 40000 : 0);
                assertTrue(!isNative || metric(ours, "TungstenWindow", "spillSize") > 0);
                ours = compare(app, "SELECT hash(*) FROM (" + first + ")").ours();
                assertEquals(isNative, metric(ours, "TungstenTopN", "nativeRows") >= 40000);
                assertEquals(0, App.manager().poolUsed());
            }
        }
    }

    @Test
    public void decimalsOfMoreThanALongAreNative() {
        String rows = "(SELECT *, cast(d * if(id % 2 = 0, 1, 9e13BD) AS decimal(24, 2)) AS wide FROM t)";
        List<String> functions = List.of("sum(wide)", "avg(wide)", "min(wide)", "first(wide)");
        try (App app = app()) {
            String byRange =
                    over("PARTITION BY k ORDER BY wide RANGE BETWEEN 1e19BD PRECEDING AND CURRENT ROW", functions);
            assertNative(app, "SELECT id, " + byRange + " FROM " + rows, ROWS);
        }
    }

    @Test
    public void aLimitOnASortedScanPicksSparksRowsAmongTies() {
        try (App app = app()) {
            String folder = app.folder.resolve("ties").toString();
            String rows =
                    "SELECT id, nullif(pmod(hash(id), 300), 7) AS o, string(id % 11) AS s FROM range(0, 20000, 1, 1)";
            app.sql.sql(rows).write().parquet(folder);
            app.sql.read().parquet(folder).createOrReplaceTempView("ties");
            for (String sql : List.of(
                    "SELECT * FROM ties ORDER BY o DESC LIMIT 100",
                    "SELECT id FROM ties ORDER BY s, o NULLS LAST LIMIT 7 OFFSET 2",
                    "SELECT hash(id) FROM (SELECT * FROM ties WHERE o IS NOT NULL ORDER BY o LIMIT 1) GROUP BY 1")) {
                Dataset<Row> ours = compare(app, sql).ours();
                assertTrue(sql, metric(ours, "TungstenTopN", "nativeRows") > 19000);
                assertTrue(sql, metric(ours, "TungstenTopN", "numOutputRows") < 3000);
            }
        }
    }

    @Test
    public void anErrorIsSparksAndIsRaisedOnlyIfItsRowIsAskedFor() {
        String rows =
                "(SELECT id, id div 10 AS k, if(id < 50, id, 9223372036854775807) AS big FROM range(0, 90, 1, 1))";
        try (App app = app("sql.ansi.enabled=true")) {
            for (String sql : List.of(
                    "SELECT sum(big) OVER (PARTITION BY k ORDER BY id ROWS 2 PRECEDING) FROM " + rows,
                    "SELECT count(*) OVER (PARTITION BY k ORDER BY big RANGE BETWEEN 1 PRECEDING AND 1 FOLLOWING) FROM "
                            + rows,
                    "SELECT max(n + big) OVER (PARTITION BY k) FROM (SELECT *, rank() OVER (PARTITION BY k ORDER BY id) n FROM "
                            + rows + ")")) {
                assertEquals(List.of(), nodes(compare(app, sql + " LIMIT 25").ours(), "Window"));
                Exception failure =
                        assertThrows(Exception.class, () -> app.sql.sql(sql).collectAsList());
                assertTrue(failure.toString(), failure.toString().contains("ARITHMETIC_OVERFLOW"));
            }
        }
    }

    @Test
    public void whatCannotBeMatchedOrIsTurnedOffStaysWithSpark() {
        try (App app = app()) {
            for (String function : List.of("collect_list(i)", "sum(cast(d AS decimal(38, 2)))", "max(array(i))")) {
                assertEquals(
                        1,
                        nodes(
                                        compare(app, "SELECT " + function + " OVER (ORDER BY id) FROM t")
                                                .ours(),
                                        "Window")
                                .size());
            }
            String sql = "SELECT * FROM (SELECT id, rank() OVER (PARTITION BY k ORDER BY o) AS n FROM t) WHERE n = 1";
            Dataset<Row> noWindow = Plans.with(
                    app,
                    "spark.tungsten.sql.window.enabled=false",
                    () -> compare(app, sql).ours());
            assertEquals(List.of(), nodes(noWindow, "TungstenWindow"));
            Dataset<Row> noTop = Plans.with(
                    app,
                    "spark.tungsten.sql.topN.enabled=false",
                    () -> compare(app, sql).ours());
            assertEquals(List.of(), nodes(noTop, "TungstenTopN"));
        }
    }
}
