package dev.tungsten.spark;

import static dev.tungsten.spark.Plans.PLUGIN;
import static dev.tungsten.spark.Plans.compare;
import static dev.tungsten.spark.Plans.metric;
import static dev.tungsten.spark.Plans.nodes;
import static org.apache.spark.sql.functions.col;
import static org.junit.Assert.assertEquals;

import java.util.List;
import java.util.stream.IntStream;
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
