package dev.tungsten.spark.sql;

import static dev.tungsten.spark.sql.Expressions.TRUE;

import dev.tungsten.spark.sql.DataTypes.Layout;
import dev.tungsten.spark.versions.Scala;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.If;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.expressions.UnscaledValue;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.Average;
import org.apache.spark.sql.catalyst.expressions.aggregate.Complete$;
import org.apache.spark.sql.catalyst.expressions.aggregate.Count;
import org.apache.spark.sql.catalyst.expressions.aggregate.Final$;
import org.apache.spark.sql.catalyst.expressions.aggregate.First;
import org.apache.spark.sql.catalyst.expressions.aggregate.Last;
import org.apache.spark.sql.catalyst.expressions.aggregate.Max;
import org.apache.spark.sql.catalyst.expressions.aggregate.Min;
import org.apache.spark.sql.catalyst.expressions.aggregate.PartialMerge$;
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum;
import org.apache.spark.sql.types.BooleanType$;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.DoubleType;
import org.apache.spark.sql.types.FloatType;
import org.apache.spark.sql.types.LongType;

/** Spark's aggregate functions as native code takes them: which it has, their codes, and the columns they read. */
final class AggregateFunctions {
  /** Native code knows each function by its place here. */
  private static final List<Class<?>> NATIVE =
      Arrays.asList(Count.class, Sum.class, Average.class, Min.class, Max.class, First.class, Last.class);

  /** Spark gives a total of decimals this many more digits than its values have, unless that would be over 38. */
  private static final int SPARE_DIGITS = 10;
  private static final Literal FALSE = new Literal(false, BooleanType$.MODULE$);

  /** What becomes of an integer sum that overflows. Native code knows each by its ordinal. */
  private enum Overflow {
    WRAP,
    NULL,
    FAIL
  }

  private AggregateFunctions() {}

  /** Why native code cannot run this function, if it cannot. */
  static Optional<String> obstacle(AggregateExpression call) {
    AggregateFunction function = call.aggregateFunction();
    if (!NATIVE.contains(function.getClass())) {
      return Optional.of("Tungsten lacks the function " + function.prettyName());
    }
    DataType held = buffer(call).get(0).dataType();
    if (DataTypes.layout(held).compareTo(Layout.LARGE_DECIMAL) > 0) {
      return Optional.of(function.prettyName() + " holds the type " + held.simpleString());
    }
    return merges(call) ? Optional.empty() : obstacleInArguments(call);
  }

  /** We evaluate a function's arguments and its FILTER once for every row, which Spark does not always do. */
  private static Optional<String> obstacleInArguments(AggregateExpression call) {
    AggregateFunction function = call.aggregateFunction();
    // Spark stops evaluating an argument once a group has its first value, or once its total has become null.
    boolean stopsEarly = function instanceof First || isTotal(function) && Expressions.evalMode(function).equals("TRY");
    if (Effects.countsCalls(call)) {
      // Spark's formula for a function may name its argument several times.
      return Optional.of("an argument of " + function.prettyName() + " calls a UDF or is not deterministic");
    } else if (stopsEarly && Effects.mayFail(argumentsOf(function).get(0))) {
      return Optional.of("the argument of " + function.prettyName() + " could fail for a row that Spark skips");
    } else if (call.filter().isDefined() && Effects.mayFail(call.filter().get())) {
      // Spark's generated code splits a FILTER into conditions, and gives those its own order and short circuits.
      return Optional.of("the FILTER of " + function.prettyName() + " could raise an error");
    }
    return Optional.empty();
  }

  /**
   * Whether merging the parts of a group gives what adding its rows one by one gives. A floating total is rounded at each
   * step, and a checked one may overflow in a part although the running total never does.
   */
  static boolean isExactInParts(AggregateExpression call) {
    AggregateFunction function = call.aggregateFunction();
    if (!isTotal(function)) {
      return true;
    }
    DataType total = buffer(call).get(0).dataType();
    Expression value = argumentsOf(function).get(0);
    // Where the total has room for billions of the largest values, no group has enough rows to overflow it.
    if (total instanceof DecimalType) {
      return ((DecimalType) total).precision() - ((DecimalType) value.dataType()).precision() >= SPARE_DIGITS;
    }
    boolean isNarrow =
        value instanceof UnscaledValue
            ? ((DecimalType) ((UnscaledValue) value).child().dataType()).precision() <= Decimal.MAX_INT_DIGITS()
            : DataTypes.layout(value.dataType()).compareTo(Layout.INT) <= 0;
    return total instanceof LongType && (isNarrow || overflow(function, total) == Overflow.WRAP);
  }

  /** Whether the same rows in another order may give another buffer. */
  static boolean dependsOnOrder(AggregateExpression call) {
    AggregateFunction function = call.aggregateFunction();
    // The least or greatest of 0.0 and -0.0 is whichever comes first.
    boolean isFloating = function.dataType() instanceof FloatType || function.dataType() instanceof DoubleType;
    return function instanceof First || function instanceof Last || isFloating || !isExactInParts(call);
  }

  private static boolean isTotal(AggregateFunction function) {
    return function instanceof Sum || function instanceof Average;
  }

  private static List<Expression> argumentsOf(AggregateFunction function) {
    return Scala.list(function, "children");
  }

  /** Whether its input is the buffers of an earlier aggregate. */
  static boolean merges(AggregateExpression call) {
    return call.mode() instanceof PartialMerge$ || call.mode() instanceof Final$;
  }

  /** Whether its output is a result rather than a buffer. */
  static boolean finishes(AggregateExpression call) {
    return call.mode() instanceof Final$ || call.mode() instanceof Complete$;
  }

  static List<Attribute> buffer(AggregateExpression call) {
    return Scala.list(call.aggregateFunction(), "aggBufferAttributes");
  }

  /** Adds the function's number, and then whatever else native code must know of it. */
  static void encode(AggregateExpression call, IntStream.Builder codes) {
    AggregateFunction function = call.aggregateFunction();
    codes.add(NATIVE.indexOf(function.getClass()));
    if (isTotal(function)) {
      DataType total = buffer(call).get(0).dataType();
      codes.add(DataTypes.layout(total).ordinal());
      codes.add(total instanceof DecimalType ? ((DecimalType) total).precision() : 0);
      codes.add(overflow(function, total).ordinal());
    } else if (function instanceof First || function instanceof Last) {
      codes.add(ignoresNulls(function) ? 1 : 0);
    }
  }

  /** A sum of intervals is checked in every mode. */
  private static Overflow overflow(AggregateFunction function, DataType total) {
    String mode = Expressions.evalMode(function);
    if (mode.equals("TRY")) {
      return Overflow.NULL;
    }
    return mode.equals("LEGACY") && total instanceof LongType ? Overflow.WRAP : Overflow.FAIL;
  }

  private static boolean ignoresNulls(AggregateFunction function) {
    return function instanceof First ? ((First) function).ignoreNulls() : ((Last) function).ignoreNulls();
  }

  /** Whether {@link #inputs} are a buffer's fields rather than at most one value. */
  static boolean readsBuffers(AggregateExpression call) {
    AggregateFunction function = call.aggregateFunction();
    boolean keepsNulls = (function instanceof First || function instanceof Last) && !ignoresNulls(function);
    return merges(call) || keepsNulls && call.filter().isDefined();
  }

  /**
   * What Spark must evaluate for each row. A row that the FILTER rejects gives a null, which functions pass over. Where
   * a null counts, the row gives the buffer of a group of one, or of none.
   */
  static List<? extends Expression> inputs(AggregateExpression call) {
    AggregateFunction function = call.aggregateFunction();
    if (merges(call)) {
      return Scala.list(function, "inputAggBufferAttributes");
    }
    List<Expression> arguments = argumentsOf(function);
    Expression value = function instanceof Count ? counted(arguments) : arguments.get(0);
    if (call.filter().isEmpty()) {
      return function instanceof Count && value == TRUE ? Arrays.asList() : Arrays.asList(value);
    }
    Expression filter = call.filter().get();
    Expression filtered = new If(filter, value, new Literal(null, value.dataType()));
    return readsBuffers(call) ? Arrays.asList(filtered, new If(filter, TRUE, FALSE)) : Arrays.asList(filtered);
  }

  /** The buffer of a group that has just one row, bound to a row whose fields from {@code first} on are the inputs. */
  static List<Expression> bufferOfOne(AggregateExpression call, int first) {
    List<Expression> fields = new ArrayList<>();
    inputs(call).forEach(input -> fields.add(Expressions.fieldAt(first + fields.size(), input)));
    if (readsBuffers(call)) {
      return fields;
    }
    Expression ofField = call.aggregateFunction().mapChildren(argument -> fields.isEmpty() ? TRUE : fields.get(0));
    List<Attribute> buffer = Scala.list(ofField, "aggBufferAttributes");
    List<Expression> initial = Scala.list(ofField, "initialValues");
    List<Expression> updates = Scala.list(ofField, "updateExpressions");
    updates.replaceAll(update -> Expressions.replace(update, Attribute.class, field -> initial.get(Expressions.field(field, buffer))));
    return updates;
  }

  /** A short value that is null where any argument is. Like Spark, it evaluates none that cannot be null. */
  private static Expression counted(List<Expression> arguments) {
    List<Expression> nullable = arguments.stream().filter(Expression::nullable).collect(Collectors.toList());
    if (nullable.isEmpty()) {
      return TRUE;
    } else if (nullable.size() == 1 && DataTypes.layout(nullable.get(0).dataType()).compareTo(Layout.DOUBLE) <= 0) {
      return nullable.get(0);
    }
    Expression anyNull = nullable.stream().<Expression>map(IsNull::new).reduce(Or::new).get();
    return new If(anyNull, new Literal(null, BooleanType$.MODULE$), TRUE);
  }
}
