package dev.tungsten.spark.sql;

import dev.tungsten.spark.versions.Scala;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.plans.physical.HashPartitioning;

/** Places a row by the Murmur3 hash of its keys. */
final class HashPlacement implements Placement {
  private static final long serialVersionUID = 1;

  private final int partitions;
  private final Keys keys;
  /** Spark's hash, bound to a row of just the keys. */
  private final Expression partitionId;

  HashPlacement(HashPartitioning partitioning, List<Attribute> input) {
    partitions = partitioning.numPartitions();
    keys = new Keys(keysOf(partitioning), input);
    Object fields = Scala.seq(Arrays.asList(Expressions.fields(keysOf(partitioning))));
    partitionId = Scala.construct(HashPartitioning.class, fields, partitions).partitionIdExpression();
  }

  static List<Expression> keysOf(HashPartitioning partitioning) {
    return Scala.list(partitioning, "expressions");
  }

  @Override
  public int partitions() {
    return partitions;
  }

  @Override
  public Keys keys() {
    return keys;
  }

  @Override
  public KeysToPartition inJava() {
    UnsafeProjection projection = Expressions.projection(partitionId);
    return (values, index) -> projection.apply(values).getInt(0);
  }

  @Override
  public long openNative(long writer) {
    return NativeExchange.byHash(writer, keys.codes, partitions);
  }
}
