package dev.tungsten.spark.sql;

import static dev.tungsten.spark.sql.RowSink.MAX_BATCH;
import static dev.tungsten.spark.sql.RowSink.PREFIX;
import static org.apache.spark.unsafe.Platform.BYTE_ARRAY_OFFSET;

import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;

/**
 * A batch of `UnsafeRow`s whose sizes are known and whose fields are then filled in, a column at a time. The bytes are
 * those that Spark's own row writer makes, zero padding included, since checksums and round robin depend on them.
 *
 * <p>Its stores are not checked. The caller must write exactly the values from which it computed each row's size.
 */
final class RowBuffer {
  final byte[] bytes = new byte[MAX_BATCH];
  /** The bytes of a row's null bits and slots. */
  final int fixedSize;
  int length;
  int rows;

  private final int nullBitsSize;
  /** Where each row starts in the array object, past its length. */
  private final int[] starts;
  /** Where each row's next variable-length value goes, from the row's start. */
  private final int[] ends;

  RowBuffer(int fields) {
    nullBitsSize = UnsafeRow.calculateBitSetWidthInBytes(fields);
    fixedSize = nullBitsSize + fields * Long.BYTES;
    starts = new int[MAX_BATCH / (PREFIX + fixedSize)];
    ends = new int[starts.length];
  }

  /** The bytes that a variable-length value takes in a row. */
  static long padded(int length) {
    return (length + 7L) & -8;
  }

  void clear() {
    length = 0;
    rows = 0;
  }

  /** Adds a row that takes {@code size} bytes with its length, and has no nulls yet. */
  void begin(int size) {
    RowBatcher.putLength(bytes, length, size - PREFIX);
    int start = BYTE_ARRAY_OFFSET + length + PREFIX;
    for (int word = 0; word < nullBitsSize; word += Long.BYTES) {
      Platform.putLong(bytes, start + word, 0);
    }
    starts[rows] = start;
    ends[rows++] = fixedSize;
    length += size;
  }

  /** Where a field's slot is, from the start of a row. */
  int slot(int field) {
    return nullBitsSize + field * Long.BYTES;
  }

  void put(int row, int slot, long value) {
    Platform.putLong(bytes, starts[row] + slot, value);
  }

  void putNull(int row, int field) {
    long at = starts[row] + field / Byte.SIZE;
    Platform.putByte(bytes, at, (byte) (Platform.getByte(bytes, at) | 1 << field % Byte.SIZE));
    put(row, slot(field), 0);
  }

  /** Adds a value of at most 8 bytes, which are the low bytes of {@code word}. The others are zeros. */
  void putShort(int row, int slot, long word, int size) {
    int to = place(row, slot, size);
    if (size > 0) {
      Platform.putLong(bytes, to, word);
    }
  }

  /** Adds a value of at least 8 bytes. */
  void putLong(int row, int slot, Object base, long offset, int size) {
    long to = place(row, slot, size);
    int whole = size & -8;
    if (whole > 128) {
      Platform.copyMemory(base, offset, bytes, to, whole);
    } else {
      for (int done = 0; done < whole; done += Long.BYTES) {
        Platform.putLong(bytes, to + done, Platform.getLong(base, offset + done));
      }
    }
    if (whole < size) {
      // The value's last 8 bytes hold its tail, so nothing past its end is read.
      long last = Platform.getLong(base, offset + size - Long.BYTES);
      Platform.putLong(bytes, to + whole, last >>> Byte.SIZE * (whole + Long.BYTES - size));
    }
  }

  /** Points a slot at room for a variable-length value, and returns where that is in the array object. */
  private int place(int row, int slot, int size) {
    int offset = ends[row];
    ends[row] = offset + (int) padded(size);
    put(row, slot, (long) offset << Integer.SIZE | size);
    return starts[row] + offset;
  }
}
