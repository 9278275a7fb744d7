package dev.tungsten.spark.sql.input;

import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;

/** Lets the generated loop of a whole-stage pipeline write its rows into a batch, and not into Spark's row queue. */
public final class StageOutput {
    /** The batch that is being filled. It is null while rows are read one by one. */
    public RowBatch batch;

    /**
     * Copies a row into the batch, or returns false if it must be queued. After one refusal all later rows are refused
     * too, to keep their order.
     */
    public boolean takes(InternalRow row) {
        if (batch != null && !batch.add((UnsafeRow) row)) {
            batch = null;
        }
        return batch != null;
    }
}
