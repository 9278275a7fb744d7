package dev.tungsten.spark.sql;

import java.io.IOException;
import java.io.Serializable;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import scala.collection.Iterator;

/**
 * How an exchange assigns rows to partitions. Native code does so for batches, and Spark's own code for large rows and
 * for a task whose writer is Spark's. The two always agree.
 */
interface Placement extends Serializable {
  interface RowToPartition {
    /** {@code index} counts the task's rows from 0. */
    int apply(InternalRow row, long index);
  }

  int partitions();

  RowToPartition inJava();

  /** Opens a native exchange into a writer, and returns its handle. */
  long openNative(long writer);

  /** Pushes rows into that exchange, in the form that it was opened for. */
  void drain(Iterator<InternalRow> rows, RowSink exchange) throws IOException;

  /** A task's rows, in the order in which they are placed. */
  default Iterator<InternalRow> ordered(Iterator<InternalRow> rows, TaskContext context) {
    return rows;
  }

  /** Whether a row's partition depends on the order in which the rows came. */
  default boolean isOrderSensitive() {
    return false;
  }
}
