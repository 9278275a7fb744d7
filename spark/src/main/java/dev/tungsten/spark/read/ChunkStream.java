package dev.tungsten.spark.read;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;

/**
 * Shows a stream to Spark SQL's deserializer as a few large rows, in which {@link SqlRowReader} finds the
 * real ones. Each is a chunk's length, the chunk, and zeros up to a whole number of words.
 */
final class ChunkStream extends InputStream {
  /** The deserializer allocates about this much for each stream. */
  private static final int MAX_CHUNK = 32 << 10;

  private final DecodedStream in;
  /** What comes before the chunk's bytes: the padding of the last row, this row's length and the chunk's. */
  private final ByteBuffer frame = ByteBuffer.allocate(2 * Long.BYTES);
  private int unread;
  private int padding;

  ChunkStream(DecodedStream in) {
    this.in = in;
    frame.limit(0);
  }

  @Override
  public int read() throws IOException {
    byte[] one = new byte[1];
    return read(one, 0, 1) < 0 ? -1 : one[0] & 0xFF;
  }

  @Override
  public int read(byte[] bytes, int offset, int wanted) throws IOException {
    if (!frame.hasRemaining() && unread == 0 && !beginChunk()) {
      return -1;
    }
    if (frame.hasRemaining()) {
      int count = Math.min(wanted, frame.remaining());
      frame.get(bytes, offset, count);
      return count;
    }
    int count = in.read(bytes, offset, Math.min(wanted, unread));
    unread -= count;
    return count;
  }

  private boolean beginChunk() throws IOException {
    unread = Math.min(in.decoded(), MAX_CHUNK);
    frame.clear();
    frame.put(new byte[padding]);
    padding = unread == 0 ? 0 : Math.floorMod(-Integer.BYTES - unread, Long.BYTES);
    if (unread > 0) {
      frame.putInt(Integer.BYTES + unread + padding).putInt(unread);
    }
    frame.flip();
    return frame.hasRemaining();
  }

  @Override
  public void close() throws IOException {
    in.close();
  }
}
