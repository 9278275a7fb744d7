package dev.tungsten.spark.differential;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** A query as it grows by {@link Steps}, with its settings and with how much of its result stock Spark determines. */
final class Query {
    /** What is known of the rows' order in each partition. */
    enum Order {
        /** It follows from the table's order. */
        KEPT,
        /** It comes from a sort that leaves no ties. The optimizer drops such a sort below a join, an exchange or a sort. */
        RESTORED,
        /** It depends on the order of a hash aggregate's groups, or on which attempt read the table. */
        UNKNOWN
    }

    /** What is known of the rows themselves. The last two come of steps that depend on an unknown order. */
    enum Known {
        ROWS,
        /** The values of the column n are known, but not which row has which. */
        ROWS_AND_DRAWS_APART,
        COUNT
    }

    final Facts facts;
    final boolean ansi;
    /** Whether sort keys may be null. Spark's radix sort then reorders ties, so it is off. */
    final boolean hasNullKeys;
    /** Whether a second attempt reads the table in another order, so that no step may depend on an unknown one. */
    final boolean isReordered;

    List<String> columns;
    Order order;
    Known known = Known.ROWS;
    boolean hasStableCalls = true;
    /** A join may give any order to a hash aggregate, or to a shuffle on its way to files. */
    boolean hasJoin;

    int steps;
    /** Whether the last step is sure to read a shuffle with several reducers, if the settings keep them apart. */
    boolean endsInShuffle;

    private final Map<String, String> settings = new TreeMap<>();
    private final List<String> cached = new ArrayList<>();
    private final boolean generatesCode;
    private String sql = "SELECT * FROM t";
    private String input = "t";

    /** If {@code staysSplit}, every shuffle has several reducers. */
    Query(Dice dice, Facts facts, boolean isReordered, boolean staysSplit) {
        this.facts = facts;
        this.isReordered = isReordered;
        columns = facts.columns();
        order = isReordered ? Order.UNKNOWN : Order.KEPT;
        ansi = !dice.oneIn(3);
        hasNullKeys = dice.oneIn(3);
        generatesCode = !dice.oneIn(8);
        set("ansi.enabled", ansi);
        set("sort.enableRadixSort", !hasNullKeys);
        set("codegen.wholeStage", generatesCode);
        set("shuffle.partitions", staysSplit || facts.isHeavy() ? 2 : dice.pick(1, 2, 2, 3));
        // A small first-level map makes a thousand groups as many as 65,536 are by default.
        set("codegen.aggregate.fastHashMap.capacityBit", facts.rows() > 100_000 || dice.oneIn(3) ? 16 : 10);
        // A sample that holds every row gives the same range bounds whatever the RDD's id.
        set("execution.rangeExchange.sampleSizePerPartition", facts.rows() * 8);
        // No choice of the planner's may depend on compressed sizes, so it keeps its joins, and coalesces all or
        // nothing.
        set("adaptive.enabled", dice.oneIn(2));
        set("adaptive.coalescePartitions.enabled", !staysSplit && dice.oneIn(2));
        set("adaptive.coalescePartitions.parallelismFirst", false);
        set("adaptive.advisoryPartitionSizeInBytes", "1g");
        set("autoBroadcastJoinThreshold", -1);
        set("adaptive.convertSortMergeJoinToShuffledHashJoin.enabled", false);
    }

    private void set(String key, Object value) {
        settings.put("spark.sql." + key, value.toString());
    }

    /** Adds a step, in which {@code $} stands for the query so far. */
    void then(String step) {
        sql = step.replace("$", input);
        input = "(\n    " + sql + ")";
        steps++;
        endsInShuffle = false;
    }

    void cache() {
        input = "cached" + cached.size();
        cached.add(sql);
        endsInShuffle = false;
        sql = "SELECT * FROM " + input;
    }

    /** Every column, of which those in {@code changed} get new values. */
    String select(Map<String, String> changed) {
        return columns.stream()
                .map(column -> changed.containsKey(column) ? changed.get(column) + " AS " + column : column)
                .collect(Collectors.joining(", "));
    }

    /** Notes a step below which the optimizer may drop a sort. */
    void mayDropSorts() {
        order = order == Order.KEPT ? Order.KEPT : Order.UNKNOWN;
    }

    /** Notes a step whose order follows from the rows' values alone. */
    void restoresOrder() {
        order = order == Order.KEPT ? Order.KEPT : Order.RESTORED;
    }

    /** Whether stock Spark puts off an expression until a row needs it, as only its generated code does. */
    boolean isLazy() {
        return generatesCode && !columns.contains("c0");
    }

    /** Whether stock Spark determines every row and its place. */
    boolean isExact() {
        return known == Known.ROWS && order != Order.UNKNOWN;
    }

    /** Reduces the result's lines to what stock Spark determines. Each line ends with the column n. */
    List<String> promised(List<String> lines) {
        return switch (known) {
            case ROWS -> isExact() ? lines : lines.stream().sorted().toList();
            case ROWS_AND_DRAWS_APART ->
                lines.stream().flatMap(Query::apart).sorted().toList();
            case COUNT -> List.of(lines.size() + " lines");
        };
    }

    private static Stream<String> apart(String line) {
        int last = line.lastIndexOf(' ') + 1;
        return Stream.of(line.substring(0, last), "n is " + line.substring(last));
    }

    /** Every query sets the same keys, so a session needs no resetting between two. */
    Dataset<Row> open(SparkSession spark) {
        settings.forEach(spark.conf()::set);
        facts.table().create(spark);
        for (int view = 0; view < cached.size(); view++) {
            spark.sql(cached.get(view)).cache().createOrReplaceTempView("cached" + view);
        }
        return spark.sql(sql);
    }

    @Override
    public String toString() {
        StringBuilder text = new StringBuilder(sql);
        for (int view = 0; view < cached.size(); view++) {
            text.append("\n  cached").append(view).append(": ").append(cached.get(view));
        }
        return text + "\n  t: " + facts.table() + "\n  with: " + settings + "\n  known: " + known + ", order " + order;
    }
}
