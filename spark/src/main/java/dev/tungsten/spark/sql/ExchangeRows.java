package dev.tungsten.spark.sql;

import dev.tungsten.spark.write.NativeWriter;
import dev.tungsten.spark.write.SelfWritingRows;
import java.io.IOException;
import java.util.OptionalLong;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.util.MutablePair;
import scala.Product2;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/** A map task's rows. Our writer takes them in batches. Spark's writer iterates over them, each with its partition. */
final class ExchangeRows extends AbstractIterator<Product2<Object, InternalRow>> implements SelfWritingRows {
  private final Iterator<InternalRow> rows;
  private final Placement placement;
  private final SQLMetric nativeRows;
  private final MutablePair<Object, InternalRow> pair = new MutablePair<>();
  private Placement.RowToPartition partitionOf;
  private long index;

  ExchangeRows(Iterator<InternalRow> rows, Placement placement, SQLMetric nativeRows) {
    this.rows = rows;
    this.placement = placement;
    this.nativeRows = nativeRows;
  }

  @Override
  public long writeTo(NativeWriter writer) throws IOException {
    try (NativeExchange exchange = new NativeExchange(writer, placement)) {
      placement.drain(rows, exchange);
      nativeRows.add(exchange.nativeRows());
      return exchange.rows();
    }
  }

  @Override
  public OptionalLong checksumOfInput() {
    return rows instanceof AggregatedRows ? ((AggregatedRows) rows).checksumOfInput() : OptionalLong.empty();
  }

  @Override
  public boolean hasNext() {
    return rows.hasNext();
  }

  /** The pair and the row are reused. Spark's exchange does the same under a sort shuffle manager, which ours is. */
  @Override
  public Product2<Object, InternalRow> next() {
    if (partitionOf == null) {
      partitionOf = placement.inJava();
    }
    InternalRow row = rows.next();
    return pair.update(partitionOf.apply(row, index++), row);
  }
}
