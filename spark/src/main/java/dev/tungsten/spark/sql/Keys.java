package dev.tungsten.spark.sql;

import dev.tungsten.spark.versions.Scala;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Descending$;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NullsLast$;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.types.DataType;

/**
 * The keys of a sort or an exchange. Native code reads plain columns from the rows themselves. If any key is computed,
 * Spark evaluates them all into a key row, which goes before its row in the batch.
 */
final class Keys implements Serializable {
  private static final long serialVersionUID = 1;

  /** For native code: whether there are key rows, their or the rows' fields, the count of keys, and each key. */
  final int[] codes;
  /** The keys' values, bound to the rows. */
  final Expression[] bound;
  /** Whether there are key rows. */
  final boolean areComputed;

  /** Each of {@code keys} is an expression, or a {@link SortOrder} around one. */
  Keys(List<? extends Expression> keys, List<Attribute> input) {
    List<Expression> values = keys.stream().map(Keys::value).collect(Collectors.toList());
    bound = Expressions.bind(values, input);
    areComputed = values.stream().anyMatch(value -> Expressions.field(value, input) < 0);
    IntStream.Builder all = IntStream.builder();
    all.add(areComputed ? 1 : 0).add(areComputed ? keys.size() : input.size()).add(keys.size());
    for (int i = 0; i < keys.size(); i++) {
      all.add(areComputed ? i : Expressions.field(values.get(i), input));
      DataTypes.encode(values.get(i).dataType(), all);
      SortOrder order = keys.get(i) instanceof SortOrder ? (SortOrder) keys.get(i) : null;
      all.add(order != null && order.direction() instanceof Descending$ ? 1 : 0);
      all.add(order != null && order.nullOrdering() instanceof NullsLast$ ? 1 : 0);
    }
    codes = all.build().toArray();
  }

  /** The keys of a sort. Spark's sorter evaluates each by itself, where its exchange shares their parts. */
  static Keys ofSort(List<SortOrder> order, List<Attribute> input) {
    Keys keys = new Keys(order, input);
    Arrays.setAll(keys.bound, key -> Expressions.unshared(keys.bound[key]));
    return keys;
  }

  /** Why native code cannot take these keys, if it cannot. */
  static Optional<String> obstacle(List<? extends Expression> keys) {
    for (Expression key : keys) {
      Optional<DataType> unknown = DataTypes.unknownPart(key.dataType());
      if (unknown.isPresent()) {
        return Optional.of("a key holds the type " + unknown.get().simpleString());
      } else if (!key.deterministic()) {
        return Optional.of("a key is not deterministic");
      }
    }
    return Optional.empty();
  }

  /**
   * Why a sort of {@code child} cannot have these keys, if it cannot. We evaluate every key once for every row. Spark's
   * sorter does that with the first key only, and evaluates keys again in each comparison, as far as the rows tie.
   */
  static Optional<String> obstacleToSorting(List<SortOrder> keys, SparkPlan child) {
    if (keys.stream().anyMatch(Effects::countsCalls)) {
      return Optional.of("a key calls a UDF or is not deterministic");
    }
    // An exchange has evaluated its keys for all the rows, so those cannot fail any more.
    Object partitioning = child.outputPartitioning();
    List<Expression> passed = partitioning instanceof Expression ? Scala.list(partitioning, "children") : Collections.emptyList();
    for (SortOrder later : keys.subList(Math.min(1, keys.size()), keys.size())) {
      if (Effects.mayFail(later.child()) && passed.stream().noneMatch(key -> value(key).semanticEquals(later.child()))) {
        return Optional.of("a key that Spark evaluates only for ties could raise an error");
      }
    }
    return obstacle(keys);
  }

  private static Expression value(Expression key) {
    return key instanceof SortOrder ? ((SortOrder) key).child() : key;
  }
}
