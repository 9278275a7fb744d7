package dev.tungsten.spark.sql;

import java.io.IOException;
import java.io.Serializable;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Descending$;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NullsLast$;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.types.DataType;
import scala.collection.Iterator;

/**
 * The keys of a sort or an exchange. Native code reads plain columns from the rows themselves. If any key is computed,
 * Spark evaluates them all into a key row, which goes before its row in the batch.
 */
final class Keys implements Serializable {
  private static final long serialVersionUID = 1;

  /** For native code: whether there are key rows, their or the rows' fields, the count of keys, and each key. */
  final int[] codes;

  private final Expression[] bound;
  private final boolean computed;

  /** Each of {@code keys} is an expression, or a {@link SortOrder} around one. */
  Keys(List<? extends Expression> keys, List<Attribute> input) {
    List<Expression> values = keys.stream().map(Keys::value).collect(Collectors.toList());
    bound = Expressions.bind(values, input);
    computed = values.stream().anyMatch(value -> Expressions.field(value, input) < 0);
    IntStream.Builder all = IntStream.builder();
    all.add(computed ? 1 : 0).add(computed ? keys.size() : input.size()).add(keys.size());
    for (int i = 0; i < keys.size(); i++) {
      all.add(computed ? i : Expressions.field(values.get(i), input));
      DataTypes.encode(values.get(i).dataType(), all);
      SortOrder order = keys.get(i) instanceof SortOrder ? (SortOrder) keys.get(i) : null;
      all.add(order != null && order.direction() instanceof Descending$ ? 1 : 0);
      all.add(order != null && order.nullOrdering() instanceof NullsLast$ ? 1 : 0);
    }
    codes = all.build().toArray();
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

  /** The keys of each row, in place of the rows. */
  Iterator<UnsafeRow> of(Iterator<InternalRow> rows) {
    return rows instanceof RowSource ? ((RowSource) rows).evaluate(bound) : Expressions.evaluate(bound, rows);
  }

  /** Makes rows of just the keys. */
  UnsafeProjection projection() {
    return Expressions.projection(bound);
  }

  /** Pushes all rows into a sink that was opened with {@link #codes}. */
  void drain(Iterator<InternalRow> rows, RowSink sink) throws IOException {
    if (!computed) {
      RowSource.drain(rows, sink);
      return;
    }
    UnsafeProjection keyOf = projection();
    RowBatcher batcher = new RowBatcher(sink);
    while (rows.hasNext()) {
      UnsafeRow row = (UnsafeRow) rows.next();
      batcher.add(keyOf.apply(row), row);
    }
    batcher.flush();
  }

  private static Expression value(Expression key) {
    return key instanceof SortOrder ? ((SortOrder) key).child() : key;
  }
}
