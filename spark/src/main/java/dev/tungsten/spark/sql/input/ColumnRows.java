package dev.tungsten.spark.sql.input;

import java.util.Arrays;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/**
 * Builds rows from a column batch, a column at a time: first every row's size, and then, for as many rows as fill a
 * batch, one tight loop per column.
 */
public final class ColumnRows {
    private final RowBuffer rows;
    private final ColumnWriter[] writers;
    private int[] selected;
    /** The size of each selected row. */
    private long[] sizes = new long[0];

    private int count;
    private int next;

    /** Each field of a row is one of these columns, whose types this class {@link #takes}. */
    public ColumnRows(BoundReference[] columns) {
        rows = new RowBuffer(columns.length);
        writers = new ColumnWriter[columns.length];
        Arrays.setAll(writers, field -> ColumnWriter.of(columns[field], field));
    }

    public static boolean takes(DataType type) {
        return ColumnWriter.takes(type);
    }

    /** Starts on the rows of {@code columns} whose numbers are the first {@code count} in {@code selected}. */
    public void load(ColumnarBatch columns, int[] selected, int count) {
        this.selected = selected;
        this.count = count;
        next = 0;
        sizes = sizes.length < count ? new long[selected.length] : sizes;
        Arrays.fill(sizes, 0, count, rows.fixedSize);
        for (ColumnWriter writer : writers) {
            writer.load(columns, selected, count, sizes);
        }
    }

    public boolean hasMore() {
        return next < count;
    }

    /** Replaces the rows of {@code batch} by the next ones. */
    public void fill(RowBatch batch) {
        int first = next;
        rows.clear(batch);
        while (next < count && rows.begin(sizes[next])) {
            next++;
        }
        for (ColumnWriter writer : writers) {
            writer.write(selected, first, rows);
        }
        rows.checkFilled();
    }
}
