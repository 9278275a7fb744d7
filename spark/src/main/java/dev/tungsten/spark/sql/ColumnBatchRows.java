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
  private ColumnarBatch batch;
  /** The rows of {@link #batch} that pass the filter are the first {@link #count} here. */
  private int[] selected = new int[0];
  private int count;
  private int next;
  private UnsafeProjection projection;
  private final RowBuffer rows;
  private final ColumnWriter[] writers;
  /** The size of each selected row, with its length. */
  private long[] sizes = new long[0];
  /** Whether {@link #writers} and {@link #sizes} are those of the current batch. */
  private boolean isLoaded;

  ColumnBatchRows(Iterator<ColumnarBatch> batches, ColumnScan scan) {
    this.batches = batches;
    this.scan = scan;
    rows = new RowBuffer(scan.columns.length);
    writers = new ColumnWriter[scan.columns.length];
  }

  @Override
  public boolean hasNext() {
    while (next == count && batches.hasNext()) {
      batch = batches.next();
      if (selected.length < batch.numRows()) {
        selected = new int[batch.numRows()];
      }
      next = 0;
      isLoaded = false;
      count = scan.filter.select(batch, selected);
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
  Iterator<InternalRow> evaluate(Expression[] bound) {
    UnaryOperator<Expression> inScan = expression -> Expressions.rebind(expression, scan.columns);
    UnsafeProjection values = Expressions.projection(Arrays.stream(bound).map(inScan).toArray(Expression[]::new));
    return new AbstractIterator<InternalRow>() {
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
  UnsafeRow drainTo(RowSink sink) throws IOException {
    while (hasNext()) {
      if (!isLoaded) {
        load();
      }
      if (sizes[next] > MAX_ROW) {
        return next();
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
    return null;
  }

  private void load() {
    if (sizes.length < count) {
      sizes = new long[selected.length];
    }
    Arrays.fill(sizes, 0, count, PREFIX + rows.fixedSize);
    for (int field = 0; field < writers.length; field++) {
      writers[field] = writers[field] == null ? ColumnWriter.of(scan.columns[field], field) : writers[field];
      writers[field].load(batch, selected, count, sizes);
    }
    isLoaded = true;
  }
}
