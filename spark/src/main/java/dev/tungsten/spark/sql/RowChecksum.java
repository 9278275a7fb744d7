package dev.tungsten.spark.sql;

import dev.tungsten.spark.read.RowCursor;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.expressions.XXH64;
import org.apache.spark.unsafe.Platform;

/** A checksum of rows that does not depend on their order. */
final class RowChecksum {
  private long sum;

  void add(UnsafeRow row) {
    sum += XXH64.hashUnsafeBytes(row.getBaseObject(), row.getBaseOffset(), row.getSizeInBytes(), 0);
  }

  void addBatch(byte[] rows, int offset, int length) {
    for (int at = offset; at < offset + length; ) {
      int size = RowCursor.lengthAt(rows, at);
      sum += XXH64.hashUnsafeBytes(rows, (long) Platform.BYTE_ARRAY_OFFSET + at + RowSink.PREFIX, size, 0);
      at += RowSink.PREFIX + size;
    }
  }

  long value() {
    return sum;
  }
}
