package dev.tungsten.spark.sql;

import dev.tungsten.spark.versions.Scala;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.BindReferences$;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.If;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection$;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenContext;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.types.BooleanType$;
import scala.collection.Iterator;

/** Has Spark bind and compile expressions. We evaluate none ourselves. */
final class Expressions {
  static final Literal TRUE = new Literal(true, BooleanType$.MODULE$);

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

  /** The field with this number, in a row where it holds {@code value}. */
  static Expression fieldAt(int field, Expression value) {
    return new BoundReference(field, value.dataType(), value.nullable());
  }

  /** The fields of a row that holds just these values. */
  static Expression[] fields(List<? extends Expression> values) {
    return IntStream.range(0, values.size()).mapToObj(field -> fieldAt(field, values.get(field))).toArray(Expression[]::new);
  }

  static Expression unaliased(Expression expression) {
    return expression instanceof Alias ? ((Alias) expression).child() : expression;
  }

  /**
   * The same value, in a branch that is always taken. A projection evaluates the parts that its columns share before any
   * column, even past a null that would have skipped them. It does not look into branches for such parts.
   */
  static Expression unshared(Expression value) {
    return value instanceof BoundReference ? value : new If(TRUE, value, new Literal(null, value.dataType()));
  }

  /** The length of the Java source that bound expressions have in a whole-stage pipeline, where none of it is split off. */
  static int sourceLength(Expression[] bound, int fields) {
    CodegenContext scratch = new CodegenContext();
    Scala.call(scratch, "currentVars_$eq", Scala.seq(Collections.nCopies(fields, null)));
    return Arrays.stream(bound).mapToInt(expression -> expression.genCode(scratch).code().length()).sum();
  }

  /** What arithmetic, a cast or a sum does with bad input: `LEGACY`, `ANSI` or `TRY`. */
  static String evalMode(Expression expression) {
    // Newer versions of Spark keep the mode inside a context.
    boolean inContext = Arrays.stream(expression.getClass().getMethods()).anyMatch(it -> it.getName().equals("evalContext"));
    return Scala.call(inContext ? Scala.<Object>call(expression, "evalContext") : expression, "evalMode").toString();
  }

  /** Compiles bound expressions. If any is not deterministic, the caller must seed the result with its RDD's partition. */
  static UnsafeProjection projection(Expression... bound) {
    return Scala.call(UnsafeProjection$.MODULE$, "create", Scala.seq(Arrays.asList(bound)));
  }

  /** The values of deterministic, bound expressions for each of the rows. The row that holds them is reused. */
  static Iterator<InternalRow> evaluate(Expression[] bound, Iterator<InternalRow> rows) {
    return rows.map(projection(bound)::apply);
  }

  /** A bound expression, with each field replaced by the column that it comes from. */
  static Expression rebind(Expression bound, BoundReference[] columns) {
    return replace(bound, BoundReference.class, field -> columns[field.ordinal()]);
  }

  /** An expression, with each part of one kind replaced. */
  static <T> Expression replace(Expression expression, Class<T> kind, Function<T, Expression> replacement) {
    return kind.isInstance(expression)
        ? replacement.apply(kind.cast(expression))
        : expression.mapChildren(child -> replace(child, kind, replacement));
  }
}
