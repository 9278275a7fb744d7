package dev.tungsten.spark.sql;

import java.io.Serializable;
import org.apache.spark.sql.catalyst.InternalRow;
import scala.collection.Iterator;

/**
 * How an exchange assigns rows to partitions. Native code does so for batches, and Spark's own code for large rows and
 * for a task whose writer is Spark's. The two always agree.
 */
interface Placement extends Serializable {
  interface KeysToPartition {
    /** {@code keys} is a row of just the keys, and {@code index} counts the task's rows from 0. */
    int apply(InternalRow keys, long index);
  }

  int partitions();

  Keys keys();

  KeysToPartition inJava();

  /** Opens a native exchange into a writer, and returns its handle. */
  long openNative(long writer);

  /** The running task's rows, in the order in which they are placed. */
  default Iterator<InternalRow> ordered(Iterator<InternalRow> rows) {
    return rows;
  }

  /** Whether a row's partition depends on the order in which the rows came. */
  default boolean isOrderSensitive() {
    return false;
  }
}
