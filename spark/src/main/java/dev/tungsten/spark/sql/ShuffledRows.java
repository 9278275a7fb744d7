package dev.tungsten.spark.sql;

import static dev.tungsten.spark.sql.RowSink.MAX_BATCH;
import static dev.tungsten.spark.sql.RowSink.MAX_ROW;
import static dev.tungsten.spark.sql.RowSink.PREFIX;

import dev.tungsten.spark.read.DecodedBlocks;
import dev.tungsten.spark.read.RowCursor;
import dev.tungsten.spark.read.SqlRows;
import java.io.IOException;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import scala.collection.Iterator;

/**
 * The rows of a shuffle's partition. Decoded bytes are batches already, so they go to a sink as they are. Only a
 * row that lies across two pieces of them is copied.
 */
final class ShuffledRows extends RowSource {
  private final DecodedBlocks blocks;
  private final RowCursor cursor;
  private final UnsafeRow row;

  private ShuffledRows(DecodedBlocks blocks, int fields) {
    this.blocks = blocks;
    cursor = new RowCursor(blocks);
    row = new UnsafeRow(fields);
  }

  /** Wraps the RDD that reads a shuffle. A partition that Spark's own reader reads is left as it is. */
  static RDD<InternalRow> over(RDD<InternalRow> shuffled, int fields) {
    return new OperatorRDD<InternalRow, InternalRow>(
        shuffled,
        InternalRow.class,
        (input, partition) -> {
          DecodedBlocks.Captured<Iterator<InternalRow>> opened = DecodedBlocks.capture(input);
          return opened.blocks == null ? opened.result : new ShuffledRows(opened.blocks, fields);
        });
  }

  @Override
  public boolean hasNext() {
    return cursor.hasMore();
  }

  @Override
  public UnsafeRow next() {
    SqlRows.readInto(row, cursor);
    blocks.addRecordsRead(1);
    return row;
  }

  @Override
  UnsafeRow drainTo(RowSink sink) throws IOException {
    while (cursor.hasMore()) {
      int start = cursor.next;
      int count = skipWholeRows(Math.min(cursor.end, start + MAX_BATCH));
      if (count > 0) {
        sink.addBatch(cursor.piece, start, cursor.next - start);
        blocks.addRecordsRead(count);
        continue;
      }
      // The next row is large, or goes on in the next piece.
      RowBatcher batches = batcherFor(sink);
      if (!batches.add(next())) {
        return row;
      }
      batches.flush();
    }
    return null;
  }

  /** Moves past the rows that end by {@code limit}, up to the first large one, and returns their count. */
  private int skipWholeRows(int limit) {
    int count = 0;
    int at = cursor.next;
    for (; limit - at >= PREFIX; count++) {
      int size = RowCursor.lengthAt(cursor.piece, at);
      if (size < 0 || size > Math.min(MAX_ROW, limit - at) - PREFIX) {
        break;
      }
      at += PREFIX + size;
    }
    cursor.next = at;
    return count;
  }
}
