package dev.tungsten.spark.differential;

import dev.tungsten.spark.differential.Query.Known;
import dev.tungsten.spark.differential.Query.Order;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The grammar of whole queries. Each step wraps the query so far, and notes what is still known of its result. */
final class Steps {
    /** Many raise an error for some row unless their parts are evaluated in order, and only as far as needed. */
    private static final String[] CONDITIONS = {
        "b <> 0 AND a / b > 1 AND a / b < 700",
        "b <> 0 AND a / b BETWEEN 1 AND 500",
        "b = 0 OR a div b > 30",
        "s RLIKE '^[0-9]+' AND int(s) >= 2 AND int(s) < 800",
        "try_cast(s AS int) > 0 AND cast(s AS int) < 800",
        "CASE WHEN b <> 0 THEN a END IS NOT NULL AND a / b > 1",
        "b <> 0 AND not_zero(b) > 1 AND not_zero(b) < 1000",
        "k % 3 <> 1 AND counted(a) > 5 AND counted(a) < 900",
        "counted(id) % 4 <> 2",
        "f IS NOT NULL AND id % 3 <> 2",
        "length(body) > 6 OR k < 20"
    };

    /** Each is a whole number, so that its sums are exact in any order. */
    private static final String[] VALUES = {
        "if(b = 0, -1, a div b)",
        "CASE WHEN s <> 'n/a' THEN int(s) END",
        "if(b <> 0 AND a % b > 0, a % b, 7)",
        "coalesce(nullif(b, 0), counted(a))",
        "if(b = 0, 0, not_zero(b))",
        "counted(a) + counted(a)",
        "counted(id)",
        "length(body)"
    };

    private static final String[] DRAWS = {
        "monotonically_increasing_id()", "monotonically_increasing_id()", "rand(7)", "randn(11)", "spark_partition_id()"
    };

    private final Dice dice;
    private final Query query;

    Steps(Dice dice, Query query) {
        this.dice = dice;
        this.query = query;
    }

    /** Adds a step that one of our operators runs. */
    void addOperator() {
        List<Runnable> steps = new ArrayList<>(List.of(this::sort, this::sort, this::exchange));
        if (query.known == Known.ROWS) {
            steps.addAll(List.of(
                    this::aggregate, this::aggregate, this::aggregate, this::distinct, this::window, this::join));
            steps.addAll(List.of(this::window, this::window, this::join));
            if (query.order != Order.UNKNOWN) {
                steps.add(this::keepFirst);
            }
        }
        dice.pick(steps).run();
    }

    /** Adds a step that stands before, between or after our operators. */
    void addNeighbour() {
        List<Runnable> steps = new ArrayList<>(List.of(this::coalesce, this::union, query::cache));
        boolean mayDependOnOrder = !query.isReordered || query.order != Order.UNKNOWN;
        if (mayDependOnOrder) {
            steps.addAll(List.of(this::limit, this::limit));
        }
        if (query.known == Known.ROWS) {
            steps.addAll(List.of(this::filter, this::filter, this::compute));
            if (mayDependOnOrder) {
                steps.addAll(List.of(this::draw, this::draw, this::draw));
            }
        }
        dice.pick(steps).run();
    }

    /** Adds a step that holds all of the column body, which is most of a heavy table. */
    void addHolder() {
        dice.<Runnable>pick(List.of(
                        this::sort,
                        this::window,
                        this::distinct,
                        () -> joinMany("MERGE"),
                        () -> aggregate("k, body"),
                        () -> aggregate("k, body")))
                .run();
    }

    void filter() {
        boolean samples = query.order != Order.UNKNOWN && dice.oneIn(8);
        query.then("SELECT * FROM $ WHERE " + (samples ? "rand(3) < 0.7" : dice.pick(CONDITIONS)));
    }

    private void compute() {
        query.then("SELECT " + query.select(Map.of("r", plus("r", dice.pick(VALUES)))) + " FROM $");
    }

    private static String plus(String total, String value) {
        return "%s + coalesce(double(%s), 0.5d)".formatted(total, value);
    }

    /** A union or a coalesce above the draw gives its task another index than its RDD's partition has. */
    private void draw() {
        boolean isOrdered = query.order != Order.UNKNOWN;
        query.then(
                "SELECT " + query.select(Map.of("n", (isOrdered ? "n + " : "0d + ") + dice.pick(DRAWS))) + " FROM $");
        if (!isOrdered) {
            query.known = Known.ROWS_AND_DRAWS_APART;
        }
        if (dice.oneIn(2)) {
            dice.<Runnable>pick(List.of(this::coalesce, this::union)).run();
        }
    }

    private void coalesce() {
        query.then("SELECT /*+ COALESCE(%d) */ * FROM $".formatted(dice.pick(1, 1, 2)));
    }

    /** The other side is the table, or the query itself, whose exchanges Spark then reuses. */
    private void union() {
        boolean withItself = query.steps < 4 && dice.oneIn(3);
        String ours = "SELECT " + query.select(Map.of("id", "id * 2")) + " FROM $";
        String other = "SELECT " + query.select(Map.of("id", "id * 2 + 1"))
                + (withItself ? " FROM $" : " FROM t WHERE id < 50");
        query.then(dice.oneIn(3) ? ours + " UNION ALL " + other : other + " UNION ALL " + ours);
        if (query.isReordered) {
            query.order = Order.UNKNOWN;
        }
    }

    private void limit() {
        int rows = dice.pick(1, 5, 100, 2000);
        query.then(
                "SELECT * FROM $ " + dice.pick("LIMIT " + rows, "OFFSET 5", "OFFSET 5", "LIMIT " + rows + " OFFSET 3"));
        if (!query.isExact()) {
            query.known = Known.COUNT;
            query.hasStableCalls = false;
        }
    }

    private String key() {
        return query.hasNullKeys && dice.oneIn(2)
                ? dice.pick("a", "f", "nullif(b, 2)")
                : dice.pick("k", "k", "b", "body", "s", "id % 4", "b, body");
    }

    private void sort() {
        String keys = key() + dice.pick("", " DESC", " NULLS LAST");
        String clause = dice.pick("ORDER BY", "SORT BY");
        boolean leavesTies = query.order == Order.KEPT ? !dice.oneIn(4) : dice.oneIn(4);
        if (leavesTies) {
            query.mayDropSorts();
        } else {
            // Spark's sorter never reaches a key that follows a unique one. Its range exchange evaluates them all.
            boolean hasIdleKey = clause.equals("SORT BY") && dice.oneIn(2);
            keys += ", id" + (hasIdleKey ? dice.pick(", 1 / b", ", int(s)", ", not_zero(b)") : "");
            query.restoresOrder();
        }
        query.then("SELECT * FROM $ %s %s".formatted(clause, keys));
    }

    void exchange() {
        int partitions = dice.pick(2, 2, 3, 5);
        // A round robin places a row by all of its bytes.
        if (query.known != Known.ROWS_AND_DRAWS_APART && dice.oneIn(3)) {
            query.then("SELECT /*+ REPARTITION(%d) */ * FROM $".formatted(partitions));
            query.restoresOrder();
        } else {
            String hint = dice.pick("REPARTITION", "REPARTITION", "REPARTITION_BY_RANGE");
            query.then(
                    "SELECT /*+ %s(%d, %s) */ * FROM $".formatted(hint, partitions, dice.pick("k", "k", "id", "body")));
            query.mayDropSorts();
        }
    }

    private void window() {
        boolean leavesTies = query.order == Order.KEPT && dice.oneIn(2);
        String key = dice.oneIn(5) ? "id" : key();
        String order = key + dice.pick("", "", " DESC", " NULLS LAST") + (leavesTies || key.equals("id") ? "" : ", id");
        String window = "PARTITION BY %s ORDER BY %s".formatted(dice.pick("k", "k", "b", "b", "body"), order);
        if (dice.oneIn(4)) {
            String ranked = "SELECT *, %s() OVER (%s) AS place FROM $"
                    .formatted(dice.pick("row_number", "rank", "dense_rank"), window);
            query.then("SELECT %s FROM (%s) WHERE place <= %d"
                    .formatted(query.select(Map.of()), ranked, dice.pick(1, 2, 30)));
        } else {
            boolean isByNumber = !order.contains(",") && !List.of("body", "s").contains(key);
            String value = dice.oneIn(6)
                    ? "max(%s) OVER (%s)".formatted(dice.pick(VALUES), window)
                    : Windows.draw(dice, window, isByNumber, !query.facts.isHeavy());
            query.then("SELECT " + query.select(Map.of("r", plus("r", value))) + " FROM $");
        }
        query.restoresOrder();
    }

    /** Windows that share their partitioning and not their order, so that one stage holds a sort for each. */
    void stackWindows(int depth) {
        query.then("SELECT id, k, r, n FROM $");
        query.columns = List.of("id", "k", "r", "n");
        for (int level = 0; level < depth; level++) {
            query.then("SELECT id, k, row_number() OVER (PARTITION BY k ORDER BY xxhash64(id, r, %d)) AS r, n FROM $"
                    .formatted(level));
        }
        query.restoresOrder();
    }

    private void join() {
        String strategy = dice.pick("MERGE", "MERGE", "MERGE", "BROADCAST", "SHUFFLE_HASH");
        if (strategy.equals("BROADCAST") || dice.oneIn(3)) {
            join(strategy, dice.pick("INNER", "INNER", "LEFT", "LEFT SEMI", "LEFT ANTI"));
        } else {
            joinMany(strategy);
        }
    }

    /**
     * Joins a side that has null keys, repeated keys and a hot one, and may be wider than a small pool. An id is made
     * unique again from both sides, and a row with no left side is dropped after it has been joined.
     */
    private void joinMany(String strategy) {
        String type = dice.pick("INNER", "INNER", "LEFT", "LEFT", "RIGHT", "FULL", "LEFT SEMI", "LEFT ANTI");
        int rows = dice.pick(40, 300, 6000);
        String other = ("(SELECT id AS e, CASE WHEN id %% 11 = 0 THEN NULL WHEN id < 9 THEN 1 ELSE id div 2 END AS d,"
                        + " repeat(string(hash(id)), %d) AS pad FROM range(0, %d, 1, 2)) other")
                .formatted(dice.pick(1, 60), rows);
        String on = dice.pick("k = d", "k = d", "a <=> d", "k + 1 = d AND b = e % 3")
                + dice.pick("", "", " AND id % 3 <> e % 3", " AND b <> 0 AND e / b > 1 AND e / b < 900");
        Map<String, String> changed = Map.of("id", "shiftright(xxhash64(id, e), 16)", "r", plus("r", "length(pad)"));
        String select = query.select(type.startsWith("LEFT ") ? Map.of() : changed);
        // The optimizer cannot tell that this test rejects nulls, so the join stays an outer one.
        query.then("SELECT /*+ %s(other) */ %s FROM $ %s JOIN %s ON %s WHERE coalesce(id, -1) <> -1"
                .formatted(strategy, select, type, other, on));
        query.mayDropSorts();
        query.hasJoin = true;
        if (strategy.equals("SHUFFLE_HASH") && (type.equals("RIGHT") || type.equals("FULL"))) {
            query.order = Order.UNKNOWN;
        }
    }

    /** The other side has no multiple of five, so an inner join drops every row whose b is zero. */
    private void join(String strategy, String type) {
        String select = query.select(type.startsWith("LEFT ") ? Map.of() : Map.of("r", plus("r", "d")));
        String other =
                "(SELECT id + id div 4 + 1 AS d FROM range(0, %d, 1, 1)) other".formatted(dice.pick(3, 30, 2000));
        query.then("SELECT /*+ %s(other) */ %s FROM $ %s JOIN %s ON k = d".formatted(strategy, select, type, other));
        query.hasJoin = true;
        query.mayDropSorts();
    }

    private void distinct() {
        query.then("SELECT DISTINCT * FROM $");
        query.endsInShuffle = query.steps == 1 && query.facts.partitions() > 1;
        query.order = Order.UNKNOWN;
    }

    /** What dropDuplicates does. With strings among the values, Spark aggregates by sorting. */
    private void keepFirst() {
        if (query.order == Order.KEPT && dice.oneIn(2)) {
            sort();
        }
        query.columns =
                query.columns.stream().filter(column -> !column.startsWith("c")).toList();
        String function = dice.pick("first", "first", "last");
        Map<String, String> values = new HashMap<>();
        query.columns.forEach(column -> values.put(column, function + "(" + column + ")"));
        values.remove("k");
        query.then("SELECT " + query.select(values) + " FROM $ GROUP BY k");
        query.order = Order.UNKNOWN;
    }

    private void aggregate() {
        aggregate(dice.pick("k", "k", "k", "k, body", "body", "k, s"));
    }

    private void aggregate(String keys) {
        boolean isFirst = query.steps == 0;
        // After an exchange by its key, the partial and the final aggregate run in one task.
        if (query.order == Order.KEPT && dice.oneIn(query.facts.isHeavy() ? 2 : 5)) {
            query.then("SELECT /*+ REPARTITION(2, k) */ * FROM $");
        }
        boolean isLazy = query.isLazy();
        query.columns =
                query.columns.stream().filter(column -> !column.startsWith("c")).toList();
        // A DISTINCT function first groups by its argument too, and the others then merge those groups in an unknown
        // order.
        boolean hasDistinct = dice.oneIn(8);
        Map<String, String> values = functions(hasDistinct ? Order.UNKNOWN : query.order, isFirst);
        values.keySet().removeAll(List.of(keys.split(", ")));
        String total = plus("max(r)", hasDistinct ? "count(DISTINCT a)" : function());
        String having = dice.oneIn(5) ? dice.pick(" HAVING count(*) > 1", " HAVING counted(count(*)) < 90") : "";
        String ratio = dice.pick("sum(a) / sum(b)", "sum(a) div sum(b)", "not_zero(sum(b))", "counted(sum(a))");
        int guard = dice.between(0, 7);
        if (guard == 0) {
            total = plus(
                    total, "if(sum(b) > 0 AND %1$s > 20, 1, 0) + if(sum(b) > 0 AND %1$s < 15, 2, 0)".formatted(ratio));
        } else if (guard <= 3 && isLazy) {
            total = plus(total, ratio);
            having = guard == 3 ? "" : " HAVING b > 0";
        }
        values.put("r", total);
        query.then("SELECT %s FROM $ GROUP BY %s%s".formatted(query.select(values), keys, having));
        query.endsInShuffle = isFirst && query.facts.partitions() > 1;
        query.order = Order.UNKNOWN;
        if (guard == 3 && isLazy) {
            join("BROADCAST", "INNER");
        }
    }

    /** A function for each column but r. They depend on the order of a group's rows only as far as that is known. */
    private Map<String, String> functions(Order order, boolean isFirst) {
        Map<String, String> values =
                new HashMap<>(Map.of("id", "min(id)", "k", "min(k)", "b", "sum(b)", "n", "max(n)"));
        boolean isOrdered = order != Order.UNKNOWN;
        values.put(
                "a",
                isOrdered && dice.oneIn(3)
                        ? dice.pick("first(a)", "last(a, true)", "first(counted(a))")
                        : "sum(a) % 1000");
        values.put("f", isOrdered ? dice.pick("sum(f)", "sum(f)", "avg(f)", "sum(float(f))", "last(f)") : "max(f)");
        // The optimizer takes a sum of integers to need no order, and drops a sort below it.
        String sum = isFirst || !query.ansi ? dice.pick("sum(big)", "sum(big)", "try_sum(big)") : "try_sum(big)";
        values.put("big", order == Order.KEPT ? "coalesce(" + sum + ", 1)" : "max(big)");
        values.put("s", dice.oneIn(10) ? "max(s)" : "if(min(id) % 7 = 3, 'n/a', string(min(id) % 900))");
        values.put("body", "string(count(*))");
        return values;
    }

    private String function() {
        String name = dice.pick("sum", "max", "avg", "count");
        return switch (dice.between(0, 4)) {
            case 0 -> "%s(%s) FILTER (WHERE %s)".formatted(name, dice.pick(VALUES), dice.pick(CONDITIONS));
            case 1 -> name + dice.pick("(a div b) FILTER (WHERE b <> 0)", "(int(s)) FILTER (WHERE s <> 'n/a')");
            case 2 -> name + "(cast(a AS decimal(25, 2)))";
            default -> "%s(%s)".formatted(name, dice.pick(VALUES));
        };
    }
}
