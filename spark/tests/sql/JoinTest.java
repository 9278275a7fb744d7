package dev.tungsten.spark;

import static dev.tungsten.spark.Plans.PLUGIN;
import static dev.tungsten.spark.Plans.compare;
import static dev.tungsten.spark.Plans.metric;
import static dev.tungsten.spark.Plans.nodes;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.api.java.UDF2;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.util.LongAccumulator;
import org.junit.Test;

/** Joins give Spark's rows natively, and in Spark's order wherever anything relies on that. */
public class JoinTest {
    private static final String NODE = "TungstenJoin";
    private static final List<String> TYPES = List.of("INNER", "LEFT", "RIGHT", "FULL", "LEFT SEMI", "LEFT ANTI");
    private static final String TABLE = """
      SELECT id, if(id %% 9 = 0, 0, nullif(pmod(hash(id, %1$d), 150), 7)) AS k, nullif(pmod(hash(id, 1), 5), 3) AS o,
        element_at(array(0d, -0d, double('NaN'), 1.5d, null), int(id %% 5) + 1) AS z, hash(id) / 7d AS f,
        cast(if(id %% 5 = 1, null, hash(id, 4) / 1000) AS decimal(25, 2)) AS d,
        if(id %% 4 = 1, null, repeat(string(hash(id %% 60)), int(id %% 3))) AS s,
        named_struct('x', nullif(id %% 3, 1), 'y', array(string(id %% 7))) AS nested
      FROM range(0, %1$d, 1, 1)""";

    private static App app(String... settings) {
        List<String> all = new ArrayList<>(List.of(
                PLUGIN, "sql.shuffle.partitions=2 sql.sort.enableRadixSort=false sql.autoBroadcastJoinThreshold=-1"));
        all.addAll(List.of(settings));
        App app = App.tungsten(all.toArray(String[]::new));
        app.sql.sql(TABLE.formatted(300)).repartition(2).localCheckpoint().createOrReplaceTempView("a");
        app.sql.sql(TABLE.formatted(200)).repartition(2).localCheckpoint().createOrReplaceTempView("b");
        return app;
    }

    /** Compares a query with Spark's run, and asserts the strategies of its joins, from the top down. */
    private static Dataset<Row> assertJoins(App app, String sql, String... strategies) {
        return assertStrategies(sql, compare(app, sql).ours(), strategies);
    }

    private static Dataset<Row> assertStrategies(String sql, Dataset<Row> ours, String... strategies) {
        List<String> found = nodes(ours, NODE).stream()
                .map(node ->
                        node.simpleString(99).replaceFirst("(?s).*, (Merge|Hash|HashInOrder|HashRight)\\b.*", "$1"))
                .toList();
        assertEquals(sql, List.of(strategies), found);
        return ours;
    }

    private static String digest(String sql) {
        return "SELECT count(*), sum(hash(*)) FROM (" + sql + ")";
    }

    @Test
    public void everyTypeIsNativeInEveryStrategyWithAndWithoutACondition() {
        try (App app = app("sql.adaptive.enabled=false")) {
            for (String type : TYPES) {
                for (String condition : List.of("", " AND a.o < b.o")) {
                    String join = " * FROM a " + type + " JOIN b ON a.k = b.k" + condition;
                    String inOrder = type.startsWith("LEFT ") && condition.isEmpty() ? "HashRight" : "Merge";
                    assertTrue(metric(assertJoins(app, "SELECT" + join, inOrder), NODE, "nativeRows") > 300);
                    Dataset<Row> hashed = assertJoins(app, digest("SELECT" + join), "Hash");
                    assertTrue(metric(hashed, NODE, "nativeRows") > 300);
                    assertEquals(List.of(), nodes(hashed, "TungstenSort"));
                    if (!type.equals("FULL")) {
                        String hint = "SELECT /*+ SHUFFLE_HASH(%s) */".formatted(type.equals("RIGHT") ? "a" : "b");
                        assertJoins(app, hint + join, "HashInOrder");
                    }
                }
            }
            String exists = "SELECT * FROM a WHERE o = 1 OR EXISTS (SELECT 1 FROM b WHERE a.k = b.k AND a.o <> b.o)";
            assertJoins(app, exists, "Merge");
            assertJoins(app, digest(exists), "Hash");
            assertJoins(app, digest("SELECT /*+ SHUFFLE_HASH(a) */ * FROM a FULL JOIN b USING (k)"), "Hash");
        }
    }

    @Test
    public void keysMayBeNullSafeComputedFloatingNestedOrRepeatedAndOtherColumnsOfAnyType() {
        try (App app = app()) {
            for (String on : List.of(
                    "a.k <=> b.k",
                    "a.k + 1 = b.o AND a.s = b.s",
                    "a.z = b.z AND a.d = b.d",
                    "a.nested = b.nested AND a.k = b.k",
                    "a.k = b.k AND a.k = b.o")) {
                String join = "SELECT * FROM a FULL JOIN b ON " + on;
                assertJoins(app, join, "Merge");
                assertJoins(app, digest(join), "Hash");
            }
            String odd =
                    "(SELECT k, map(id, s) AS m, null AS n, make_interval(0, o, 1) AS i FROM %s DISTRIBUTE BY k) %1$s";
            String join = "SELECT * FROM %s LEFT JOIN %s USING (k)".formatted(odd.formatted("a"), odd.formatted("b"));
            assertJoins(app, join, "Merge");
            // A round robin places each row by all of its bytes.
            assertJoins(app, "SELECT /*+ REPARTITION(3) */ * FROM a LEFT JOIN b USING (k)", "Hash");
        }
    }

    @Test
    public void whateverReliesOnTheOrderGetsIt() {
        String join = "(SELECT a.k, a.id, b.id AS other, a.o, b.f FROM a JOIN b ON a.k = b.k)";
        String far = "(SELECT /*+ REPARTITION(2, o) */ * FROM " + join + ")";
        String counts = "(SELECT other, count(*) AS n FROM " + join + " GROUP BY other)";
        Map<String, String> strategies = Map.ofEntries(
                Map.entry("SELECT o, first(other), collect_list(id) FROM " + join + " GROUP BY o ORDER BY o", "Merge"),
                Map.entry("SELECT o, last(other) FROM " + far + " GROUP BY o ORDER BY o", "Merge"),
                Map.entry("SELECT sum(f) FROM " + far, "Merge"),
                Map.entry("SELECT sum(id * n) FROM (SELECT id, rand(1) AS n FROM " + far + ")", "Merge"),
                Map.entry(digest("SELECT * FROM " + join + " LIMIT 70"), "Merge"),
                Map.entry(digest("SELECT *, sum(id) OVER (PARTITION BY k) FROM " + join), "Merge"),
                Map.entry(digest("SELECT *, row_number() OVER (PARTITION BY o ORDER BY k) FROM " + join), "Merge"),
                Map.entry(digest("SELECT *, rank() OVER (PARTITION BY o ORDER BY k) FROM " + join), "Hash"),
                Map.entry("SELECT first(other) FROM (SELECT /*+ REBALANCE(1) */ * FROM " + join + ")", "Merge"),
                Map.entry("SELECT * FROM " + far + " SORT BY o", "Merge"),
                Map.entry("SELECT id, other FROM " + join + " ORDER BY other, id LIMIT 9", "Hash"),
                Map.entry("SELECT * FROM " + counts + " ORDER BY other", "Hash"),
                Map.entry("SELECT other AS x, n FROM " + counts + " WHERE n > 1 ORDER BY n, x LIMIT 9", "Hash"));
        for (String adaptive : List.of("true", "false")) {
            try (App app = app("sql.adaptive.enabled=" + adaptive)) {
                strategies.forEach((sql, strategy) -> assertJoins(app, sql, strategy));
                String chain = "SELECT * FROM " + join + " j JOIN b ON j.k = b.k";
                assertJoins(app, digest(chain), "Hash", "Hash");
                assertJoins(app, chain, "Merge", "Merge");
                String shared = "(SELECT /*+ REPARTITION(2, o) */ o, other FROM " + join + ")";
                compare(
                        app,
                        "SELECT n, (SELECT first(other + o) FROM %1$s) FROM (SELECT sum(other + o) n FROM %1$s)"
                                .formatted(shared));
                // Spark runs the exchange once, for a parent that needs its order and one that does not.
                String both =
                        "SELECT count(id + other + k + f) FROM %1$s UNION ALL SELECT first(id + other + k + f) FROM %1$s";
                assertEquals(
                        List.of(),
                        nodes(compare(app, both.formatted(far)).ours(), NODE).stream()
                                .filter(node -> !node.simpleString(99).contains("Merge"))
                                .toList());
            }
        }
    }

    @Test
    public void groupsAboveAHashedJoinComeInOneOrderWithAnyMemory() {
        String groups = "SELECT hash(*) AS h, count(*) AS n FROM (SELECT %s ON a.k = b.k) GROUP BY h";
        List<String> queries = new ArrayList<>();
        for (String type : TYPES) {
            queries.add(groups.formatted("* FROM a " + type + " JOIN b"));
            queries.add(groups.formatted("* FROM b " + type + " JOIN a"));
        }
        queries.add(groups.formatted("/*+ SHUFFLE_HASH(a) */ * FROM a FULL JOIN b") + " ORDER BY n");
        // Only groups of one task tie, since Spark takes the tasks' results in the order in which they end.
        queries.add(groups.formatted("* FROM a JOIN b") + " ORDER BY pmod(hash(h), 2), n LIMIT 9");
        Map<String, List<Row>> first = new HashMap<>();
        String spilling = "shuffle.spill.numElementsForceSpillThreshold=50";
        String none = "tungsten.memory=16k";
        for (String memory : List.of("", spilling, none)) {
            try (App app = app(memory, "sql.adaptive.enabled=false")) {
                for (String sql : queries) {
                    Dataset<Row> ours = app.sql.sql(sql);
                    List<Row> rows = ours.collectAsList();
                    assertEquals(sql + " with " + memory, first.computeIfAbsent(sql, it -> rows), rows);
                    assertStrategies(sql, ours, "HashInOrder");
                    assertEquals(sql, memory.equals(spilling), metric(ours, NODE, "spillSize") > 0);
                    assertEquals(sql, memory.equals(none), metric(ours, NODE, "nativeRows") == 0);
                }
            }
        }
    }

    /** Two jobs on one RDD, such as the halves of a random split, may get a shuffle's blocks in two orders. */
    @Test
    public void groupsAboveAMergeJoinComeInOneOrderHoweverItsRowsArriveUnlessAShuffleMixesThem() {
        String join = " FROM range(%s, 2) x JOIN (SELECT id %% 500 AS k, id %% 5 AS c FROM range(0, 1000, 1, 2)) y"
                + " ON x.id = y.k GROUP BY ";
        String groups = "SELECT x.id, count(*) AS n" + join + "y.c, x.id";
        String top = groups + " ORDER BY n LIMIT 9";
        String shuffled = "SELECT x.id %% 97, count(*)" + join + "1";
        String coalesced = "SELECT /*+ COALESCE(1) */ * FROM (" + groups + ")";
        // Adaptive execution leaves so few rows to one task.
        for (boolean isOneTask : new boolean[] {true, false}) {
            try (App app = app("sql.adaptive.enabled=" + isOneTask)) {
                for (String sql : List.of(groups, top, shuffled, "SELECT * FROM (" + coalesced + ") ORDER BY n")) {
                    Dataset<Row> rising = app.sql.sql(sql.formatted("0, 500, 1"));
                    List<Row> rows = rising.collectAsList();
                    boolean isMixed = !isOneTask && (sql.equals(top) || sql.equals(shuffled));
                    assertStrategies(sql, rising, isMixed ? "HashInOrder" : "Merge");
                    if (!isMixed) {
                        assertEquals(
                                sql,
                                rows,
                                app.sql.sql(sql.formatted("499, -1, -1")).collectAsList());
                    }
                }
            }
        }
    }

    @Test
    public void anAggregateThatAMergeJoinLeavesUnreadIsClosed() {
        String rows = "(SELECT bigint(pmod(hash(id), 90000)) AS k, string(id) AS s, decimal(id) * 1e25BD AS d"
                + " FROM range(0, 20000, 1, 2))";
        // Native code runs the first function, and only sorts the rows for the second.
        for (String function : List.of("max(s)", "max(s) || sum(d)")) {
            // A task may have 8 operators open, and this one runs the join for 20 partitions.
            try (App app = app("tungsten.memory=4m sql.shuffle.partitions=20 sql.adaptive.enabled=false")) {
                String sql = "SELECT /*+ COALESCE(1) */ * FROM range(0, 2000, 1, 2) x JOIN (SELECT k, " + function
                        + " FROM " + rows + " GROUP BY k) y ON x.id = y.k";
                app.tally(() -> assertJoins(app, sql, "Merge"));
                assertEquals(Map.of(), Tungsten.report(app.sql).get("leftToSpark"));
            }
        }
    }

    @Test
    public void anExchangeThatASubqueryMayReuseKeepsItsOrderWhenItIsPlannedAgain() {
        // The lower join becomes a broadcast once its right side has run. Spark may reuse the upper of the two
        // shuffles.
        String join = "SELECT /*+ MERGE(b) */ b.* FROM a LEFT JOIN b y ON a.id = y.id + 1 JOIN b ON a.k = b.k";
        String shared =
                "(SELECT /*+ REPARTITION(2, v) */ o + id AS v FROM (SELECT /*+ REPARTITION(2, o) */ * FROM (%s)))"
                        .formatted(join);
        String list = "(SELECT hash(collect_list(v)) FROM " + shared + ")";
        try (App app = app("sql.adaptive.autoBroadcastJoinThreshold=1m")) {
            // Spark does not take two scans of a checkpoint for equal.
            String table = "SELECT id, pmod(hash(id), 50) AS k, id % 5 AS o FROM range";
            app.sql.sql(table + "(0, 300, 1, 2)").createOrReplaceTempView("a");
            app.sql.sql(table + "(0, 200, 1, 2)").createOrReplaceTempView("b");
            String sql = "SELECT v % 3 AS g, sum(v) + " + list + " FROM " + shared + " GROUP BY g ORDER BY g";
            assertEquals(
                    1,
                    nodes(assertJoins(app, sql, "Merge"), "BroadcastHashJoin").size());
            // Two subqueries run at once, and either may be the one whose shuffle is reused.
            compare(app, "SELECT (SELECT sum(v) FROM " + shared + "), " + list);
        }
    }

    @Test
    public void partitionPruningReusesTheBroadcastOfAJoin() {
        String sql = "SELECT /*+ BROADCAST(y) */ count(*) FROM parts x"
                + " JOIN (SELECT a.o FROM a JOIN b ON a.k = b.k WHERE a.o < 2) y ON x.p = y.o";
        try (App app = app()) {
            app.sql
                    .sql("SELECT id, int(id % 4) AS p FROM range(0, 40, 1, 1)")
                    .write()
                    .partitionBy("p")
                    .saveAsTable("parts");
            for (String adaptive : List.of("true", "false")) {
                Plans.Pair pair = Plans.with(app, "spark.sql.adaptive.enabled=" + adaptive, () -> compare(app, sql));
                for (Dataset<Row> query : List.of(pair.ours(), pair.sparks())) {
                    String plan = query.queryExecution().executedPlan().toString();
                    assertTrue(
                            plan,
                            Pattern.compile("ReusedExchange .*BroadcastExchange")
                                    .matcher(plan)
                                    .find());
                    assertEquals(
                            20,
                            metric(query, "ColumnarToRow", "numOutputRows")
                                    + metric(query, "TungstenJoinFilter", "numOutputRows"));
                }
            }
        }
    }

    @Test
    public void aPartitionedWriteAndACacheKeepTheirOrder() {
        try (App app = app()) {
            String join = "SELECT a.o, a.id, b.id AS other FROM a JOIN b ON a.o = b.o AND a.k = b.k";
            String path = app.folder.resolve("written").toString();
            app.sql.sql(join).write().partitionBy("o").parquet(path);
            assertEquals(
                    app.sql.sql(digest(join)).collectAsList(),
                    app.sql
                            .sql(digest("SELECT o, id, other FROM parquet.`" + path + "`"))
                            .collectAsList());
            compare(app, () -> {
                app.sql.catalog().clearCache();
                return app.sql
                        .sql(join)
                        .cache()
                        .groupBy("o")
                        .agg(Map.of("other", "first"))
                        .orderBy("o");
            });
        }
    }

    @Test
    public void sidesHotKeysAndRowsLargerThanThePoolStayNativeAndTasksWithoutMemoryGoThroughSpark() {
        String side = "(SELECT id, if(id %% %d = 0, -1, id) AS k,"
                + " repeat(string(hash(id)), if(id %% 9000 = 3, 500000, 30)) AS pad FROM range(0, %d, 1, 1))";
        String sides = " x.id, y.id, hash(x.pad, y.pad) FROM " + side.formatted(10_000, 30_000) + " x LEFT JOIN "
                + side.formatted(2, 40_000) + " y ON x.k = y.k";
        // A hash join would stay with Spark if no shuffle came between it and an expression that could fail.
        String shuffled = sides.replaceFirst("1, 1\\)", "1, 2)");
        for (String pool : List.of("4m", "16k")) {
            try (App app = app("tungsten.memory=" + pool, "sql.shuffle.partitions=1 sql.adaptive.enabled=false")) {
                for (Dataset<Row> ours : List.of(
                        assertJoins(app, digest("SELECT" + sides + " AND x.pad <> y.pad"), "Hash"),
                        assertJoins(app, "SELECT" + sides, "Merge"),
                        assertJoins(app, "SELECT /*+ SHUFFLE_HASH(y) */" + shuffled, "HashInOrder"))) {
                    assertEquals(pool.equals("4m"), metric(ours, NODE, "nativeRows") > 60_000);
                    assertEquals(pool.equals("4m"), metric(ours, NODE, "spillSize") > 0);
                }
                assertEquals(0, App.manager().poolUsed());
            }
        }
    }

    @Test
    public void aJoinThatAsksOnlyForKeysSortsOnlyItsLeftSideAndKeepsThatOrderInAnyMemory() {
        String left = "(SELECT id, nullif(pmod(hash(id), 400000), 5) AS k FROM range(0, 9000, 1, 1)) x";
        String right = "(SELECT pmod(hash(id, 1), 400000) AS k FROM range(0, 250000, 1, 1)) y";
        String exists = "EXISTS (SELECT 1 FROM " + right + " WHERE x.k = y.k)";
        for (String pool : List.of("4m", "16k")) {
            try (App app = app("tungsten.memory=" + pool, "sql.shuffle.partitions=1 sql.ansi.enabled=false")) {
                for (String filter : List.of(exists, "NOT " + exists, "id = 1 OR " + exists)) {
                    Dataset<Row> ours = assertJoins(app, "SELECT * FROM " + left + " WHERE " + filter, "HashRight");
                    assertEquals(1, nodes(ours, "TungstenSort").size());
                    assertEquals(pool.equals("4m"), metric(ours, NODE, "nativeRows") > 250_000);
                    assertEquals(pool.equals("4m"), metric(ours, NODE, "spillSize") > 0);
                }
            }
        }
        try (App app = app("sql.ansi.enabled=true")) {
            assertJoins(app, "SELECT * FROM a LEFT SEMI JOIN b ON a.k = b.k + 1", "Merge");
        }
    }

    @Test
    public void pairsThatAreTestedAndThenProbeABroadcastStayInSparksCode() {
        String sql = "SELECT /*+ BROADCAST(c) */ a.id FROM a JOIN b ON a.k = b.k%s JOIN range(4) c ON b.o = c.id";
        try (App app = app()) {
            assertEquals(
                    2,
                    nodes(assertJoins(app, digest(sql.formatted(" AND a.o < b.o"))), "TungstenSort")
                            .size());
            assertJoins(app, digest(sql.formatted("")), "Hash");
        }
    }

    @Test
    public void aJoinThatEndsEarlyFreesTheSortsThatItLeavesUnread() {
        String sql =
                "SELECT /*+ COALESCE(1) */ * FROM range(0, 300, 1, 2) x JOIN (SELECT id + 1 AS k FROM range(0, 9000, 1, 2)) y"
                        + " ON x.id = y.k";
        try (App app = app(
                "sql.shuffle.partitions=40 sql.adaptive.enabled=false tungsten.sql.sort.enabled=false buffer.pageSize=64m")) {
            assertJoins(app, sql, "Merge");
        }
    }

    @Test
    public void aJoinThatWeDoNotKnowGetsTheOrder() {
        try (App app = app("sql.join.asofJoin.enabled=true sql.shuffle.partitions=1")) {
            org.junit.Assume.assumeTrue(App.VERSION.compareTo("4.3") > 0);
            String join = "(SELECT a.k FROM a JOIN b ON a.k = b.k) j";
            assertJoins(app, "SELECT sum(j.k) FROM b ASOF JOIN " + join + " MATCH_CONDITION (b.k >= j.k)", "Merge");
        }
    }

    @Test
    public void aSkewedPartitionIsSplit() {
        try (App app = app(
                "sql.shuffle.partitions=9 sql.adaptive.advisoryPartitionSizeInBytes=9k",
                "sql.adaptive.skewJoin.skewedPartitionThresholdInBytes=9k")) {
            String join =
                    "SELECT * FROM (SELECT id, if(id % 9 > 0, 0, id) AS k FROM range(0, 30000, 1, 6)) JOIN b USING (k)";
            Dataset<Row> ours = compare(app, digest(join)).ours();
            assertTrue(metric(ours, NODE + "(skew=true)", "nativeRows") > 30_000);
        }
    }

    @Test
    public void aConditionIsEvaluatedAsOftenAsInSparkAndFailsOnlyIfItsRowIsAskedFor() {
        try (App app = app("sql.ansi.enabled=true sql.shuffle.partitions=1")) {
            LongAccumulator calls = app.context.sc().longAccumulator();
            UDF2<Long, Long, Boolean> counted = (a, b) -> {
                calls.add(1);
                return (a + b) % 3 == 0;
            };
            app.sql.udf().register("counted", counted, DataTypes.BooleanType);
            for (String type : List.of("LEFT", "LEFT SEMI", "LEFT ANTI")) {
                String sql = digest("SELECT * FROM a " + type + " JOIN b ON a.k = b.k AND counted(a.id, b.id)");
                calls.reset();
                app.sql.sql(sql).collectAsList();
                long ours = calls.value();
                assertJoins(app, sql, "Hash");
                assertEquals(type, 3 * ours, (long) calls.value());
            }
            assertJoins(app, "SELECT * FROM a JOIN b ON a.k = b.k AND counted(a.id, b.id) LIMIT 3");
            String guarded = "a.o <> b.o AND 9 / (a.o - b.o) > 2 AND 9 / (a.o - b.o) < 5";
            assertJoins(app, "SELECT * FROM a LEFT JOIN b ON a.k = b.k AND " + guarded, "Merge");
            String failing = "SELECT * FROM %1$s x JOIN %1$s y ON x.id = y.id AND 1 / (x.next + y.next - 82) < 9"
                    .formatted("(SELECT id, max(id + 1) AS next FROM range(90) GROUP BY id)");
            assertJoins(app, failing + " LIMIT 25", "Merge");
            assertJoins(app, failing.replaceFirst("\\*", "/*+ SHUFFLE_HASH(y) */ *") + " LIMIT 25");
            Exception failure =
                    assertThrows(Exception.class, () -> app.sql.sql(failing).collectAsList());
            assertTrue(failure.toString(), failure.toString().contains("DIVIDE_BY_ZERO"));
        }
    }

    @Test
    public void aScalarSubqueryWithASecondRowFailsAsInSpark() {
        try (App app = app()) {
            org.junit.Assume.assumeFalse(App.VERSION.startsWith("3."));
            String sql = "SELECT id, (SELECT /*+ SHUFFLE_HASH(b) */ f FROM b WHERE a.k = b.%s) FROM a";
            assertJoins(app, sql.formatted("id"), "HashInOrder");
            Exception failure = assertThrows(
                    Exception.class, () -> app.sql.sql(sql.formatted("k")).collectAsList());
            assertTrue(failure.toString(), failure.toString().contains("SCALAR_SUBQUERY_TOO_MANY_ROWS"));
        }
    }

    @Test
    public void aJoinThatIsTurnedOffStaysWithSparkAndKeepsItsSorts() {
        try (App app = app("tungsten.sql.join.enabled=false")) {
            assertEquals(
                    2,
                    nodes(assertJoins(app, digest("SELECT * FROM a JOIN b USING (k)")), "TungstenSort")
                            .size());
        }
    }
}
