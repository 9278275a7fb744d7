package dev.tungsten.spark.sql;

import dev.tungsten.spark.write.NativeWriter;
import dev.tungsten.spark.write.SelfWritingRows;
import java.io.IOException;
import java.util.OptionalLong;
import java.util.function.LongSupplier;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.util.MutablePair;
import scala.Product2;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/** A map task's rows. Our writer takes them in batches. Spark's writer iterates over them, each with its partition. */
final class ExchangeRows extends AbstractIterator<Product2<Object, InternalRow>> implements SelfWritingRows {
  private final KeyedRows rows;
  private final Placement placement;
  private final SQLMetric nativeRows;
  private final MutablePair<Object, InternalRow> pair = new MutablePair<>();
  /** It is null unless the rows are groups whose input is checksummed. */
  private LongSupplier inputChecksum;
  /** Spark's way to a partition, which is compiled when a row first needs it. */
  private Placement.KeysToPartition inJava;
  private long index;

  ExchangeRows(Iterator<InternalRow> rows, Placement placement, Splitting splitting, SQLMetric nativeRows) {
    this.rows = new KeyedRows(placement.ordered(rows), placement.keys());
    this.placement = placement;
    this.nativeRows = nativeRows;
    if (splitting != Splitting.FORBIDDEN) {
      AggregatedRows groups = (AggregatedRows) rows;
      groups.allowSplitting();
      inputChecksum = splitting == Splitting.ALLOWED ? null : groups.checksumInput();
    }
  }

  @Override
  public long writeTo(NativeWriter writer) throws IOException {
    try (NativeExchange exchange = new NativeExchange(writer, placement)) {
      for (UnsafeRow large = rows.drainTo(exchange); large != null; large = rows.drainTo(exchange)) {
        exchange.addLarge(partitionOf(large, exchange.rows()), large);
      }
      nativeRows.add(exchange.nativeRows());
      return exchange.rows();
    }
  }

  @Override
  public OptionalLong checksumOfInput() {
    return inputChecksum == null ? OptionalLong.empty() : OptionalLong.of(inputChecksum.getAsLong());
  }

  @Override
  public boolean hasNext() {
    return rows.hasNext();
  }

  /** The pair and the row are reused. Spark's exchange does the same under a sort shuffle manager, which ours is. */
  @Override
  public Product2<Object, InternalRow> next() {
    UnsafeRow row = rows.next();
    return pair.update(partitionOf(row, index++), row);
  }

  private int partitionOf(UnsafeRow last, long place) {
    if (inJava == null) {
      inJava = placement.inJava();
    }
    return inJava.apply(rows.keysOf(last), place);
  }
}
