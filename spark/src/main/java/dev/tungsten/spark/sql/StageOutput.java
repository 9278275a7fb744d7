package dev.tungsten.spark.sql;

import java.io.IOException;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;

/** Where the pipeline of a {@link StageRows} puts its rows. It is public because generated code calls it. */
public final class StageOutput {
  /**
   * The pipeline gives this row before any other, since its reader has no other way to reach this object. Every real row
   * there is an `UnsafeRow`.
   */
  public final InternalRow signal = new GenericInternalRow(new Object[] {this});

  /** It is null while rows are read one by one. */
  RowBatcher batcher;

  private boolean started;

  public StageOutput() {}

  /** The output whose signal this row is, or null if it is none. */
  static StageOutput signalledBy(InternalRow row) {
    return row instanceof GenericInternalRow ? (StageOutput) ((GenericInternalRow) row).values()[0] : null;
  }

  /** Returns true the first time. */
  public boolean starts() {
    boolean first = !started;
    started = true;
    return first;
  }

  /** Copies a row into the batch, if there is one. A large row is refused, and so are those that must queue behind it. */
  public boolean takes(InternalRow row) throws IOException {
    if (batcher != null && !batcher.add((UnsafeRow) row)) {
      batcher = null;
    }
    return batcher != null;
  }
}
