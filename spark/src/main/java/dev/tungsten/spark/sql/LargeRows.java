package dev.tungsten.spark.sql;

import dev.tungsten.spark.versions.Scala;
import java.io.IOException;
import java.util.Collections;
import org.apache.spark.SparkEnv;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.RecordBinaryComparator;
import org.apache.spark.sql.execution.UnsafeExternalRowSorter;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.util.collection.unsafe.sort.PrefixComparators;
import scala.collection.Iterator;

/**
 * The rows whose keys are too long for a batch, kept for Spark's own aggregate. No other row has such a key, so each
 * group is wholly Spark's or wholly ours. Spark's sorter holds them, in the order of arrival, because it can spill.
 */
final class LargeRows {
  private final StructType schema;
  private UnsafeExternalRowSorter rows;

  LargeRows(StructType schema) {
    this.schema = schema;
  }

  void add(UnsafeRow row) throws IOException {
    if (rows == null) {
      long pageSize = SparkEnv.get().memoryManager().pageSizeBytes();
      rows =
          UnsafeExternalRowSorter.createWithRecordComparator(
              schema, RecordBinaryComparator::new, PrefixComparators.LONG, new Arrival(), pageSize, false);
    }
    rows.insertRow(row);
  }

  Iterator<InternalRow> read() throws IOException {
    return rows == null ? Scala.<InternalRow>seq(Collections.emptyList()).iterator() : rows.sort();
  }

  private static final class Arrival extends UnsafeExternalRowSorter.PrefixComputer {
    private final Prefix number = new Prefix();

    @Override
    public Prefix computePrefix(InternalRow row) {
      number.value++;
      return number;
    }
  }
}
