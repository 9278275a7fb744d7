package dev.tungsten.spark.sql;

import dev.tungsten.spark.read.RowCursor;
import java.io.IOException;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.expressions.XXH64;
import org.apache.spark.unsafe.Platform;

/** Passes rows on, and keeps a checksum of them that depends neither on their order nor on how they are read. */
final class ChecksummedRows extends RowSource implements RowSink {
  private final RowSource rows;
  private RowSink target;
  private long sum;

  ChecksummedRows(RowSource rows) {
    this.rows = rows;
  }

  long checksum() {
    return sum;
  }

  @Override
  public boolean hasNext() {
    return rows.hasNext();
  }

  @Override
  public UnsafeRow next() {
    return added((UnsafeRow) rows.next());
  }

  @Override
  UnsafeRow drainTo(RowSink sink) throws IOException {
    target = sink;
    UnsafeRow large = rows.drainTo(this);
    return large == null ? null : added(large);
  }

  @Override
  public void addBatch(byte[] batch, int offset, int length) throws IOException {
    for (int at = offset; at < offset + length; ) {
      int size = RowCursor.lengthAt(batch, at);
      sum += XXH64.hashUnsafeBytes(batch, (long) Platform.BYTE_ARRAY_OFFSET + at + PREFIX, size, 0);
      at += PREFIX + size;
    }
    target.addBatch(batch, offset, length);
  }

  private UnsafeRow added(UnsafeRow row) {
    sum += XXH64.hashUnsafeBytes(row.getBaseObject(), row.getBaseOffset(), row.getSizeInBytes(), 0);
    return row;
  }
}
