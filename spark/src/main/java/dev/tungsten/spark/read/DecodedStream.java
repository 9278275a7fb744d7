package dev.tungsten.spark.read;

import java.io.IOException;
import java.io.InputStream;

/**
 * The decoded bytes of one stream of LZ4 or of the packed codec. Damage is an {@link IOException}, which Spark's
 * fetcher turns into a retry.
 */
public final class DecodedStream extends InputStream {
    private final InputStream in;
    private final BlockDecoder decoder;
    /** The stored bytes that are read and not yet decoded, as places in the decoder's array. */
    private int storedStart;

    private int storedEnd;
    /** The decoded bytes that are not yet taken, likewise. */
    private int next;

    private int end;
    /** Whether the input may end where the decoded blocks do. Spark never fetches an empty stream. */
    private boolean atEndMark;

    private boolean closed;

    /** The stream that last used {@code decoder} must not be read again. */
    public DecodedStream(InputStream in, BlockDecoder decoder) {
        this.in = in;
        this.decoder = decoder;
    }

    @Override
    public int read() throws IOException {
        return next < end || decode() ? decoder.array[next++] & 0xFF : -1;
    }

    @Override
    public int read(byte[] bytes, int offset, int length) throws IOException {
        if (length > 0 && next == end && !decode()) {
            return -1;
        }
        int count = Math.min(length, end - next);
        System.arraycopy(decoder.array, next, bytes, offset, count);
        next += count;
        return count;
    }

    /** It never decodes, because Spark 3.5.0 turns damage into a fetch failure only where a stream is read. */
    @Override
    public int available() {
        return end - next;
    }

    /**
     * Takes the byte that was just read and all the available ones without a copy, and returns where they start in the
     * decoder's array.
     */
    int takeInPlace() {
        int start = next - 1;
        next = end;
        return start;
    }

    /** Returns false at the end of the input. */
    private boolean decode() throws IOException {
        if (closed) {
            throw new IOException("the stream is closed");
        }
        while (true) {
            int consumed = storedStart == storedEnd ? 0 : decoder.decode(storedStart, storedEnd);
            if (consumed > 0) {
                atEndMark = decoder.atEndMark();
                storedStart += consumed;
                next = decoder.output();
                end = next + decoder.produced();
                if (next < end) {
                    return true;
                }
            } else if (!readStored()) {
                if (storedStart < storedEnd || !atEndMark) {
                    throw new IOException("a compressed stream is cut short");
                }
                return false;
            }
        }
    }

    private boolean readStored() throws IOException {
        System.arraycopy(decoder.array, storedStart, decoder.array, 0, storedEnd - storedStart);
        storedEnd -= storedStart;
        storedStart = 0;
        if (storedEnd == BlockDecoder.STORED) {
            throw new IOException("a block's header claims more bytes than this shuffle's blocks have");
        }
        int count = in.read(decoder.array, storedEnd, BlockDecoder.STORED - storedEnd);
        storedEnd += Math.max(count, 0);
        return count >= 0;
    }

    @Override
    public void close() throws IOException {
        closed = true;
        next = end;
        in.close();
    }
}
