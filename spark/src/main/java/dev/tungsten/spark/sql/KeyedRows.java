package dev.tungsten.spark.sql;

import java.io.IOException;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import scala.collection.Iterator;

/** The rows of a sort or an exchange, in the form that its {@link Keys} describe. No row's keys are evaluated twice. */
final class KeyedRows extends RowSource {
  private final RowSource rows;
  private final Keys keys;
  private UnsafeProjection projection;
  /** The keys of the row that was read last, or null if they have not been evaluated. */
  private UnsafeRow lastKeys;

  KeyedRows(Iterator<InternalRow> rows, Keys keys) {
    this.rows = RowSource.of(rows);
    this.keys = keys;
  }

  @Override
  public boolean hasNext() {
    return rows.hasNext();
  }

  @Override
  public UnsafeRow next() {
    lastKeys = null;
    return (UnsafeRow) rows.next();
  }

  /** A row counts as large if it is so together with its key row. */
  @Override
  UnsafeRow drainTo(RowSink sink) throws IOException {
    if (!keys.areComputed) {
      lastKeys = null;
      return rows.drainTo(sink);
    }
    RowBatcher batches = batcherFor(sink);
    while (hasNext()) {
      UnsafeRow row = next();
      if (!batches.add(keysOf(row), row)) {
        return row;
      }
    }
    batches.flush();
    return null;
  }

  /** A row of just the keys of {@code last}, which is the row that was read last. */
  UnsafeRow keysOf(UnsafeRow last) {
    if (projection == null) {
      projection = Expressions.projection(keys.bound);
    }
    if (lastKeys == null) {
      lastKeys = projection.apply(last);
    }
    return lastKeys;
  }
}
