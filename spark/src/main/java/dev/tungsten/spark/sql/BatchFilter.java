package dev.tungsten.spark.sql;

import dev.tungsten.spark.versions.Scala;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BasePredicate;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.PlanExpression;
import org.apache.spark.sql.catalyst.expressions.Predicate$;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/**
 * A filter that picks rows of a column batch. It tests columns for nulls itself, and Spark evaluates the rest.
 *
 * <p>Spark's generated filter also tests for nulls first, and keeps the order of the other conditions. So no
 * condition sees a row here that it would not see there, and none can raise an error that Spark would not.
 */
final class BatchFilter implements Serializable {
  private static final long serialVersionUID = 1;

  private final int[] notNull;
  /** It is null if there is nothing else to test. */
  private final Expression rest;

  /** A null {@code condition} keeps every row. */
  BatchFilter(Expression condition, List<Attribute> input) {
    IntStream.Builder columns = IntStream.builder();
    List<Expression> others = new ArrayList<>();
    for (Expression part : conjuncts(condition, new ArrayList<>())) {
      int column = part instanceof IsNotNull ? Expressions.field(((IsNotNull) part).child(), input) : -1;
      if (column >= 0) {
        columns.add(column);
      } else {
        others.add(part);
      }
    }
    notNull = columns.build().toArray();
    // Spark tests computed values for null last.
    others.sort(Comparator.comparing(part -> part instanceof IsNotNull));
    rest = others.stream().reduce(And::new).map(all -> Expressions.bind(Collections.singletonList(all), input)[0]).orElse(null);
  }

  /** A subquery has its value only once the filter's own node has run. */
  static boolean takes(Expression condition) {
    return condition.deterministic()
        && !(condition instanceof PlanExpression)
        && Scala.<Expression>list(condition, "children").stream().allMatch(BatchFilter::takes);
  }

  private static List<Expression> conjuncts(Expression condition, List<Expression> parts) {
    if (condition instanceof And) {
      conjuncts(((And) condition).left(), parts);
      conjuncts(((And) condition).right(), parts);
    } else if (condition != null) {
      parts.add(condition);
    }
    return parts;
  }

  /** The filter, compiled for the running task. */
  Selector open() {
    return new Selector();
  }

  final class Selector {
    private final BasePredicate predicate = rest == null ? null : Predicate$.MODULE$.create(rest);

    private Selector() {
      if (predicate != null) {
        predicate.initialize(TaskContext.getPartitionId());
      }
    }

    /** Puts the numbers of the rows that pass in {@code rows}, which has room for all, and returns their count. */
    int select(ColumnarBatch batch, int[] rows) {
      int count = batch.numRows();
      for (int row = 0; row < count; row++) {
        rows[row] = row;
      }
      for (int column : notNull) {
        ColumnVector values = batch.column(column);
        count = ColumnWriter.mayHaveNulls(values) ? keepNotNull(values, rows, count) : count;
      }
      return predicate == null ? count : keepPassing(batch, rows, count);
    }

    private int keepNotNull(ColumnVector column, int[] rows, int count) {
      int kept = 0;
      for (int i = 0; i < count; i++) {
        rows[kept] = rows[i];
        kept += column.isNullAt(rows[i]) ? 0 : 1;
      }
      return kept;
    }

    private int keepPassing(ColumnarBatch batch, int[] rows, int count) {
      int kept = 0;
      for (int i = 0; i < count; i++) {
        rows[kept] = rows[i];
        kept += predicate.eval(batch.getRow(rows[i])) ? 1 : 0;
      }
      return kept;
    }
  }
}
