package dev.tungsten.spark.sql;

import dev.tungsten.spark.read.RowCursor;
import java.io.IOException;
import java.util.NoSuchElementException;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;

/** The rows of a native operator, which makes them a batch at a time. As in Spark, a row is valid until `hasNext`. */
abstract class BatchRows extends RowSource {
  private final byte[] batch = new byte[RowSink.MAX_BATCH];
  private final UnsafeRow row;
  private int next;
  private int end;

  BatchRows(int fields) {
    row = new UnsafeRow(fields);
  }

  /** Puts the next rows at the start of the array. Returns their bytes, or 0 from the end on. */
  abstract int fill(byte[] batch) throws IOException;

  /** Writes all rows that {@link #fill} has not yet given into an exchange, without their coming into the JVM. */
  abstract void writeRestTo(NativeExchange exchange) throws IOException;

  @Override
  public final boolean hasNext() {
    return next < end || refill();
  }

  @Override
  public final UnsafeRow next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    int size = RowCursor.lengthAt(batch, next);
    row.pointTo(batch, (long) Platform.BYTE_ARRAY_OFFSET + next + RowSink.PREFIX, size);
    next += RowSink.PREFIX + size;
    return row;
  }

  @Override
  final UnsafeRow drainTo(RowSink sink) throws IOException {
    do {
      // A group's buffers can make its row large, although the rows that it came from were not.
      int start = next;
      while (next < end && RowCursor.lengthAt(batch, next) <= RowSink.MAX_ROW - RowSink.PREFIX) {
        next += RowSink.PREFIX + RowCursor.lengthAt(batch, next);
      }
      if (start < next) {
        sink.addBatch(batch, start, next - start);
      }
      if (next < end) {
        return next();
      } else if (sink instanceof NativeExchange) {
        writeRestTo((NativeExchange) sink);
      }
    } while (refill());
    return null;
  }

  private boolean refill() {
    next = 0;
    end = 0;
    try {
      end = fill(batch);
    } catch (IOException e) {
      Platform.throwException(e);
    }
    return end > 0;
  }
}
