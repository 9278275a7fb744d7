package dev.tungsten.spark.sql;

import dev.tungsten.spark.versions.Scala;
import java.io.IOException;
import java.util.Collections;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.plans.physical.HashPartitioning;
import scala.collection.Iterator;

/** Places a row by the Murmur3 hash of its keys. */
final class HashPlacement implements Placement {
  private static final long serialVersionUID = 1;

  private final int partitions;
  private final Keys keys;
  private final Expression[] partitionId;

  HashPlacement(HashPartitioning partitioning, List<Attribute> input) {
    partitions = partitioning.numPartitions();
    keys = new Keys(keysOf(partitioning), input);
    partitionId = Expressions.bind(Collections.singletonList(partitioning.partitionIdExpression()), input);
  }

  static List<Expression> keysOf(HashPartitioning partitioning) {
    return Scala.list(partitioning, "expressions");
  }

  @Override
  public int partitions() {
    return partitions;
  }

  @Override
  public RowToPartition inJava() {
    UnsafeProjection projection = Expressions.projection(partitionId);
    return (row, index) -> projection.apply(row).getInt(0);
  }

  @Override
  public long openNative(long writer) {
    return NativeExchange.byHash(writer, keys.codes, partitions);
  }

  @Override
  public void drain(Iterator<InternalRow> rows, RowSink exchange) throws IOException {
    keys.drain(rows, exchange);
  }
}
