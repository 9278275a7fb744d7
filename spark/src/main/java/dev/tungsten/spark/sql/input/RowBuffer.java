package dev.tungsten.spark.sql.input;

import java.nio.IntBuffer;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;

/**
 * A batch of `UnsafeRow`s whose sizes are known and whose fields are then filled in, a column at a time. The bytes are
 * those that Spark's own row writer makes, zero padding included, since checksums and round robin depend on them.
 *
 * <p>The caller must write exactly the values from which it computed each row's size. No value is stored past its row.
 */
final class RowBuffer {
    /** The bytes of a row's null bits and slots. */
    final int fixedSize;

    int rows;

    private final int nullBitsSize;
    /** Where each row starts in the array object, past its length. */
    private final long[] starts;

    private final int[] sizes;
    /** Where each row's next variable-length value goes, from the row's start. */
    private final int[] ends;

    private RowBatch batch;
    private byte[] bytes;

    RowBuffer(int fields) {
        nullBitsSize = UnsafeRow.calculateBitSetWidthInBytes(fields);
        fixedSize = nullBitsSize + fields * Long.BYTES;
        starts = new long[1 + RowBatch.CAPACITY / (RowBatch.PREFIX + fixedSize)];
        sizes = new int[starts.length];
        ends = new int[starts.length];
    }

    /** The bytes that a variable-length value takes in a row. */
    static long padded(int length) {
        return (length + 7L) & -8;
    }

    /** Empties {@code batch}, and starts on rows in it. */
    void clear(RowBatch batch) {
        this.batch = batch;
        batch.clear();
        rows = 0;
    }

    /** Adds a row of {@code size} bytes that has no nulls yet. Returns false if the batch is full. */
    boolean begin(long size) {
        if (!batch.hasRoomFor(RowBatch.PREFIX + size)) {
            return false;
        }
        long start = batch.begin((int) size);
        if (rows == 0) {
            bytes = batch.array();
        }
        for (int word = 0; word < nullBitsSize; word += Long.BYTES) {
            Platform.putLong(bytes, start + word, 0);
        }
        starts[rows] = start;
        sizes[rows] = (int) size;
        ends[rows++] = fixedSize;
        return true;
    }

    /** Fails unless the values have filled every row, since the rest of a row would hold an earlier batch's bytes. */
    void checkFilled() {
        if (!IntBuffer.wrap(ends, 0, rows).equals(IntBuffer.wrap(sizes, 0, rows))) {
            throw new IllegalStateException("a row's values are shorter than its size");
        }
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
        long to = place(row, slot, size);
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
    private long place(int row, int slot, int size) {
        int offset = ends[row];
        if (padded(size) > sizes[row] - offset) {
            throw new IllegalStateException("a row's values are longer than its size");
        }
        ends[row] = offset + (int) padded(size);
        put(row, slot, (long) offset << Integer.SIZE | size);
        return starts[row] + offset;
    }
}
