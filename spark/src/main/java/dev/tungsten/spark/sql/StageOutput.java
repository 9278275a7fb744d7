package dev.tungsten.spark.sql;

import java.io.IOException;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;

/** Where the pipeline of a {@link StageRows} puts its rows. It is public because generated code calls it. */
public final class StageOutput {
  /** The pipeline gives this row before any other, since its reader has no other way to reach this object. */
  public final InternalRow signal = Signal.from(this);

  /** It is null while rows are read one by one. */
  RowBatcher batcher;

  private boolean started;

  public StageOutput() {}

  /** Returns true the first time. */
  public boolean starts() {
    boolean first = !started;
    started = true;
    return first;
  }

  /** Copies a row into the batch, if there is one. */
  public boolean takes(InternalRow row) throws IOException {
    if (batcher != null) {
      batcher.add((UnsafeRow) row);
    }
    return batcher != null;
  }
}
