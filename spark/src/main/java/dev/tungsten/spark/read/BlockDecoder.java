package dev.tungsten.spark.read;

import dev.tungsten.spark.jni.Native;
import java.io.IOException;

/**
 * Decodes blocks of LZ4 or of the packed codec natively, many to a call. One reader uses it for all its streams,
 * one after another, so a stream costs no buffer of its own.
 *
 * <p>All its memory is one array on the heap, which native code works on in place. Stored bytes come first. Then come
 * two outputs that are used in turn, so that what one call decoded stays valid through the next.
 */
public final class BlockDecoder {
    /** The most bytes that a block may decode to. */
    public static final int MAX_BLOCK = 64 << 10;
    /** The room for stored bytes, at the start of the array. It holds the largest block. */
    public static final int STORED = 80 << 10;
    /** An output holds the largest block and the scratch that the packed codec needs for it. */
    private static final int OUTPUT = 208 << 10;

    public final byte[] array = new byte[STORED + 2 * OUTPUT];

    private final boolean packed;
    private int output = STORED;
    private int produced;
    private boolean atEndMark;

    public BlockDecoder(boolean packed) {
        this.packed = packed;
    }

    /** Decodes as many whole blocks from {@code start} to {@code end} as fit, and returns the stored bytes it used. */
    public int decode(int start, int end) throws IOException {
        if (produced > 0) {
            output = output == STORED ? STORED + OUTPUT : STORED;
            produced = 0;
        }
        long outcome = Native.decode(packed, array, start, end, output, output + OUTPUT);
        produced = (int) (outcome >>> 32);
        atEndMark = (outcome & 1) == 1;
        return (int) outcome >>> 1;
    }

    /** Where in the array the last call put its bytes. */
    public int output() {
        return output;
    }

    /** How many bytes the last call decoded. */
    public int produced() {
        return produced;
    }

    /** Whether the last block of the last call was the mark that ends a stream. */
    boolean atEndMark() {
        return atEndMark;
    }
}
