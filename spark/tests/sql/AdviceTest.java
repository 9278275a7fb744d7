package dev.tungsten.spark;

import static dev.tungsten.spark.Plans.PLUGIN;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.tungsten.spark.config.OperatorKind;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.apache.spark.SparkThrowable;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.catalyst.analysis.FunctionRegistry;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.ExpressionInfo;
import org.apache.spark.sql.catalyst.expressions.WindowExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.aggregate.HashAggregateExec;
import org.apache.spark.sql.execution.window.WindowExec;
import org.junit.AfterClass;
import org.junit.BeforeClass;
import org.junit.Test;

/** `tungsten advise` goes by a list of what we take. This holds that list against the planner. No query runs. */
public class AdviceTest {
    private static final List<String> ARGUMENTS = List.of("v", "v, id", "", "2", "v, 2", "v, 0.5");
    private static final List<String> QUERIES = List.of(
            "SELECT k, count(*) FROM t GROUP BY k ORDER BY 2",
            "SELECT k, collect_list(v) FROM t GROUP BY k",
            "SELECT k, max(s) FROM t GROUP BY k",
            "SELECT * FROM (SELECT *, rank() OVER (PARTITION BY k ORDER BY v) r FROM t) WHERE r = 1",
            "SELECT * FROM t a JOIN t b ON a.v = b.k",
            "SELECT /*+ SHUFFLE_HASH(a) */ * FROM t a JOIN t b ON a.v = b.k",
            "SELECT /*+ BROADCAST(a) */ * FROM t a JOIN t b ON a.v = b.k",
            "SELECT * FROM t a JOIN t b ON a.v < b.k");

    private static App app;
    private static JsonNode listed;

    @BeforeClass
    public static void start() throws IOException {
        Path list = Path.of(System.getenv("TUNGSTEN_SPARK"), "../src/bin/tungsten/advise/taken.json");
        listed = new ObjectMapper().readTree(list.toFile());
        app = App.tungsten(
                PLUGIN, "sql.adaptive.enabled=false sql.ansi.enabled=false sql.autoBroadcastJoinThreshold=-1");
        app.sql
                .sql("SELECT id, id % 9 k, id % 7 v, string(id) s FROM range(0, 99, 1, 2)")
                .createOrReplaceTempView("t");
        app.sql.sql("CREATE TABLE files (id LONG) USING parquet");
    }

    @AfterClass
    public static void stop() {
        app.close();
    }

    private static List<SparkPlan> nodes(String query) {
        List<SparkPlan> nodes = new ArrayList<>();
        Dataset<?> frame = app.sql.sql(query);
        frame.queryExecution().executedPlan().foreach(node -> {
            nodes.add(node);
            return null;
        });
        return nodes;
    }

    private static boolean isOurs(SparkPlan node) {
        return node.nodeName().startsWith("Tungsten");
    }

    /** The names of a query's nodes under a setting, without those that only frame generated code. */
    private static Set<String> names(String query, String setting) {
        return Plans.with(app, setting, () -> nodes(query)).stream()
                .map(SparkPlan::nodeName)
                .filter(name -> !name.matches("WholeStageCodegen.*|InputAdapter"))
                .collect(Collectors.toCollection(TreeSet::new));
    }

    @Test
    public void theListHasEveryOperatorAndEachNodeThatItTakes() {
        // The operators whose setting brings a node back. A top-N needs our sort too, and several drop a sort.
        Map<String, Set<String>> takers = new TreeMap<>();
        for (String query : QUERIES) {
            Set<String> left = names(query, "spark.tungsten.enabled=true");
            for (OperatorKind operator : OperatorKind.values()) {
                names(query, operator.setting() + "=false").stream()
                        .filter(node -> !left.contains(node) && !node.startsWith("Tungsten"))
                        .forEach(node -> takers.computeIfAbsent(node, it -> new TreeSet<>())
                                .add(operator.key));
            }
        }
        // This node stays, and gets one of ours below it.
        List<SparkPlan> top = nodes("SELECT id FROM files ORDER BY id LIMIT 3");
        assertEquals("TungstenTopN", top.get(1).nodeName());
        takers.put(top.get(0).nodeName(), Set.of(OperatorKind.TOP_N.key));

        Map<String, String> operators = new TreeMap<>();
        listed.get("nodes")
                .fieldNames()
                .forEachRemaining(node ->
                        operators.put(node, listed.get("nodes").get(node).asText()));
        assertEquals(takers.keySet(), operators.keySet());
        operators.forEach((node, operator) -> assertTrue(node, takers.get(node).contains(operator)));
        assertEquals(
                Arrays.stream(OperatorKind.values())
                        .map(operator -> operator.key)
                        .collect(Collectors.toSet()),
                Set.copyOf(operators.values()));
    }

    @Test
    public void theListHasSparksFunctionsThatAHashAggregateRuns() {
        Map<String, Boolean> taken = new TreeMap<>();
        for (SparkPlan node : planWithEachFunction("SELECT %s FROM t GROUP BY k")) {
            if (node instanceof HashAggregateExec aggregate
                    && aggregate.aggregateExpressions().size() == 1) {
                taken.merge(
                        aggregate
                                .aggregateExpressions()
                                .head()
                                .aggregateFunction()
                                .prettyName(),
                        isOurs(node),
                        Boolean::logicalOr);
            }
        }
        if (App.VERSION.equals("3.5.0")) {
            // The list does not go by patch, and these two have an older formula here.
            assertEquals(List.of(false, false), List.of(taken.remove("regr_slope"), taken.remove("regr_intercept")));
        }
        assertListed("hash_aggregate_functions", taken);
    }

    @Test
    public void theListHasSparksFunctionsThatAWindowRuns() {
        Map<String, Boolean> taken = new TreeMap<>();
        for (SparkPlan node : planWithEachFunction("SELECT %s OVER (PARTITION BY k ORDER BY id) FROM t")) {
            if (node instanceof WindowExec window && window.windowExpression().size() == 1) {
                var alias = (Alias) window.windowExpression().head();
                if (alias.child() instanceof WindowExpression call) {
                    var function = call.windowFunction() instanceof AggregateExpression aggregate
                            ? aggregate.aggregateFunction()
                            : call.windowFunction();
                    taken.merge(function.prettyName(), isOurs(node), Boolean::logicalOr);
                }
            }
        }
        assertListed("window_functions", taken);
    }

    /** The list may have more names: those of other versions of Spark, and those that SQL cannot call. */
    private static void assertListed(String list, Map<String, Boolean> taken) {
        Set<String> names = new TreeSet<>();
        listed.get(list).forEach(name -> names.add(name.asText()));
        names.retainAll(taken.keySet());
        taken.values().removeIf(isTaken -> !isTaken);
        assertEquals(taken.keySet(), names);
        assertTrue(names.toString(), names.size() > 15);
    }

    /** The nodes of a query for each of Spark's aggregate and window functions, with the first arguments that fit. */
    private static List<SparkPlan> planWithEachFunction(String query) {
        List<SparkPlan> nodes = new ArrayList<>();
        FunctionRegistry registry = app.sql.sessionState().functionRegistry();
        for (var names = registry.listFunction().iterator(); names.hasNext(); ) {
            var name = names.next();
            ExpressionInfo function = registry.lookupFunction(name).get();
            if (Set.of("agg_funcs", "window_funcs").contains(function.getGroup())) {
                ARGUMENTS.stream()
                        .map(arguments -> query.formatted(name.funcName() + "(" + arguments + ")"))
                        .flatMap(sql -> nodesIfValid(sql).stream())
                        .findFirst()
                        .ifPresent(nodes::addAll);
            }
        }
        return nodes;
    }

    private static Optional<List<SparkPlan>> nodesIfValid(String query) {
        try {
            return Optional.of(nodes(query));
        } catch (Exception e) {
            if (e instanceof SparkThrowable) {
                return Optional.empty();
            }
            throw e;
        }
    }
}
