package dev.tungsten.spark.sql;

import dev.tungsten.spark.report.TaskReport;
import dev.tungsten.spark.sql.DataTypes.Layout;
import dev.tungsten.spark.versions.Scala;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.DeclarativeAggregate;
import org.apache.spark.sql.catalyst.expressions.aggregate.First;
import org.apache.spark.sql.catalyst.expressions.aggregate.Last;
import org.apache.spark.sql.execution.aggregate.HashAggregateExec;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DoubleType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StringType;

/**
 * One hash aggregate in three steps: the columns that Spark evaluates for each row, what native code does with them,
 * and the results that Spark evaluates from each group's keys and buffers.
 */
final class Aggregation implements Serializable {
  private static final long serialVersionUID = 1;
  /** With no more fields than this, only a long key makes a row large, and a group's row always fits in a batch. */
  private static final int MAX_FIELDS = 600;

  /** Whether a later aggregate merges the output, so that a group may come out more than once. */
  final boolean isPartial;
  /** The columns of the rows that native code takes, bound to the child's rows. */
  final Expression[] columns;
  /** Whether {@link #columns} are the child's rows as they are. */
  final boolean takesRowsAsTheyAre;
  /** For native code: the columns' layouts, the keys, and the functions with their inputs. */
  final int[] codes;
  /** The number of keys and buffer fields in a group's row. */
  final int groupFields;
  /** The output, bound to a group's row. It is null if that row is the output. */
  final Expression[] results;

  final boolean hasLongKeys;
  final boolean hasFloatingBuffers;
  /** Whether the same rows in another order may give other results. */
  final boolean dependsOnOrder;
  final TaskReport report;

  /** Set on the driver, once the input is known, if no task may run this aggregate natively. */
  boolean isLeftToSpark;
  /** Set likewise if the map task's checksum must be that of this aggregate's input, and not of its output. */
  boolean checksumsInput;
  /** Set likewise if the rows may come in another order when a task runs again. */
  boolean hasUnorderedInput;

  private final boolean hasLargeDecimalBuffers;
  private final AggregateExpression[] calls;

  Aggregation(HashAggregateExec node) {
    List<Expression> keys = keysOf(node);
    List<Attribute> input = Scala.list(node, "inputAttributes");
    calls = callsOf(node).toArray(new AggregateExpression[0]);
    boolean finishes = Stream.of(calls).anyMatch(AggregateFunctions::finishes);
    isPartial = node.requiredChildDistributionExpressions().isEmpty() && !finishes;
    hasLongKeys = keys.stream().anyMatch(key -> layout(key.dataType()) == Layout.BYTES);
    hasLargeDecimalBuffers = buffersOf(node).anyMatch(field -> layout(field.dataType()) == Layout.LARGE_DECIMAL);
    hasFloatingBuffers = buffersOf(node).anyMatch(field -> field.dataType() instanceof DoubleType);
    dependsOnOrder =
        hasFloatingBuffers
            || Stream.of(calls).anyMatch(call -> call.aggregateFunction() instanceof First || call.aggregateFunction() instanceof Last);
    report = Nodes.report(node).tasks;
    groupFields = keys.size() + (int) buffersOf(node).count();

    // Starting from the child's own columns shows whether any other is needed, or any is left over.
    List<Expression> evaluated = new ArrayList<>(input);
    int[] steps = encode(keys, evaluated);
    takesRowsAsTheyAre = evaluated.size() == input.size() && isAllUsed(input, keys);
    if (!takesRowsAsTheyAre) {
      // A key that is named twice gets two columns, so that a group's row is never far larger than its input.
      evaluated = new ArrayList<>(keys);
      steps = encode(keys, evaluated);
    }
    columns = Expressions.bind(evaluated, input);
    IntStream layouts = evaluated.stream().mapToInt(column -> layout(column.dataType()).ordinal());
    codes = IntStream.concat(IntStream.concat(IntStream.of(columns.length), layouts), IntStream.of(steps)).toArray();
    Expression[] bound = finishes || calls.length == 0 ? bindResults(node) : null;
    results = bound == null || isGroupRow(bound) ? null : bound;
  }

  /** Why an aggregate must stay with Spark, if it must. */
  static Optional<String> obstacle(HashAggregateExec node) {
    List<Expression> keys = keysOf(node);
    if (keys.isEmpty()) {
      return Optional.of("it has no keys, and so needs no hash table");
    } else if (keys.size() + buffersOf(node).count() > MAX_FIELDS) {
      return Optional.of("its keys and buffers have more than " + MAX_FIELDS + " fields");
    }
    for (Expression key : keys) {
      if (layout(key.dataType()) == Layout.UNKNOWN) {
        return Optional.of("a key has the type " + key.dataType().simpleString());
      }
    }
    return callsOf(node).stream()
        .map(AggregateFunctions::obstacle)
        .filter(Optional::isPresent)
        .findFirst()
        .map(Optional::get);
  }

  /**
   * Whether a task gives its first rows to Spark's generated code, whose first-level map is best for few groups. A final
   * aggregate has no such map, and Spark would turn each row's large decimals into objects and back. Which rows come
   * first must also be certain if the input is checksummed, since Spark's share of it is known only by its groups.
   */
  boolean startsInSpark() {
    return isPartial && !hasLargeDecimalBuffers && !(checksumsInput && hasUnorderedInput);
  }

  /** Has Spark repeat an addition that overflowed in native code, so that it throws its own error. */
  void addInSpark(int function, long total, long addend) {
    DeclarativeAggregate sum = (DeclarativeAggregate) calls[function].aggregateFunction();
    List<Attribute> both = AggregateFunctions.buffer(calls[function]);
    int fields = both.size();
    both.addAll(Scala.list(sum, "inputAggBufferAttributes"));
    Object[] values = new Object[both.size()];
    boolean isInt = layout(both.get(0).dataType()) == Layout.INT;
    values[0] = isInt ? (Object) (int) total : (Object) total;
    values[fields] = isInt ? (Object) (int) addend : (Object) addend;
    List<Expression> merge = Scala.list(sum, "mergeExpressions");
    Expressions.projection(Expressions.bind(merge.subList(0, 1), both)).apply(new GenericInternalRow(values));
  }

  /** Spark's hash aggregate compares keys as bytes, so native code need not know what is inside a value. */
  private static Layout layout(DataType type) {
    Layout layout = DataTypes.layout(type);
    boolean nested = layout == Layout.STRUCT || layout == Layout.ARRAY || type instanceof MapType;
    return nested || type instanceof StringType ? Layout.BYTES : layout;
  }

  /** The codes of the keys and the functions. Each column that they need is found in {@code evaluated}, or added. */
  private int[] encode(List<Expression> keys, List<Expression> evaluated) {
    IntStream.Builder steps = IntStream.builder().add(keys.size());
    keys.forEach(key -> steps.add(place(Collections.singletonList(key), evaluated)));
    steps.add(calls.length);
    for (AggregateExpression call : calls) {
      AggregateFunctions.encode(call, steps);
      List<? extends Expression> inputs = AggregateFunctions.inputs(call);
      steps.add(inputs.isEmpty() ? 0 : AggregateFunctions.readsBuffers(call) ? 2 : 1).add(place(inputs, evaluated));
    }
    return steps.build().toArray();
  }

  /** Where {@code wanted} stand side by side in {@code evaluated}. They are appended if they do nowhere. */
  private static int place(List<? extends Expression> wanted, List<Expression> evaluated) {
    for (int start = 0; start + wanted.size() <= evaluated.size(); start++) {
      List<Expression> candidates = evaluated.subList(start, start + wanted.size());
      if (IntStream.range(0, wanted.size()).allMatch(i -> wanted.get(i).semanticEquals(candidates.get(i)))) {
        return start;
      }
    }
    evaluated.addAll(wanted);
    return evaluated.size() - wanted.size();
  }

  /** Whether each key has its own column, and each other column is an input. A row's size then follows from its key. */
  private boolean isAllUsed(List<Attribute> input, List<Expression> keys) {
    Stream<Expression> inputs = Stream.of(calls).flatMap(call -> AggregateFunctions.inputs(call).stream());
    return countFields(keys.stream(), input) == keys.size()
        && countFields(Stream.concat(keys.stream(), inputs), input) == input.size();
  }

  private static long countFields(Stream<Expression> columns, List<Attribute> input) {
    return columns.mapToInt(column -> Expressions.field(column, input)).filter(field -> field >= 0).distinct().count();
  }

  /** Each function's result becomes its formula over its own buffer, so that one projection makes the output. */
  private Expression[] bindResults(HashAggregateExec node) {
    List<Attribute> names = new ArrayList<>();
    List<Expression> values = new ArrayList<>();
    for (Expression key : keysOf(node)) {
      values.add(at(names.size(), key));
      names.add(((NamedExpression) key).toAttribute());
    }
    int next = names.size();
    for (AggregateExpression call : calls) {
      List<Attribute> buffer = AggregateFunctions.buffer(call);
      int start = next;
      Expression formula = ((DeclarativeAggregate) call.aggregateFunction()).evaluateExpression();
      values.add(replaceColumns(formula, field -> at(start + Expressions.field(field, buffer), field)));
      next += buffer.size();
    }
    names.addAll(Scala.list(node, "aggregateAttributes"));
    return Scala.<Expression>list(node, "resultExpressions").stream()
        .map(result -> replaceColumns(result, it -> values.get(Expressions.field(it, names))))
        .toArray(Expression[]::new);
  }

  private static Expression at(int field, Expression value) {
    return new BoundReference(field, value.dataType(), value.nullable());
  }

  private static Expression replaceColumns(Expression expression, Function<Attribute, Expression> replacement) {
    if (expression instanceof Attribute) {
      return replacement.apply((Attribute) expression);
    }
    return expression.mapChildren(child -> replaceColumns(child, replacement));
  }

  private boolean isGroupRow(Expression[] bound) {
    return bound.length == groupFields
        && IntStream.range(0, groupFields)
            .allMatch(i -> bound[i] instanceof BoundReference && ((BoundReference) bound[i]).ordinal() == i);
  }

  private static List<Expression> keysOf(HashAggregateExec node) {
    return Scala.list(node, "groupingExpressions");
  }

  private static List<AggregateExpression> callsOf(HashAggregateExec node) {
    return Scala.list(node, "aggregateExpressions");
  }

  private static Stream<Attribute> buffersOf(HashAggregateExec node) {
    return callsOf(node).stream().flatMap(call -> AggregateFunctions.buffer(call).stream());
  }
}
