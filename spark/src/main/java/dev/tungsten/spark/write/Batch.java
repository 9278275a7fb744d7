package dev.tungsten.spark.write;

import java.io.IOException;
import java.nio.ByteOrder;
import org.apache.spark.unsafe.Platform;

/**
 * Gathers records in native memory, so that JNI is crossed once for many. An entry is a partition, a
 * length and that many bytes. A record that is larger than the batch goes as several entries.
 *
 * <p>Only the task's thread uses it. Every store is checked against {@code end}, which is 0 once the
 * memory is gone.
 */
public final class Batch {
    /** Takes the entries in the first bytes of the batch. */
    public interface Sink {
        void write(int bytes) throws IOException;
    }

    /** A batch of this size stays in the L2 cache between being filled and being read. */
    public static final int SIZE = 64 << 10;

    private static final int HEADER = 8;
    private static final int PREFIX = 4;
    /** A row of up to this length is moved word by word, which costs less than a call to copy it. */
    private static final int SHORT_ROW = 64;

    private static final boolean LITTLE_ENDIAN = ByteOrder.nativeOrder() == ByteOrder.LITTLE_ENDIAN;

    private final Sink sink;
    private long start;
    private long next;
    private long end;

    public Batch(Sink sink) {
        this.sink = sink;
    }

    public void attach(long address) {
        start = address;
        next = address;
        end = address + SIZE;
    }

    void detach() {
        start = 0;
        next = 0;
        end = 0;
    }

    /** Adds bytes after their big-endian length, as Spark SQL frames a row. */
    public void addPrefixed(int partition, Object base, long offset, int length) throws IOException {
        int first = Math.min(length, SIZE - HEADER - PREFIX);
        long at = open(partition, PREFIX + first);
        Platform.putInt(null, at, LITTLE_ENDIAN ? Integer.reverseBytes(length) : length);
        if (length <= SHORT_ROW && length % Long.BYTES == 0) {
            for (int done = 0; done < length; done += Long.BYTES) {
                Platform.putLong(null, at + PREFIX + done, Platform.getLong(base, offset + done));
            }
            return;
        }
        Platform.copyMemory(base, offset, null, at + PREFIX, first);
        if (first < length) {
            add(partition, base, offset + first, length - first);
        }
    }

    public void add(int partition, Object base, long offset, int length) throws IOException {
        for (long done = 0; done < length; done += SIZE - HEADER) {
            int piece = (int) Math.min(length - done, SIZE - HEADER);
            Platform.copyMemory(base, offset + done, null, open(partition, piece), piece);
        }
    }

    public void flush() throws IOException {
        if (end == 0) {
            throw new IllegalStateException("the writer is closed");
        }
        sink.write((int) (next - start));
        next = start;
    }

    /** Writes an entry's header, and returns where its bytes go. */
    private long open(int partition, int length) throws IOException {
        if (length < 0) {
            throw new IllegalArgumentException("a record has a negative length");
        }
        if (end - next < HEADER + length) {
            flush();
        }
        long at = next;
        Platform.putInt(null, at, partition);
        Platform.putInt(null, at + 4, length);
        next = at + HEADER + length;
        return at + HEADER;
    }
}
