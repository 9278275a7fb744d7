package dev.tungsten.spark;

import static dev.tungsten.spark.Plans.PLUGIN;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerStageSubmitted;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.execution.ui.SQLExecutionUIData;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** What a program, the UI and the history server are told of each query. */
public class ReasonsTest {
    private static final String FEW = "sql.shuffle.partitions=2";
    private static final String SORT = "SELECT id FROM range(0, 9, 1, 2) SORT BY -id";
    private static final String INTERVALS =
            "SELECT id % 2 AS k, first(make_interval(0, int(id))) FROM range(0, 9, 1, 2) GROUP BY k SORT BY k";
    private static final String FALLBACK = "HashAggregate [Spark, a fallback: first holds the type interval]";
    private static final String TREE = """
            TungstenSort [Tungsten]
              %1$s
                TungstenExchange [Tungsten]
                  %1$s
                    Project [Spark]
                      Range [Spark]""".formatted(FALLBACK);
    /** Without coalescing, the first plan and the final one have the same nodes. */
    private static final String SAME_SHAPE = "sql.adaptive.coalescePartitions.enabled=false";

    @Rule
    public final TemporaryFolder temp = new TemporaryFolder();

    private static Dataset<Row> run(App app, String sql) {
        Dataset<Row> query = app.sql.sql(sql);
        app.tally(query::collect);
        return query;
    }

    private static SQLExecutionUIData lastInTheUi(App app) {
        return app.sql.sharedState().statusStore().executionsList().last();
    }

    @Test
    public void explainForecastsWithoutRunningOrCountingAndThenGivesTheFinalPlan() {
        try (App app = App.tungsten(PLUGIN, FEW, SAME_SHAPE)) {
            Dataset<Row> query = app.sql.sql(INTERVALS);
            Map<String, Object> before = Tungsten.report(app.sql);
            String forecast = Tungsten.explain(query);
            assertEquals(
                    "Not all of this plan has run, and adaptive execution may still change it.\n" + TREE, forecast);
            assertEquals(before, Tungsten.report(app.sql));

            query.collect();
            assertEquals(TREE, Tungsten.explain(query));
            Map<String, Object> report = Tungsten.report(app.sql);
            assertEquals(Map.of("aggregates: first holds the type interval", 2L), report.get("leftToSpark"));
            assertEquals(
                    List.of(1L, 1L, 2L, 2L),
                    List.of("sorts", "exchanges", "mapTasks", "fallbacks").stream()
                            .map(report::get)
                            .toList());

            app.sql.sql("SET spark.tungsten.enabled=false");
            assertTrue(Tungsten.explain(app.sql.sql(SORT)).startsWith("Tungsten's operators are off.\nSort [Spark]"));
        }
    }

    @Test
    public void explainReachesSubqueriesCachesAndCommandsAndKeepsNamesOnTheirLine() {
        try (App app = App.tungsten(PLUGIN, FEW)) {
            app.sql.sql(INTERVALS).cache().createOrReplaceTempView("cached");
            String subquery = Tungsten.explain(run(app, "SELECT (SELECT max(k) FROM cached)"));
            assertTrue(subquery, subquery.matches("(?s)Project.*Subquery.*\\Q" + FALLBACK + "\\E.*"));

            app.sql.sql("CREATE TABLE t (id long) USING parquet");
            String insert = Tungsten.explain(app.sql.sql("INSERT INTO t " + SORT));
            assertTrue(insert, insert.matches("(?s)CommandResult.*TungstenSort \\[Tungsten].*"));

            String odd = "`a\n\u001b[2J`";
            app.sql.range(9).createOrReplaceTempView(odd);
            app.sql.catalog().cacheTable(odd);
            String named = Tungsten.explain(run(app, "TABLE " + odd));
            assertTrue(named, named.contains("a??[2J"));
            assertTrue(named, named.lines().allMatch(line -> line.endsWith("]")));
        }
    }

    @Test
    public void theReportCountsTheNodesThatRunAndNoFallbackWhereThereIsNothingToTake() {
        try (App app = App.tungsten(PLUGIN, FEW)) {
            app.sql.range(0, 900, 1, 1).write().saveAsTable("fact");
            List<String> needless = List.of(
                    "SELECT sum(id) FROM range(0, 9, 1, 2)",
                    "SELECT collect_list(id) FROM range(0, 9, 1, 2)",
                    "SELECT max(array(id)) FROM range(0, 9, 1, 2)",
                    "SELECT max(array(id)) FROM range(0, 9, 1, 2) GROUP BY id",
                    "SELECT /*+ MERGE(a) */ * FROM range(0, 9, 1, 1) a JOIN range(0, 8, 1, 1) b USING (id)",
                    "SELECT * FROM (SELECT rank() OVER (ORDER BY id) AS n FROM range(0, 9, 1, 1)) WHERE n < 3");
            for (String sql : needless) {
                String tree = Tungsten.explain(run(app, sql));
                assertTrue(tree, tree.contains("[Spark, nothing to take: ") && !tree.contains("fallback"));
            }
            assertEquals(0L, Tungsten.report(app.sql).get("fallbacks"));

            run(app, "SELECT /*+ BROADCAST(b) */ count(*) FROM fact a JOIN range(3) b ON a.id = b.id");
            run(app, "SELECT /*+ MERGE(a) */ count(*) FROM fact a JOIN fact b ON a.id = b.id");
            Map<String, Object> report = Tungsten.report(app.sql);
            assertEquals(
                    "the hashed join has dropped its sorts",
                    List.of(1L, 1L, 0L),
                    List.of("joinFilters", "joins", "sorts").stream()
                            .map(report::get)
                            .toList());
        }
    }

    @Test
    public void whereTungstenIsOffBothStillAnswer() {
        try (App app = App.tungsten(PLUGIN, "tungsten.enabled=false")) {
            assertTrue(Tungsten.explain(app.sql.sql(INTERVALS)).startsWith("Tungsten's operators are off."));
            assertEquals("Tungsten is off", Tungsten.report(app.sql).get("setup"));
            assertEquals(0L, Tungsten.report(app.sql).get("shuffles"));
        }
    }

    @Test
    public void aQuerysDetailsHaveTheReasonsInTheUiAndInTheEventLog() throws IOException {
        String logs = "eventLog.enabled=true eventLog.compress=false eventLog.rolling.enabled=false eventLog.dir="
                + temp.getRoot();
        try (App app = App.tungsten(PLUGIN, FEW, SAME_SHAPE, logs)) {
            for (String adaptive : List.of("true", "false")) {
                app.sql.conf().set("spark.sql.adaptive.enabled", adaptive);
                run(app, INTERVALS);
                String details = lastInTheUi(app).physicalPlanDescription();
                assertTrue(details, details.startsWith("== Physical Plan =="));
                assertTrue(details, details.endsWith("\n== Tungsten ==\n" + TREE + "\n"));
            }
            run(app, SORT);
            assertFalse(lastInTheUi(app).physicalPlanDescription().contains("== Tungsten =="));

            app.sql.conf().set("spark.sql.redaction.string.regex", "the type \\w+");
            String failing = INTERVALS.replace("int(id)", "int(raise_error(string(id)))");
            app.tally(() -> assertThrows(Exception.class, app.sql.sql(failing)::collect));
            String details = lastInTheUi(app).physicalPlanDescription();
            assertTrue(details, details.contains("a fallback: ") && !details.contains("the type interval"));
        }
        List<String> events = Files.readAllLines(temp.getRoot()
                .listFiles((folder, name) -> name.startsWith("local-"))[0]
                .toPath());
        List<String> afterReasons = new ArrayList<>();
        for (int at = 0; at < events.size(); at++) {
            if (events.get(at).contains("== Tungsten ==")) {
                afterReasons.add(events.get(at + 1).replaceAll("\\{\"Event\":\"[\\w.]*\\.(\\w+)\".*", "$1"));
            }
        }
        assertEquals(java.util.Collections.nCopies(3, "SparkListenerSQLExecutionEnd"), afterReasons);
    }

    @Test
    public void stagesHaveTheNamesThatStockSparkGivesThem() {
        try (App app = App.tungsten(PLUGIN, FEW)) {
            app.sql.range(0, 900, 1, 2).write().saveAsTable("fact");
            TreeSet<String> names = new TreeSet<>();
            app.context.sc().addSparkListener(new SparkListener() {
                @Override
                public void onStageSubmitted(SparkListenerStageSubmitted stage) {
                    names.add(stage.stageInfo().name());
                }
            });
            String sql = "SELECT /*+ MERGE(a) */ *, sum(n) OVER (PARTITION BY n ORDER BY k) FROM fact a "
                    + "JOIN (SELECT id % 9 AS k, count(*) AS n FROM fact GROUP BY k) b ON id = k ORDER BY id";
            for (String adaptive : List.of("true", "false")) {
                app.sql.conf().set("spark.sql.adaptive.enabled", adaptive);
                List<List<String>> sides = new ArrayList<>();
                for (String enabled : List.of("false", "true")) {
                    app.sql.conf().set("spark.tungsten.enabled", enabled);
                    app.tally(() -> {});
                    names.clear();
                    assertEquals(
                            enabled.equals("true"),
                            Tungsten.explain(run(app, sql)).contains("TungstenJoin"));
                    sides.add(List.copyOf(names));
                }
                assertEquals(sides.get(0), sides.get(1));
            }
        }
    }
}
