package dev.tungsten.spark.sql.input;

import static org.apache.spark.unsafe.Platform.BYTE_ARRAY_OFFSET;

import dev.tungsten.spark.read.RowCursor;
import java.util.NoSuchElementException;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;

/**
 * Whole rows, each after its 4-byte big-endian length, as in a shuffle. Rows cross to native code and back in this
 * form. An empty batch takes a row of any size, and a batch is longer than {@link #CAPACITY} only if it is one row.
 */
public final class RowBatch {
    /** A batch of this size stays in the CPU's nearest caches while it is copied and read. */
    public static final int CAPACITY = 32 << 10;
    /** The size of the length before each row. */
    public static final int PREFIX = Integer.BYTES;
    /** Up to this length, moving words costs less than the call to copy them. */
    private static final int SHORT_ROW = 64;

    private byte[] own = new byte[CAPACITY];
    /** The rows lie here from {@link #start} to {@link #end}. It is {@link #own} unless they are borrowed. */
    private byte[] bytes = own;

    private int start;
    private int end;

    public byte[] array() {
        return bytes;
    }

    public int offset() {
        return start;
    }

    public int length() {
        return end - start;
    }

    public boolean isEmpty() {
        return start == end;
    }

    public void clear() {
        borrow(own, 0, 0);
    }

    /** Points the batch at rows that are in this form already, without a copy. Nothing may be added to them. */
    public void borrow(byte[] rows, int offset, int length) {
        if (offset < 0 || length < 0 || length > rows.length - offset) {
            throw new IndexOutOfBoundsException("the rows are not inside their array");
        }
        bytes = rows;
        start = offset;
        end = offset + length;
    }

    /** Empties the batch, and makes its array at least so long. */
    public void clearFor(int length) {
        own = length > own.length ? new byte[length] : own;
        clear();
    }

    /** Drops whole rows that take so many bytes from the front. */
    public void drop(int length) {
        borrow(bytes, start + length, length() - length);
    }

    /** Points {@code row} at the first row, and drops that. */
    public void takeInto(UnsafeRow row) {
        int size = length() < PREFIX ? -1 : RowCursor.lengthAt(bytes, start);
        if (size < 0 || size > length() - PREFIX) {
            throw new NoSuchElementException("the batch has no whole row");
        }
        row.pointTo(bytes, (long) BYTE_ARRAY_OFFSET + start + PREFIX, size);
        start += PREFIX + size;
    }

    /** Adds a copy of a row. Returns false if the batch is full. */
    public boolean add(UnsafeRow row) {
        boolean fits = hasRoomFor((long) PREFIX + row.getSizeInBytes());
        if (fits) {
            append(row);
        }
        return fits;
    }

    /** The same for a row after its key row. */
    public boolean add(UnsafeRow key, UnsafeRow row) {
        boolean fits = hasRoomFor(2L * PREFIX + key.getSizeInBytes() + row.getSizeInBytes());
        if (fits) {
            append(key);
            append(row);
        }
        return fits;
    }

    /** Whether so many more bytes fit. An empty batch grows for them. */
    boolean hasRoomFor(long length) {
        if (bytes == own && end + length <= CAPACITY) {
            return true;
        } else if (isEmpty()) {
            clearFor(Math.toIntExact(length));
            return true;
        }
        return false;
    }

    /**
     * Adds the length of a row for which there {@link #hasRoomFor is room}. Returns where its bytes go in the array
     * object.
     */
    long begin(int size) {
        long at = (long) BYTE_ARRAY_OFFSET + end;
        Platform.putInt(bytes, at, Integer.reverseBytes(size));
        end += PREFIX + size;
        return at + PREFIX;
    }

    private void append(UnsafeRow row) {
        int size = row.getSizeInBytes();
        Object base = row.getBaseObject();
        long from = row.getBaseOffset();
        long to = begin(size);
        if (size <= SHORT_ROW && size % Long.BYTES == 0) {
            for (int done = 0; done < size; done += Long.BYTES) {
                Platform.putLong(bytes, to + done, Platform.getLong(base, from + done));
            }
        } else {
            Platform.copyMemory(base, from, bytes, to, size);
        }
    }
}
