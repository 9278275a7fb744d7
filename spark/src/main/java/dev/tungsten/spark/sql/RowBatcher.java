package dev.tungsten.spark.sql;

import static dev.tungsten.spark.sql.RowSink.MAX_BATCH;
import static dev.tungsten.spark.sql.RowSink.MAX_ROW;
import static dev.tungsten.spark.sql.RowSink.PREFIX;
import static org.apache.spark.unsafe.Platform.BYTE_ARRAY_OFFSET;

import java.io.IOException;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;

/** Gathers single rows into batches for a sink. */
final class RowBatcher {
  /** Up to this length, moving words costs less than the call to copy them. */
  private static final int SHORT_ROW = 64;

  final RowSink sink;

  private final byte[] batch = new byte[MAX_BATCH];
  private int length;

  RowBatcher(RowSink sink) {
    this.sink = sink;
  }

  static void putLength(byte[] batch, int at, int length) {
    Platform.putInt(batch, (long) BYTE_ARRAY_OFFSET + at, Integer.reverseBytes(length));
  }

  /** Returns false, and does not add the row, if it is large. All earlier rows have then gone to the sink. */
  boolean add(UnsafeRow row) throws IOException {
    boolean fits = makeRoom((long) PREFIX + row.getSizeInBytes());
    if (fits) {
      append(row);
    }
    return fits;
  }

  /** The same for a row after its key row. Neither is added if the two are large together. */
  boolean add(UnsafeRow key, UnsafeRow row) throws IOException {
    boolean fits = makeRoom(2L * PREFIX + key.getSizeInBytes() + row.getSizeInBytes());
    if (fits) {
      append(key);
      append(row);
    }
    return fits;
  }

  void flush() throws IOException {
    if (length > 0) {
      sink.addBatch(batch, 0, length);
      length = 0;
    }
  }

  /** Returns whether so many bytes belong in a batch. If not, all earlier rows have gone to the sink. */
  private boolean makeRoom(long bytes) throws IOException {
    if (bytes > Math.min(MAX_ROW, MAX_BATCH - length)) {
      flush();
    }
    return bytes <= MAX_ROW;
  }

  private void append(UnsafeRow row) {
    int size = row.getSizeInBytes();
    Object base = row.getBaseObject();
    long from = row.getBaseOffset();
    long to = (long) BYTE_ARRAY_OFFSET + length + PREFIX;
    putLength(batch, length, size);
    if (size <= SHORT_ROW && size % Long.BYTES == 0) {
      for (int done = 0; done < size; done += Long.BYTES) {
        Platform.putLong(batch, to + done, Platform.getLong(base, from + done));
      }
    } else {
      Platform.copyMemory(base, from, batch, to, size);
    }
    length += PREFIX + size;
  }
}
