package dev.tungsten.spark.sql.input;

import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;

/** Where the generated loop of a whole-stage pipeline offers each of its rows, before it would queue that row. */
public final class StageOutput {
    /** The batch that is being filled. It is null while rows are read one by one. */
    public RowBatch batch;

    /** Copies a row into the batch. Once one is refused, so are all that must queue behind it. */
    public boolean takes(InternalRow row) {
        if (batch != null && !batch.add((UnsafeRow) row)) {
            batch = null;
        }
        return batch != null;
    }
}
