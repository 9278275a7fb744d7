package dev.tungsten.spark.sql.input;

import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/**
 * Drops the rows of a column batch that have a null in certain columns, as the filter that the planner puts below a
 * join does.
 */
public final class NullFilter {
    private NullFilter() {}

    /** Puts the numbers of the rows that pass in {@code rows}, which has room for all, and returns their count. */
    public static int select(ColumnarBatch batch, int[] columns, int[] rows) {
        int count = batch.numRows();
        for (int row = 0; row < count; row++) {
            rows[row] = row;
        }
        for (int column : columns) {
            count = keepNotNull(batch.column(column), rows, count);
        }
        return count;
    }

    /** Keeps those of the first {@code count} rows that have a value in the column, and returns their count. */
    static int keepNotNull(ColumnVector column, int[] rows, int count) {
        if (!ColumnWriter.mayHaveNulls(column)) {
            return count;
        }
        int kept = 0;
        for (int i = 0; i < count; i++) {
            rows[kept] = rows[i];
            kept += column.isNullAt(rows[i]) ? 0 : 1;
        }
        return kept;
    }
}
