package dev.tungsten.spark.read;

import dev.tungsten.spark.jni.Native;
import java.io.IOException;
import java.io.InputStream;

/**
 * Decodes a stream of LZ4 or of the packed codec, many blocks to a native call.
 *
 * <p>All its memory is one array on the heap: stored bytes first, then decoded ones and the decoder's
 * scratch. Damage is an {@link IOException}, which Spark's fetcher turns into a retry.
 */
public final class DecodedStream extends InputStream {
  /** The most bytes that a block may decode to. */
  public static final int MAX_BLOCK = 64 << 10;

  /** It holds the largest block, and the rest holds what that needs to be decoded. */
  private static final int STORED = 80 << 10;
  private static final int SIZE = STORED + (208 << 10);
  /** A reducer opens one stream per map, each of which may be tiny. */
  private static final ThreadLocal<byte[]> SPARE = new ThreadLocal<>();

  private final InputStream in;
  private final boolean packed;
  private final Thread owner = Thread.currentThread();
  private byte[] buffer = SPARE.get();
  private int storedStart;
  private int storedEnd;
  private int next;
  private int end;
  /** Whether the input may end where the decoded blocks do. Spark never fetches an empty stream. */
  private boolean atEndMark;

  public DecodedStream(InputStream in, boolean packed) {
    this.in = in;
    this.packed = packed;
    SPARE.remove();
    if (buffer == null) {
      buffer = new byte[SIZE];
    }
  }

  @Override
  public int read() throws IOException {
    return decoded() > 0 ? buffer[next++] & 0xFF : -1;
  }

  @Override
  public int read(byte[] bytes, int offset, int length) throws IOException {
    if (length > 0 && decoded() == 0) {
      return -1;
    }
    int count = Math.min(length, end - next);
    System.arraycopy(buffer, next, bytes, offset, count);
    next += count;
    return count;
  }

  /** How many bytes can be read without another native call. It is 0 only at the end. */
  int decoded() throws IOException {
    return next < end || decode() ? end - next : 0;
  }

  /** Returns false at the end of the input. */
  private boolean decode() throws IOException {
    if (buffer == null) {
      throw new IOException("the stream is closed");
    }
    while (true) {
      long outcome = storedStart == storedEnd ? 0 : Native.decode(packed, buffer, storedStart, storedEnd, STORED);
      if (outcome != 0) {
        atEndMark = (outcome & 1) == 1;
        storedStart += (int) outcome >>> 1;
        next = STORED;
        end = STORED + (int) (outcome >>> 32);
        if (next < end) {
          return true;
        }
      } else if (!fetch()) {
        if (storedStart < storedEnd || !atEndMark) {
          throw new IOException("a compressed stream is cut short");
        }
        return false;
      }
    }
  }

  private boolean fetch() throws IOException {
    System.arraycopy(buffer, storedStart, buffer, 0, storedEnd - storedStart);
    storedEnd -= storedStart;
    storedStart = 0;
    if (storedEnd == STORED) {
      throw new IOException("a block's header claims more bytes than this shuffle's blocks have");
    }
    int count = in.read(buffer, storedEnd, STORED - storedEnd);
    storedEnd += Math.max(count, 0);
    return count >= 0;
  }

  @Override
  public void close() throws IOException {
    // If another thread closes the stream, its owner may still be using the array.
    if (buffer != null && Thread.currentThread() == owner) {
      SPARE.set(buffer);
    }
    buffer = null;
    next = end;
    in.close();
  }
}
