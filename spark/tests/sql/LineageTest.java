package dev.tungsten.spark;

import static dev.tungsten.spark.Plans.PLUGIN;
import static dev.tungsten.spark.Plans.compare;
import static dev.tungsten.spark.Plans.metric;
import static dev.tungsten.spark.Plans.nodes;
import static org.apache.spark.sql.functions.col;
import static org.junit.Assert.assertEquals;

import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.Test;

/** Our iterators and RDDs stand wherever Spark's can: partly read, or far down a deep plan. */
public class LineageTest {
    private static final String SETTINGS = PLUGIN + " sql.shuffle.partitions=2 sql.adaptive.enabled=false";

    /** Under Scala 2.12, an OFFSET drops rows from our iterator and passes that very iterator on. */
    @Test
    public void aSourceThatIsPartlyReadGivesTheRest() {
        try (App app = App.tungsten(SETTINGS)) {
            // With so many columns, no generated code stands between the nodes.
            String[] columns = IntStream.range(0, 110)
                    .mapToObj(n -> "id * " + (n + 1) + " % 1009 AS c" + n)
                    .toArray(String[]::new);
            Dataset<Row> wide = app.sql.range(0, 1000, 1, 1).selectExpr(columns);
            for (Dataset<Row> source :
                    List.of(wide.sortWithinPartitions("c7"), wide.distinct(), wide.repartition(1, col("c3")))) {
                Dataset<Row> exchanged = compare(app, () -> source.offset(5).repartition(3, col("c1")))
                        .ours();
                assertEquals(
                        995,
                        nodes(exchanged, "TungstenExchange")
                                .get(0)
                                .longMetric("nativeRows")
                                .value());
                Dataset<Row> sorted = compare(app, () -> source.offset(5).sortWithinPartitions("c1"))
                        .ours();
                assertEquals(
                        995,
                        nodes(sorted, "TungstenSort")
                                .get(0)
                                .longMetric("nativeRows")
                                .value());
            }
        }
    }

    /** A join that ends frees its inputs through the plan's nodes, which both iterators of such a task share. */
    @Test
    public void aTaskMayReadOneRddTwice() {
        String rows = "(SELECT id AS k, string(id) AS s, decimal(id) * 1e25BD AS d FROM range(0, 400, 1, 2))";
        String lists = "(SELECT k, collect_list(s) AS v FROM " + rows + " GROUP BY k) y USING (k)";
        String folded = "(SELECT k, max(s) || sum(d) AS v FROM " + rows + " GROUP BY k) y USING (k)";
        // One partition of this side has only a null key, so the join there never starts its other side.
        String few = "(SELECT nullif(k, 0) AS k FROM " + rows + " WHERE k = 0 OR pmod(hash(k), 2) != 0 AND k < 40) x";
        try (App app = App.tungsten(SETTINGS, "sql.autoBroadcastJoinThreshold=-1")) {
            for (String sql : List.of(
                    "SELECT k, v FROM " + few + " LEFT JOIN " + lists,
                    "SELECT k, v FROM " + few + " LEFT JOIN " + folded)) {
                for (String join : List.of("true", "false")) {
                    app.sql.conf().set("spark.tungsten.sql.join.enabled", join);
                    JavaRDD<String> once = app.sql.sql(sql).javaRDD().map(row -> row.mkString(" "));
                    List<String> expected = once.collect();
                    assertEquals(
                            sql,
                            expected,
                            once.zipPartitions(once, (first, second) -> {
                                        first.forEachRemaining(row -> {});
                                        return second;
                                    })
                                    .collect());
                    assertEquals(
                            sql,
                            Set.copyOf(expected),
                            Set.copyOf(once.cartesian(once).keys().collect()));
                }
            }
        }
    }

    @Test
    public void aJoinThatEndsLeavesTheInputsOfALaterOneOpen() {
        // The hash keeps the lower join out of the upper one's native pipeline.
        String lower = "(SELECT id, hash(id) FROM range(0, 20000, 1, 2) JOIN range(0, 20000, 1, 3) USING (id))";
        try (App app = App.tungsten(SETTINGS, "sql.autoBroadcastJoinThreshold=-1")) {
            Dataset<Row> joined = app.sql.sql(
                    "SELECT /*+ SHUFFLE_HASH(x) */ * FROM range(0, 20000, 1, 2) x JOIN " + lower + " USING (id)");
            JavaRDD<Long> ids = joined.queryExecution().toRdd().toJavaRDD().map(row -> row.getLong(0));
            JavaRDD<Long> ofSecond = ids.zipPartitions(ids, (first, second) -> {
                second.hasNext();
                first.forEachRemaining(id -> {});
                return second;
            });
            assertEquals(20000, ofSecond.count());
            assertEquals(2, nodes(joined, "TungstenJoin").size());
        }
    }

    /** The thread that deserializes a task has the JVM's default stack, which is what Spark's own plans get too. */
    @Test
    public void aStageMayHaveManyOperators() {
        try (App app = App.tungsten(SETTINGS)) {
            Dataset<Row> rows = windows(app, 60);
            assertEquals(200, rows.collectAsList().size());
            assertEquals(60, nodes(rows, "TungstenSort").size());
            assertEquals(60 * 200, metric(rows, "TungstenSort", "nativeRows"));
        }
    }

    @Test
    public void operatorsBeyondATasksLimitRunSparksCodeUntilOthersClose() {
        // Each of the two slots has 1 MiB, and so four operators: the upper two windows and their sorts.
        try (App app = App.tungsten(SETTINGS, "tungsten.memory=2m")) {
            Dataset<Row> rows = compare(
                            app, () -> windows(app, 3).union(windows(app, 3)).coalesce(1))
                    .ours();
            assertEquals(6, nodes(rows, "TungstenWindow").size());
            assertEquals(4 * 200, metric(rows, "TungstenWindow", "nativeRows"));
            assertEquals(4 * 200, metric(rows, "TungstenSort", "nativeRows"));
        }
    }

    private static Dataset<Row> windows(App app, int count) {
        Dataset<Row> rows = app.sql.range(0, 200, 1, 1).selectExpr("id % 10 AS k", "id AS v");
        for (int depth = 0; depth < count; depth++) {
            rows = rows.selectExpr("k", "row_number() OVER (PARTITION BY k ORDER BY xxhash64(v, " + depth + ")) AS v");
        }
        return rows;
    }
}
