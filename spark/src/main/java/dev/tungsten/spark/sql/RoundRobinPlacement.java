package dev.tungsten.spark.sql;

import dev.tungsten.spark.report.TaskReport;
import java.io.IOException;
import java.util.Collections;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.RecordBinaryComparator;
import org.apache.spark.sql.execution.UnsafeExternalRowSorter;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.util.collection.unsafe.sort.PrefixComparators;
import org.apache.spark.util.random.XORShiftRandom;
import scala.collection.Iterator;

/** Deals rows out in turn. They are first sorted by content, so that a task which runs again deals them out alike. */
final class RoundRobinPlacement implements Placement, SortedRows.Order {
  private static final long serialVersionUID = 1;

  private final int partitions;
  private final StructType schema;
  private final TaskReport report;
  private final boolean sorts = SQLConf.get().sortBeforeRepartition();

  RoundRobinPlacement(int partitions, StructType schema, TaskReport report) {
    this.partitions = partitions;
    this.schema = schema;
    this.report = report;
  }

  @Override
  public int partitions() {
    return partitions;
  }

  @Override
  public Keys keys() {
    return new Keys(Collections.emptyList(), Collections.emptyList());
  }

  @Override
  public KeysToPartition inJava() {
    int start = start();
    return (none, index) -> Math.floorMod((int) (start + index + 1), partitions);
  }

  @Override
  public long openNative(long writer) {
    return NativeExchange.inTurn(writer, partitions, start());
  }

  private int start() {
    return new XORShiftRandom(TaskContext.getPartitionId()).nextInt(partitions);
  }

  @Override
  public Iterator<InternalRow> ordered(Iterator<InternalRow> rows) {
    return sorts && partitions > 1 ? new SortedRows(rows, schema.length(), this, Long.MAX_VALUE, metrics -> {}) : rows;
  }

  @Override
  public boolean isOrderSensitive() {
    return !sorts && partitions > 1;
  }

  @Override
  public TaskReport report() {
    return report;
  }

  @Override
  public Keys sortKeys() {
    return null;
  }

  @Override
  public UnsafeExternalRowSorter sparksSorter() throws IOException {
    UnsafeExternalRowSorter.PrefixComputer byHash =
        new UnsafeExternalRowSorter.PrefixComputer() {
          private final Prefix prefix = new Prefix();

          @Override
          public Prefix computePrefix(InternalRow row) {
            prefix.value = row.hashCode();
            return prefix;
          }
        };
    long pageSize = SparkEnv.get().memoryManager().pageSizeBytes();
    return UnsafeExternalRowSorter.createWithRecordComparator(
        schema, RecordBinaryComparator::new, PrefixComparators.LONG, byHash, pageSize, false);
  }
}
