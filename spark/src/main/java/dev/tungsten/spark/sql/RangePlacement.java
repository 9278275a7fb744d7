package dev.tungsten.spark.sql;

import dev.tungsten.spark.versions.ExchangeVersions;
import dev.tungsten.spark.versions.Scala;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntPredicate;
import org.apache.spark.RangePartitioner;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.expressions.codegen.LazilyGeneratedOrdering;
import org.apache.spark.sql.catalyst.plans.physical.RangePartitioning;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.util.MutablePair;
import scala.Product2;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/** Places a row in a range of keys. Spark's own partitioner samples the input and chooses the bounds. */
final class RangePlacement implements Placement {
  private static final long serialVersionUID = 1;

  private final Keys keys;
  private final RangePartitioner<InternalRow, Object> ranges;

  /** Runs the job that samples {@code child}, whose rows are {@code childRows}. */
  RangePlacement(RangePartitioning partitioning, SparkPlan child, RDD<InternalRow> childRows) {
    List<SortOrder> order = keysOf(partitioning);
    List<Attribute> input = Expressions.output(child);
    keys = new Keys(order, input);
    // Spark's sample decodes every column of a scan, though it needs only the keys.
    IntPredicate isInKey = field -> order.stream().anyMatch(key -> key.references().contains(input.get(field)));
    RDD<InternalRow> rows = ColumnScan.of(child).map(scan -> scan.narrowedTo(isInKey).execute()).orElse(childRows);
    int samples = SQLConf.get().rangeExchangeSampleSizePerPartition();
    ranges =
        new RangePartitioner<>(
            partitioning.numPartitions(), keyRows(rows, keys), true, samples, orderOfKeyRows(order), Scala.tag(InternalRow.class));
  }

  static List<SortOrder> keysOf(RangePartitioning partitioning) {
    return Scala.list(partitioning, "ordering");
  }

  private static RDD<Product2<InternalRow, Object>> keyRows(RDD<InternalRow> rows, Keys keys) {
    return new OperatorRDD<InternalRow, Product2<InternalRow, Object>>(
        rows, Product2.class, (input, partition) -> new KeyRows(RowSource.of(input.get()).evaluate(keys.bound)));
  }

  private static LazilyGeneratedOrdering orderOfKeyRows(List<SortOrder> order) {
    List<SortOrder> bound = new ArrayList<>();
    for (SortOrder key : order) {
      Expression field = Expressions.fieldAt(bound.size(), key);
      bound.add(Scala.construct(SortOrder.class, field, key.direction(), key.nullOrdering(), Scala.seq(Arrays.asList())));
    }
    return Scala.construct(LazilyGeneratedOrdering.class, Scala.seq(bound));
  }

  /** There are fewer than were asked for if the sample had few distinct keys. */
  @Override
  public int partitions() {
    return ranges.numPartitions();
  }

  @Override
  public Keys keys() {
    return keys;
  }

  @Override
  public KeysToPartition inJava() {
    return (values, index) -> ranges.getPartition(values);
  }

  @Override
  public long openNative(long writer) {
    InternalRow[] bounds = ExchangeVersions.bounds(ranges);
    int bytes = Arrays.stream(bounds).mapToInt(bound -> RowSink.PREFIX + ((UnsafeRow) bound).getSizeInBytes()).sum();
    ByteBuffer batch = ByteBuffer.allocate(bytes);
    for (InternalRow bound : bounds) {
      byte[] row = ((UnsafeRow) bound).getBytes();
      batch.putInt(row.length).put(row);
    }
    return NativeExchange.byRange(writer, keys.codes, batch.array());
  }

  /** Each row's keys, as the first half of a pair. They are copied, because the sample keeps some. */
  private static final class KeyRows extends AbstractIterator<Product2<InternalRow, Object>> {
    private final Iterator<InternalRow> rows;
    private final MutablePair<InternalRow, Object> pair = new MutablePair<>();

    KeyRows(Iterator<InternalRow> rows) {
      this.rows = rows;
    }

    @Override
    public boolean hasNext() {
      return rows.hasNext();
    }

    @Override
    public Product2<InternalRow, Object> next() {
      return pair.update(rows.next().copy(), null);
    }
  }
}
