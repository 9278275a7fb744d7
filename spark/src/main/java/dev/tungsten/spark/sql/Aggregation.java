package dev.tungsten.spark.sql;

import dev.tungsten.spark.report.TaskReport;
import dev.tungsten.spark.sql.DataTypes.Layout;
import dev.tungsten.spark.versions.Scala;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.DeclarativeAggregate;
import org.apache.spark.sql.execution.aggregate.HashAggregateExec;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StringType;

/** One hash aggregate up to its groups: the columns that Spark evaluates for each row, and what is done with them. */
final class Aggregation implements Serializable {
  private static final long serialVersionUID = 1;
  /** With no more fields than this, only a long key makes a row large, and a group's row always fits in a batch. */
  private static final int MAX_FIELDS = 600;

  /** The columns of the rows that are aggregated, bound to the child's rows. */
  final Expression[] columns;
  /** Whether {@link #columns} are the child's rows as they are. */
  final boolean takesRowsAsTheyAre;
  /** For native code: the columns' layouts, the keys, and the functions with their inputs. */
  final int[] codes;
  /** For Spark's aggregate: the keys and buffers of a group that has just one row, bound to that row's columns. */
  final Expression[] groupOfOne;
  final TaskReport report;

  private final AggregateExpression[] calls;

  Aggregation(HashAggregateExec node) {
    List<NamedExpression> named = keysOf(node);
    List<Expression> keys = named.stream().map(Expression.class::cast).collect(Collectors.toList());
    List<Attribute> input = Scala.list(node, "inputAttributes");
    calls = callsOf(node).toArray(new AggregateExpression[0]);
    report = Nodes.report(node).tasks;

    // Starting from the child's own columns shows whether any other is needed, or any is left over.
    List<Expression> evaluated = new ArrayList<>(input);
    keys.forEach(key -> place(Collections.singletonList(key), evaluated));
    Stream.of(calls).forEach(call -> place(AggregateFunctions.inputs(call), evaluated));
    takesRowsAsTheyAre = evaluated.size() == input.size() && isAllUsed(input, keys);
    if (!takesRowsAsTheyAre) {
      // A key that is named twice gets two columns, so that a group's row is never far larger than its input.
      evaluated.clear();
      evaluated.addAll(keys);
    }

    IntStream.Builder steps = IntStream.builder().add(keys.size());
    List<Expression> group = new ArrayList<>();
    for (Expression key : keys) {
      int column = place(Collections.singletonList(key), evaluated);
      steps.add(column);
      group.add(Expressions.fieldAt(column, key));
    }
    steps.add(calls.length);
    for (AggregateExpression call : calls) {
      List<? extends Expression> inputs = AggregateFunctions.inputs(call);
      int first = place(inputs, evaluated);
      AggregateFunctions.encode(call, steps);
      steps.add(inputs.isEmpty() ? 0 : AggregateFunctions.readsBuffers(call) ? 2 : 1).add(first);
      group.addAll(AggregateFunctions.bufferOfOne(call, first));
    }
    groupOfOne = group.toArray(new Expression[0]);
    columns = Expressions.bind(evaluated, input);
    // Spark's aggregate shares parts between its functions' arguments, but evaluates each key by itself.
    for (int key = 0; key < keys.size(); key++) {
      columns[key] = Expressions.unshared(Expressions.unaliased(columns[key]));
    }
    IntStream layouts = evaluated.stream().mapToInt(column -> layout(column.dataType()).ordinal());
    codes = IntStream.concat(IntStream.concat(IntStream.of(columns.length), layouts), steps.build()).toArray();
  }

  /** Why an aggregate must stay with Spark, if it must. */
  static Optional<String> obstacle(HashAggregateExec node) {
    List<NamedExpression> keys = keysOf(node);
    if (keys.isEmpty()) {
      return Optional.of("it has no keys, and so needs no hash table");
    } else if (keys.size() + buffersOf(node).count() > MAX_FIELDS) {
      return Optional.of("its keys and buffers have more than " + MAX_FIELDS + " fields");
    }
    for (NamedExpression named : keys) {
      Expression key = (Expression) named;
      if (layout(key.dataType()) == Layout.UNKNOWN) {
        return Optional.of("a key has the type " + key.dataType().simpleString());
      } else if (Effects.countsCalls(key)) {
        return Optional.of("a key calls a UDF or is not deterministic");
      }
    }
    return callsOf(node).stream()
        .map(AggregateFunctions::obstacle)
        .filter(Optional::isPresent)
        .findFirst()
        .map(Optional::get);
  }

  /** Whether a later aggregate merges this one's output, and gets the same results however a group is cut into parts. */
  static boolean isExactInParts(HashAggregateExec node) {
    return node.requiredChildDistributionExpressions().isEmpty()
        && !AggregateResults.of(node).isPresent()
        && callsOf(node).stream().allMatch(call -> !AggregateFunctions.finishes(call) && AggregateFunctions.isExactInParts(call));
  }

  /** Whether the same rows in another order may give other groups. */
  static boolean dependsOnOrder(HashAggregateExec node) {
    return callsOf(node).stream().anyMatch(AggregateFunctions::dependsOnOrder);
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

  static List<NamedExpression> keysOf(HashAggregateExec node) {
    return Scala.list(node, "groupingExpressions");
  }

  static List<AggregateExpression> callsOf(HashAggregateExec node) {
    return Scala.list(node, "aggregateExpressions");
  }

  private static Stream<Attribute> buffersOf(HashAggregateExec node) {
    return callsOf(node).stream().flatMap(call -> AggregateFunctions.buffer(call).stream());
  }
}
