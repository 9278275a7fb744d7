package dev.tungsten.spark.sql.input;

import dev.tungsten.spark.sql.spec.NativeType;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.execution.vectorized.WritableColumnVector;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.UserDefinedType;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/** Copies one column of Spark's column batches into one field of many rows. */
interface ColumnWriter {
    /**
     * Starts on the first {@code count} rows in {@code selected}, and adds their variable-length bytes to
     * {@code sizes}.
     */
    void load(ColumnarBatch batch, int[] selected, int count, long[] sizes);

    /** Fills the field in all of {@code rows}, from the selected row {@code first} on. */
    void write(int[] selected, int first, RowBuffer rows);

    static boolean takes(DataType type) {
        NativeType held = NativeType.of(type);
        return (held.fitsSlot() && held != NativeType.NULL || held == NativeType.BYTES)
                && !(type instanceof UserDefinedType);
    }

    /**
     * Whether a column must be tested row by row. Only the vectors that Parquet fills are trusted to count their nulls,
     * and even they leave a column that the file lacks out of the count.
     */
    static boolean mayHaveNulls(ColumnVector vector) {
        return !(vector instanceof WritableColumnVector)
                || vector.hasNull()
                || ((WritableColumnVector) vector).isAllNull();
    }

    static ColumnWriter of(BoundReference column, int field) {
        return NativeType.of(column.dataType()) == NativeType.BYTES
                ? new BytesColumnWriter(column, field)
                : new FixedColumnWriter(column, field);
    }
}
