package dev.tungsten.spark.sql;

import dev.tungsten.spark.versions.Scala;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.BindReferences$;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection$;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.SparkPlan;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;
import scala.runtime.AbstractFunction1;

/** Has Spark bind and compile expressions. We evaluate none ourselves. */
final class Expressions {
  private Expressions() {}

  static List<Attribute> output(SparkPlan plan) {
    return Scala.list(plan, "output");
  }

  /** The field of {@code input} that an expression names, or -1 if it is anything but a plain column. */
  static int field(Expression expression, List<Attribute> input) {
    for (int field = 0; expression instanceof AttributeReference && field < input.size(); field++) {
      if (input.get(field).exprId().equals(((AttributeReference) expression).exprId())) {
        return field;
      }
    }
    return -1;
  }

  /** The expressions, with each column replaced by its place in {@code input}. */
  static Expression[] bind(List<? extends Expression> expressions, List<Attribute> input) {
    Object attributes =
        Scala.call(org.apache.spark.sql.catalyst.expressions.package$.MODULE$, "AttributeSeq", Scala.seq(input));
    return expressions.stream()
        .map(it -> Scala.<Expression>call(BindReferences$.MODULE$, "bindReference", it, attributes, false))
        .toArray(Expression[]::new);
  }

  /** Compiles bound expressions for the running task. */
  static UnsafeProjection projection(Expression... bound) {
    UnsafeProjection projection = Scala.call(UnsafeProjection$.MODULE$, "create", Scala.seq(Arrays.asList(bound)));
    projection.initialize(TaskContext.getPartitionId());
    return projection;
  }

  /** The values of bound expressions for each of the rows. The row that holds them is reused. */
  static Iterator<UnsafeRow> evaluate(Expression[] bound, Iterator<InternalRow> rows) {
    UnsafeProjection values = projection(bound);
    return new AbstractIterator<UnsafeRow>() {
      @Override
      public boolean hasNext() {
        return rows.hasNext();
      }

      @Override
      public UnsafeRow next() {
        return values.apply(rows.next());
      }
    };
  }

  /** A bound expression, with each field replaced by the column that it comes from. */
  static Expression rebind(Expression bound, BoundReference[] columns) {
    if (bound instanceof BoundReference) {
      return columns[((BoundReference) bound).ordinal()];
    }
    return bound.mapChildren(
        new AbstractFunction1<Expression, Expression>() {
          @Override
          public Expression apply(Expression child) {
            return rebind(child, columns);
          }
        });
  }
}
