package dev.tungsten.spark.sql;

import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BinaryArithmetic;
import org.apache.spark.sql.catalyst.expressions.BinaryComparison;
import org.apache.spark.sql.catalyst.expressions.CaseWhen;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.Cast$;
import org.apache.spark.sql.catalyst.expressions.Coalesce;
import org.apache.spark.sql.catalyst.expressions.CreateNamedStruct;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GetStructField;
import org.apache.spark.sql.catalyst.expressions.HashExpression;
import org.apache.spark.sql.catalyst.expressions.If;
import org.apache.spark.sql.catalyst.expressions.In;
import org.apache.spark.sql.catalyst.expressions.InSet;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.KnownFloatingPointNormalized;
import org.apache.spark.sql.catalyst.expressions.Length;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Lower;
import org.apache.spark.sql.catalyst.expressions.Not;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.expressions.StringPredicate;
import org.apache.spark.sql.catalyst.expressions.Substring;
import org.apache.spark.sql.catalyst.expressions.Upper;
import org.apache.spark.sql.catalyst.expressions.UserDefinedExpression;
import org.apache.spark.sql.catalyst.optimizer.NormalizeNaNAndZero;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StringType;

/**
 * What a user could notice if an expression were evaluated for other rows than Spark evaluates it for, or another
 * number of times. Where we cannot follow Spark in that, we take only expressions that leave nothing to notice.
 */
final class Effects {
  /** Expressions that raise no error of their own, whatever their input and the settings. */
  private static final List<Class<?>> NEVER_FAILING =
      Arrays.asList(
          Attribute.class, Literal.class, Alias.class, GetStructField.class, CreateNamedStruct.class,
          KnownFloatingPointNormalized.class, NormalizeNaNAndZero.class,
          IsNull.class, IsNotNull.class, Coalesce.class, If.class, CaseWhen.class,
          And.class, Or.class, Not.class, BinaryComparison.class, In.class, InSet.class,
          Length.class, Lower.class, Upper.class, Substring.class, StringPredicate.class, HashExpression.class);

  private Effects() {}

  /** Whether each evaluation shows: it draws from a seed or a counter, or calls a UDF, which may do anything. */
  static boolean countsCalls(Expression expression) {
    return !expression.deterministic() || expression.exists(part -> part instanceof UserDefinedExpression);
  }

  /** Whether an expression could raise an error for some row. One that is not known to be safe could. */
  static boolean mayFail(Expression expression) {
    return expression.exists(part -> !isSafeByItself(part));
  }

  private static boolean isSafeByItself(Expression part) {
    if (part instanceof Cast) {
      DataType from = ((Cast) part).child().dataType();
      boolean isPlain = isNumberOrString(from) && isNumberOrString(part.dataType());
      return isPlain && (Cast$.MODULE$.canUpCast(from, part.dataType()) || isLenient(part));
    } else if (part instanceof BinaryArithmetic) {
      // Arithmetic on intervals is checked in every mode.
      return part.dataType() instanceof NumericType && isLenient(part);
    }
    return NEVER_FAILING.stream().anyMatch(kind -> kind.isInstance(part));
  }

  private static boolean isNumberOrString(DataType type) {
    return type instanceof NumericType || type instanceof StringType;
  }

  private static boolean isLenient(Expression part) {
    return Expressions.evalMode(part).equals("LEGACY");
  }
}
