package dev.tungsten.spark.differential;

import static org.junit.Assert.assertTrue;

import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.functions;

/** Jobs that sort or partition a {@link Table} by random keys. Their results show every row's place, except in ties. */
final class KeyJobs {
    private KeyJobs() {}

    static Job drawSort(Dice dice) {
        Table table = Table.draw(dice);
        List<String> keys = keys(dice, table);
        String order = keys.stream()
                .map(key -> key + dice.pick(" ASC", " DESC") + dice.pick("", " NULLS FIRST", " NULLS LAST"))
                .collect(Collectors.joining(", "));
        String rows = rows(dice);
        String first = keys.get(0);
        return switch (dice.between(0, 4)) {
            case 0, 1 -> sorting(table, "SELECT * FROM %s ORDER BY %s, id".formatted(rows, order), true);
            // A rank is the same however ties fall.
            case 2 ->
                sorting(
                        table,
                        "SELECT *, rank() OVER (PARTITION BY id %% 3 ORDER BY %s) FROM %s".formatted(order, rows),
                        false);
            case 3 ->
                sorting(
                        table,
                        "SELECT *, count(*) OVER (PARTITION BY %s) FROM %s".formatted(String.join(", ", keys), rows),
                        false);
            default ->
                sorting(
                        table,
                        ("SELECT /*+ MERGE(a) */ a.id, b.id AS other FROM (SELECT id, %s AS k FROM %s) a"
                                        + " FULL JOIN (SELECT id, %s AS k FROM t WHERE id < 9) b ON a.k = b.k")
                                .formatted(first, rows, first),
                        false);
        };
    }

    static Job drawPartitioning(Dice dice) {
        Table table = Table.draw(dice);
        List<String> keys = dice.oneIn(3) ? List.of() : keys(dice, table);
        int partitions = dice.pick(2, 7, 64);
        String sql = "SELECT * FROM " + rows(dice);
        Column[] columns = keys.stream().map(functions::expr).toArray(Column[]::new);
        Function<SparkSession, Dataset<Row>> query =
                spark -> spark.sql(sql).repartition(partitions, columns).selectExpr("*", "spark_partition_id()");
        return job(table, sql + " into " + partitions + " partitions by " + keys, query, false, "TungstenExchange");
    }

    private static List<String> keys(Dice dice, Table table) {
        return IntStream.range(0, dice.between(1, 3))
                .mapToObj(key -> "c" + dice.between(0, table.columns() - 1))
                .map(column -> dice.oneIn(6)
                        ? dice.pick("if(id % 4 = 0, null, #)", "array(#)").replace("#", column)
                        : column)
                .toList();
    }

    private static String rows(Dice dice) {
        return dice.pick("t", "t", "(SELECT * FROM t WHERE c0 IS NOT NULL)", "(SELECT * FROM t WHERE id % 3 != 1)");
    }

    private static Job sorting(Table table, String sql, boolean ordered) {
        return job(table, sql, spark -> spark.sql(sql), ordered, "TungstenSort");
    }

    /** With the plug-in on, the final plan must hold {@code node}. */
    private static Job job(
            Table table, String description, Function<SparkSession, Dataset<Row>> query, boolean ordered, String node) {
        return new Job(description + "\n  over: " + table, spark -> {
            table.create(spark);
            Dataset<Row> result = query.apply(spark);
            List<String> rows = Job.text(result);
            String plan = result.queryExecution().executedPlan().toString();
            boolean pluggedIn = spark.sparkContext().conf().contains("spark.plugins");
            // Adaptive execution drops the plan of an empty input, and from 4.3 on may join by hashing.
            assertTrue(plan, !pluggedIn || rows.isEmpty() || plan.contains("ShuffledHashJoin") || plan.contains(node));
            return ordered ? rows : rows.stream().sorted().toList();
        });
    }
}
