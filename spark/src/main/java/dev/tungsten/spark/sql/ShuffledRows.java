package dev.tungsten.spark.sql;

import static dev.tungsten.spark.sql.RowSink.MAX_BATCH;
import static dev.tungsten.spark.sql.RowSink.MAX_ROW;
import static dev.tungsten.spark.sql.RowSink.PREFIX;

import dev.tungsten.spark.read.DecodedBlocks;
import java.io.EOFException;
import java.io.IOException;
import java.util.Arrays;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;
import scala.collection.Iterator;

/**
 * The rows of a shuffle's partition. Decoded bytes are batches already, so they go to a sink as they are. Only a
 * row that lies across two pieces of them is copied.
 */
final class ShuffledRows extends RowSource {
  private final Iterator<InternalRow> rows;
  private final DecodedBlocks blocks;
  private final UnsafeRow large;
  /** The undelivered part of the current piece. */
  private byte[] piece;
  private int next;
  private int end;
  private byte[] joined = new byte[256];

  private ShuffledRows(Iterator<InternalRow> rows, DecodedBlocks blocks, int fields) {
    this.rows = rows;
    this.blocks = blocks;
    large = new UnsafeRow(fields);
  }

  /** Wraps the RDD that reads a shuffle. A partition that Spark's own reader reads is left as it is. */
  static RDD<InternalRow> over(RDD<InternalRow> shuffled, int fields) {
    return new OperatorRDD<InternalRow, InternalRow>(
        shuffled,
        InternalRow.class,
        (input, context) -> {
          DecodedBlocks.Captured<Iterator<InternalRow>> opened = DecodedBlocks.capture(input);
          return opened.blocks == null ? opened.result : new ShuffledRows(opened.result, opened.blocks, fields);
        });
  }

  @Override
  public boolean hasNext() {
    return rows.hasNext();
  }

  @Override
  public InternalRow next() {
    return rows.next();
  }

  @Override
  void drainTo(RowSink sink) throws IOException {
    while (next < end || nextPiece()) {
      int start = next;
      int count = skipWholeRows(Math.min(end, start + MAX_BATCH));
      if (count > 0) {
        sink.addBatch(piece, start, next - start);
      } else {
        deliverAlone(sink);
      }
      blocks.addRecordsRead(Math.max(count, 1));
    }
  }

  /** Moves past the rows that end by {@code limit}, up to the first large one, and returns their count. */
  private int skipWholeRows(int limit) {
    int count = 0;
    int at = next;
    for (; limit - at >= PREFIX; count++) {
      int size = RowBatcher.lengthAt(piece, at);
      if (size < 0 || size > Math.min(MAX_ROW, limit - at) - PREFIX) {
        break;
      }
      at += PREFIX + size;
    }
    next = at;
    return count;
  }

  /** Delivers a row that is large, or that goes on in the next piece. */
  private void deliverAlone(RowSink sink) throws IOException {
    join(0, PREFIX);
    int size = RowBatcher.lengthAt(joined, 0);
    if (size < 0) {
      throw new IOException("a shuffled row has a negative length");
    }
    join(PREFIX, Math.addExact(PREFIX, size));
    if (PREFIX + size <= MAX_ROW) {
      sink.addBatch(joined, 0, PREFIX + size);
    } else {
      large.pointTo(joined, Platform.BYTE_ARRAY_OFFSET + PREFIX, size);
      sink.addLarge(large);
    }
  }

  /** Fills {@link #joined} from one place to another. It grows only as bytes arrive, so a false length costs nothing. */
  private void join(int from, int to) throws IOException {
    while (from < to) {
      if (next == end && (!nextPiece() || blocks.startsBlock())) {
        throw new EOFException("a shuffle block ends inside a row");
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

  private boolean nextPiece() throws IOException {
    if (!blocks.next()) {
      return false;
    }
    piece = blocks.array();
    next = blocks.offset();
    end = next + blocks.length();
    return true;
  }
}
