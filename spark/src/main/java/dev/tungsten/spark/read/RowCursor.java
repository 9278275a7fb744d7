package dev.tungsten.spark.read;

import java.io.EOFException;
import java.util.Arrays;
import org.apache.spark.unsafe.Platform;

/**
 * A place among decoded SQL rows, each of which follows its length. The bytes come in pieces, and a row may lie in
 * several.
 */
public final class RowCursor {
    /** The current piece, of which the bytes from {@code next} to {@code end} are unread. */
    public byte[] piece;

    public int next;
    public int end;
    /** The length and the row that {@link #joinRow} copied. */
    public byte[] joined = new byte[256];

    private final DecodedBlocks blocks;
    private boolean finished;

    public RowCursor(DecodedBlocks blocks) {
        this.blocks = blocks;
    }

    /** The length before the row at {@code at}. Like the native library, this assumes a little-endian CPU. */
    public static int lengthAt(byte[] bytes, int at) {
        return Integer.reverseBytes(Platform.getInt(bytes, (long) Platform.BYTE_ARRAY_OFFSET + at));
    }

    /** Whether a byte is unread. It moves on to the next piece if need be. */
    public boolean hasMore() {
        return next < end || nextPiece();
    }

    /** Copies the next row to {@link #joined}, and returns its length. */
    public int joinRow() {
        join(0, Integer.BYTES);
        int size = lengthAt(joined, 0);
        if (size < 0 || size > Integer.MAX_VALUE - Integer.BYTES) {
            throw new IllegalStateException("a shuffled row has the impossible length " + size);
        }
        join(Integer.BYTES, Integer.BYTES + size);
        return size;
    }

    /**
     * Fills {@link #joined} between two offsets. The array grows only as bytes arrive, so a corrupt length cannot cause
     * a huge allocation.
     */
    private void join(int from, int to) {
        while (from < to) {
            if (next == end && (!nextPiece() || blocks.startsBlock())) {
                Platform.throwException(new EOFException("a shuffle block ends inside a row"));
            }
            int count = Math.min(to - from, end - next);
            if (from + count > joined.length) {
                joined = Arrays.copyOf(joined, (int) Math.min(to, 2L * (from + count)));
            }
            System.arraycopy(piece, next, joined, from, count);
            next += count;
            from += count;
        }
    }

    private boolean nextPiece() {
        finished = finished || !blocks.next();
        if (!finished) {
            piece = blocks.array();
            next = blocks.offset();
            end = next + blocks.length();
        }
        return !finished;
    }
}
