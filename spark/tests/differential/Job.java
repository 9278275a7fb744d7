package dev.tungsten.spark.differential;

import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * A small job whose result does not depend on scheduling.
 *
 * @param description what a failure prints, so that the job can be tried by hand
 * @param rows runs the job, and gives its rows as text, sorted unless their order is part of the result
 * @param promised reduces those rows to what must be the same as on stock Spark
 * @param traits how else the job is judged
 */
record Job(
        String description,
        Function<SparkSession, List<String>> rows,
        UnaryOperator<List<String>> promised,
        Set<Trait> traits) {
    enum Trait {
        /** Stock Spark may raise an error of the job's own making, which leaves nothing to compare. */
        MAY_RAISE,
        /** We run the job under a second budget, and must give the very same rows in the same order. */
        REPEATED
    }

    private static final int LONGEST_SHOWN = 200;

    Job(String description, Function<SparkSession, List<String>> rows) {
        this(description, rows, UnaryOperator.identity(), Set.of());
    }

    /** A query whose rows may come in any order. */
    static Job query(String sql) {
        return new Job(sql, spark -> text(spark.sql(sql)).stream().sorted().toList());
    }

    /** A query whose ORDER BY or SORT BY leaves no ties between rows that differ. */
    static Job orderedQuery(String sql) {
        return new Job(sql, spark -> text(spark.sql(sql)));
    }

    static List<String> text(Dataset<Row> rows) {
        return rows.collectAsList().stream().map(Job::show).toList();
    }

    /** Shows binary and nested values in full, which {@link Row#toString} does not. A long string is shown by its hash. */
    static String show(Object value) {
        StringJoiner parts = new StringJoiner(", ", "[", "]");
        if (value instanceof Row row) {
            IntStream.range(0, row.size()).forEach(field -> parts.add(show(row.get(field))));
        } else if (value instanceof scala.collection.Seq<?> elements) {
            elements.foreach(element -> parts.add(show(element)));
        } else if (value instanceof byte[] bytes) {
            return HexFormat.of().formatHex(bytes);
        } else if (value instanceof String text && text.length() > LONGEST_SHOWN) {
            return "\"" + text.substring(0, 20) + "...\" of length " + text.length() + " and hash " + text.hashCode();
        } else {
            return value instanceof String text ? '"' + text + '"' : String.valueOf(value);
        }
        return parts.toString();
    }
}
