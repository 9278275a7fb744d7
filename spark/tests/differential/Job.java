package dev.tungsten.spark.differential;

import java.util.HexFormat;
import java.util.List;
import java.util.StringJoiner;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * A small job whose result does not depend on scheduling.
 *
 * @param description what a failure prints, so that the job can be tried by hand
 * @param rows runs the job, and gives its rows as text, sorted unless their order is part of the result
 */
record Job(String description, Function<SparkSession, List<String>> rows) {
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

  /** Shows binary and nested values in full, which {@link Row#toString} does not. */
  private static String show(Object value) {
    StringJoiner parts = new StringJoiner(", ", "[", "]");
    if (value instanceof Row row) {
      IntStream.range(0, row.size()).forEach(field -> parts.add(show(row.get(field))));
    } else if (value instanceof scala.collection.Seq<?> elements) {
      elements.foreach(element -> parts.add(show(element)));
    } else if (value instanceof byte[] bytes) {
      return HexFormat.of().formatHex(bytes);
    } else {
      return value instanceof String text ? '"' + text + '"' : String.valueOf(value);
    }
    return parts.toString();
  }
}
