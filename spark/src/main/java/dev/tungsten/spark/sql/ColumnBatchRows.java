package dev.tungsten.spark.sql;

import static dev.tungsten.spark.sql.RowSink.MAX_BATCH;
import static dev.tungsten.spark.sql.RowSink.MAX_ROW;
import static dev.tungsten.spark.sql.RowSink.PREFIX;

import java.io.IOException;
import java.util.Arrays;
import java.util.NoSuchElementException;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/**
 * The rows of a {@link ColumnScan}. For a sink they are built a column at a time: first every row's size, and then, for
 * as many rows as fill a batch, one tight loop per column. As an iterator it uses Spark's own projection.
 */
final class ColumnBatchRows extends RowSource {
  private final Iterator<ColumnarBatch> batches;
  private final ColumnScan scan;
  private final BatchFilter.Selector selector;
  private ColumnarBatch batch;
  /** The rows of {@link #batch} that pass the filter are the first {@link #count} here. */
  private int[] selected = new int[0];
  private int count;
  private int next;
  private UnsafeProjection projection;

  ColumnBatchRows(Iterator<ColumnarBatch> batches, ColumnScan scan) {
    this.batches = batches;
    this.scan = scan;
    selector = scan.filter.open();
  }

  @Override
  public boolean hasNext() {
    while (next == count && batches.hasNext()) {
      batch = batches.next();
      if (selected.length < batch.numRows()) {
        selected = new int[batch.numRows()];
      }
      next = 0;
      count = selector.select(batch, selected);
      scan.count(batch.numRows(), count);
    }
    return next < count;
  }

  @Override
  public UnsafeRow next() {
    if (projection == null) {
      projection = Expressions.projection(scan.columns);
    }
    return projection.apply(nextOfScan());
  }

  private InternalRow nextOfScan() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    return batch.getRow(selected[next++]);
  }

  /** Only the columns that the expressions use are read. */
  @Override
  Iterator<UnsafeRow> evaluate(Expression[] bound) {
    UnaryOperator<Expression> inScan = expression -> Expressions.rebind(expression, scan.columns);
    UnsafeProjection values = Expressions.projection(Arrays.stream(bound).map(inScan).toArray(Expression[]::new));
    return new AbstractIterator<UnsafeRow>() {
      @Override
      public boolean hasNext() {
        return ColumnBatchRows.this.hasNext();
      }

      @Override
      public UnsafeRow next() {
        return values.apply(nextOfScan());
      }
    };
  }

  @Override
  void drainTo(RowSink sink) throws IOException {
    RowBuffer rows = new RowBuffer(scan.columns.length);
    ColumnWriter[] writers = new ColumnWriter[scan.columns.length];
    Arrays.setAll(writers, field -> ColumnWriter.of(scan.columns[field], field));
    long[] sizes = new long[0];
    while (hasNext()) {
      if (sizes.length < count) {
        sizes = new long[selected.length];
      }
      Arrays.fill(sizes, 0, count, PREFIX + rows.fixedSize);
      for (ColumnWriter writer : writers) {
        writer.load(batch, selected, count, sizes);
      }
      while (next < count) {
        if (sizes[next] > MAX_ROW) {
          sink.addLarge(next());
          continue;
        }
        int first = next;
        rows.clear();
        while (next < count && sizes[next] <= Math.min(MAX_ROW, MAX_BATCH - rows.length)) {
          rows.begin((int) sizes[next++]);
        }
        for (ColumnWriter writer : writers) {
          writer.write(selected, first, rows);
        }
        sink.addBatch(rows.bytes, 0, rows.length);
      }
    }
  }
}
