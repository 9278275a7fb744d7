package dev.tungsten.spark;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;
import org.apache.spark.sql.execution.columnar.InMemoryTableScanExec;

/** Looks into executed plans. */
final class Plans {
    static final String PLUGIN = "plugins=dev.tungsten.spark.TungstenPlugin";
    static final String COMPARE_RETRIES = "sql.shuffle.orderIndependentChecksum.enableFullRetryOnMismatch";

    private Plans() {}

    /** Runs {@code work} with a setting, given as `key=value`, changed in the session. */
    static <T> T with(App app, String setting, Supplier<T> work) {
        app.sql.conf().set(setting.split("=")[0], setting.split("=")[1]);
        try {
            return work.get();
        } finally {
            app.sql.conf().unset(setting.split("=")[0]);
        }
    }

    /** The nodes of this name in a query's final plan. */
    static List<SparkPlan> nodes(Dataset<?> query, String name) {
        List<SparkPlan> found = new ArrayList<>();
        collect(query.queryExecution().executedPlan(), name, found);
        return found;
    }

    private static void collect(SparkPlan plan, String name, List<SparkPlan> found) {
        if (plan.nodeName().equals(name)) {
            found.add(plan);
        }
        if (plan instanceof AdaptiveSparkPlanExec adaptive) {
            collect(adaptive.executedPlan(), name, found);
        } else if (plan instanceof QueryStageExec stage) {
            collect(stage.plan(), name, found);
        } else if (plan instanceof InMemoryTableScanExec cache) {
            collect(cache.relation().cachedPlan(), name, found);
        }
        for (var children = plan.children().iterator(); children.hasNext(); ) {
            collect(children.next(), name, found);
        }
    }

    /** The sum of a metric over the nodes of this name. */
    static long metric(Dataset<?> query, String node, String metric) {
        return nodes(query, node).stream()
                .mapToLong(plan -> plan.longMetric(metric).value())
                .sum();
    }

    /** A query that has run with our operators, and the same query with Spark's. */
    record Pair(Dataset<Row> ours, Dataset<Row> sparks) {}

    /** Asserts that both give the same rows in the same order. */
    static Pair compare(App app, Supplier<Dataset<Row>> query) {
        return compare(app, query, query);
    }

    /** The same, where Spark runs another form of the query. */
    static Pair compare(App app, Supplier<Dataset<Row>> query, Supplier<Dataset<Row>> forSpark) {
        Dataset<Row> ours = query.get();
        List<Row> rows = ours.collectAsList();
        app.sql.conf().set("spark.tungsten.enabled", "false");
        try {
            Dataset<Row> sparks = forSpark.get();
            assertEquals(sparks.collectAsList(), rows);
            assertFalse(sparks.queryExecution().executedPlan().toString().contains("Tungsten"));
            return new Pair(ours, sparks);
        } finally {
            app.sql.conf().unset("spark.tungsten.enabled");
        }
    }

    static Pair compare(App app, String sql) {
        return compare(app, () -> app.sql.sql(sql));
    }
}
