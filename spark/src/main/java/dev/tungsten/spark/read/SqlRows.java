package dev.tungsten.spark.read;

import java.io.EOFException;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.NoSuchElementException;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;
import scala.Product2;
import scala.Tuple2;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/**
 * Points one row after another into decoded blocks. As with Spark's own reader, a row stays valid through
 * {@link #hasNext} and until {@link #next}.
 */
final class SqlRows<K, C> extends AbstractIterator<Product2<K, C>> {
  private static final boolean LITTLE_ENDIAN = ByteOrder.nativeOrder() == ByteOrder.LITTLE_ENDIAN;

  private final DecodedBlocks blocks;
  private final RecordCount records;
  private final TaskContext context;
  private final UnsafeRow row;
  private final Product2<K, C> pair;
  /** The current piece, of which the bytes from {@code next} to {@code end} are unread. */
  private byte[] piece;
  private int next;
  private int end;
  private boolean finished;
  /** Holds a row that lies in several pieces. */
  private byte[] joined = new byte[256];

  @SuppressWarnings("unchecked")
  private SqlRows(DecodedBlocks blocks, int fields, TaskContext context) {
    this.blocks = blocks;
    this.context = context;
    records = blocks.records;
    row = new UnsafeRow(fields);
    // Spark's serializer stores no key, and gives 0 for every one.
    pair = (Product2<K, C>) new Tuple2<>(0, row);
  }

  static <K, C> Iterator<Product2<K, C>> in(DecodedBlocks blocks, int fields, TaskContext context) {
    return new SqlRows<>(blocks, fields, context);
  }

  @Override
  public boolean hasNext() {
    context.killTaskIfInterrupted();
    return next < end || nextPiece();
  }

  @Override
  public Product2<K, C> next() {
    int start = next + Integer.BYTES;
    int size = start <= end ? sizeAt(piece, next) : -1;
    if (size >= 0 && size <= end - start) {
      row.pointTo(piece, (long) Platform.BYTE_ARRAY_OFFSET + start, size);
      next = start + size;
    } else {
      joinRow();
    }
    records.unreported++;
    return pair;
  }

  private void joinRow() {
    if (next == end && !nextPiece()) {
      throw new NoSuchElementException("the shuffle has no more rows");
    }
    join(Integer.BYTES);
    int size = sizeAt(joined, 0);
    if (size < 0) {
      throw new IllegalStateException("a shuffled row has a negative length");
    }
    join(size);
    row.pointTo(joined, size);
  }

  /** Copies the next bytes to {@code joined}, which grows only as they arrive, in case the size is damaged. */
  private void join(int size) {
    for (int done = 0; done < size; ) {
      if (next == end && (!nextPiece() || blocks.startsBlock())) {
        Platform.throwException(new EOFException("a shuffle block ends inside a row"));
      }
      int count = Math.min(size - done, end - next);
      if (done + count > joined.length) {
        joined = Arrays.copyOf(joined, (int) Math.min(size, 2L * (done + count)));
      }
      System.arraycopy(piece, next, joined, done, count);
      next += count;
      done += count;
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

  private static int sizeAt(byte[] bytes, int at) {
    int stored = Platform.getInt(bytes, (long) Platform.BYTE_ARRAY_OFFSET + at);
    return LITTLE_ENDIAN ? Integer.reverseBytes(stored) : stored;
  }
}
