package dev.tungsten.spark.sql;

import dev.tungsten.spark.write.NativeWriter;
import java.io.IOException;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;

/** Partitions batches of rows in native code, straight into a map task's writer. */
final class NativeExchange implements RowSink, AutoCloseable {
  /** The number by which native code finds this exchange. */
  final long handle;

  private final NativeWriter writer;
  private long nativeRows;
  private long largeRows;

  NativeExchange(NativeWriter writer, Placement placement) {
    this.writer = writer;
    handle = placement.openNative(writer.handle());
  }

  @Override
  public void addBatch(byte[] rows, int offset, int length) throws IOException {
    countNative(writer.task().call(() -> write(handle, rows, offset, length)));
  }

  /** Writes a row that is too large for a batch, in its turn. */
  void addLarge(int partition, UnsafeRow row) throws IOException {
    writer.batch.addPrefixed(partition, row.getBaseObject(), row.getBaseOffset(), row.getSizeInBytes());
    // Later batches bypass the writer's own, and rows must stay in order.
    writer.batch.flush();
    skipRow(handle);
    largeRows++;
  }

  /** Counts rows that native code has written through {@link #handle}. */
  void countNative(long rows) {
    nativeRows += rows;
  }

  long nativeRows() {
    return nativeRows;
  }

  long rows() {
    return nativeRows + largeRows;
  }

  @Override
  public void close() {
    close(handle);
  }

  static native long byHash(long writer, int[] key, int partitions);

  /** The bounds are a batch, of any size, of rows that hold just the keys. */
  static native long byRange(long writer, int[] key, byte[] bounds);

  /** The first row goes to the partition after {@code position}. */
  static native long inTurn(long writer, int partitions, int position);

  /** Returns the number of rows in the batch. */
  private static native int write(long exchange, byte[] rows, int offset, int length) throws IOException;

  /** Tells a round robin of a row that Java has placed. */
  private static native void skipRow(long exchange);

  private static native void close(long exchange);
}
