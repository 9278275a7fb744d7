package dev.tungsten.spark.sql;

import java.io.Serializable;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/**
 * A filter that only drops the rows of a column batch that have a null in certain columns, as the planner puts below a
 * join. Any other condition runs in Spark's generated code, which alone knows its order and its short circuits.
 */
final class NullFilter implements Serializable {
  private static final long serialVersionUID = 1;

  private final int[] columns;

  /** A null {@code condition} keeps every row. Any other must be one that this class {@link #takes}. */
  NullFilter(Expression condition, List<Attribute> input) {
    columns = condition == null ? new int[0] : testedColumns(condition, input).toArray();
  }

  static boolean takes(Expression condition, List<Attribute> input) {
    return testedColumns(condition, input).allMatch(column -> column >= 0);
  }

  /** For each conjunct, the column that it tests for null, or -1 if it does anything else. */
  private static IntStream testedColumns(Expression condition, List<Attribute> input) {
    if (condition instanceof And) {
      return IntStream.concat(testedColumns(((And) condition).left(), input), testedColumns(((And) condition).right(), input));
    }
    return IntStream.of(condition instanceof IsNotNull ? Expressions.field(((IsNotNull) condition).child(), input) : -1);
  }

  /** Puts the numbers of the rows that pass in {@code rows}, which has room for all, and returns their count. */
  int select(ColumnarBatch batch, int[] rows) {
    int count = batch.numRows();
    for (int row = 0; row < count; row++) {
      rows[row] = row;
    }
    for (int column : columns) {
      ColumnVector values = batch.column(column);
      count = ColumnWriter.mayHaveNulls(values) ? keepNotNull(values, rows, count) : count;
    }
    return count;
  }

  private static int keepNotNull(ColumnVector column, int[] rows, int count) {
    int kept = 0;
    for (int i = 0; i < count; i++) {
      rows[kept] = rows[i];
      kept += column.isNullAt(rows[i]) ? 0 : 1;
    }
    return kept;
  }
}
