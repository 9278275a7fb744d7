package dev.tungsten.spark.sql;

import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;

/** A row by which generated code passes an object to the reader of its pipeline. Every real row there is an `UnsafeRow`. */
final class Signal {
  private Signal() {}

  static InternalRow from(Object sender) {
    return new GenericInternalRow(new Object[] {sender});
  }

  /** The object whose signal this is, or null if it is none. */
  static <T> T senderOf(InternalRow row, Class<T> type) {
    return row instanceof GenericInternalRow ? type.cast(((GenericInternalRow) row).values()[0]) : null;
  }
}
