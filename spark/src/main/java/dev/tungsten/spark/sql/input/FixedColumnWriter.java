package dev.tungsten.spark.sql.input;

import dev.tungsten.spark.sql.spec.NativeType;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.execution.vectorized.WritableColumnVector;
import org.apache.spark.sql.types.BooleanType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/** Writes a column whose values lie in their slots. A value narrower than its slot has zeros above it. */
final class FixedColumnWriter implements ColumnWriter {
    private final BoundReference column;
    private final NativeType nativeType;
    private final int field;
    private ColumnVector vector;
    private boolean hasNulls;

    FixedColumnWriter(BoundReference column, int field) {
        this.column = column;
        this.field = field;
        nativeType = NativeType.of(column.dataType());
    }

    @Override
    public void load(ColumnarBatch batch, int[] selected, int count, long[] sizes) {
        vector = batch.column(column.ordinal());
        hasNulls = ColumnWriter.mayHaveNulls(vector);
    }

    @Override
    public void write(int[] selected, int first, RowBuffer rows) {
        DataType type = column.dataType();
        // The vectors that Parquet fills hold a decimal as an int or a long. Others offer only a Decimal object.
        boolean decimal = type instanceof DecimalType;
        boolean unscaled = decimal && vector instanceof WritableColumnVector;
        if (unscaled && ((DecimalType) type).precision() <= Decimal.MAX_INT_DIGITS()) {
            writeInts(vector, selected, first, rows, -1L);
        } else if (nativeType == NativeType.INT) {
            writeInts(vector, selected, first, rows, 0xFFFF_FFFFL);
        } else if (nativeType == NativeType.LONG && (unscaled || !decimal)) {
            writeLongs(vector, selected, first, rows);
        } else {
            writeOthers(vector, selected, first, rows);
        }
    }

    private void writeInts(ColumnVector values, int[] selected, int first, RowBuffer rows, long mask) {
        int slot = rows.slot(field);
        for (int row = 0, count = rows.rows; row < count; row++) {
            int at = selected[first + row];
            if (hasNulls && values.isNullAt(at)) {
                rows.putNull(row, field);
            } else {
                rows.put(row, slot, values.getInt(at) & mask);
            }
        }
    }

    private void writeLongs(ColumnVector values, int[] selected, int first, RowBuffer rows) {
        int slot = rows.slot(field);
        for (int row = 0, count = rows.rows; row < count; row++) {
            int at = selected[first + row];
            if (hasNulls && values.isNullAt(at)) {
                rows.putNull(row, field);
            } else {
                rows.put(row, slot, values.getLong(at));
            }
        }
    }

    private void writeOthers(ColumnVector values, int[] selected, int first, RowBuffer rows) {
        int slot = rows.slot(field);
        for (int row = 0, count = rows.rows; row < count; row++) {
            int at = selected[first + row];
            if (hasNulls && values.isNullAt(at)) {
                rows.putNull(row, field);
            } else {
                rows.put(row, slot, other(values, at));
            }
        }
    }

    private long other(ColumnVector values, int at) {
        switch (nativeType) {
            case DOUBLE:
                return Double.doubleToRawLongBits(values.getDouble(at));
            case FLOAT:
                return Integer.toUnsignedLong(Float.floatToRawIntBits(values.getFloat(at)));
            case SHORT:
                return Short.toUnsignedLong(values.getShort(at));
            case BYTE:
                boolean isBoolean = column.dataType() instanceof BooleanType;
                return isBoolean ? (values.getBoolean(at) ? 1 : 0) : Byte.toUnsignedLong(values.getByte(at));
            default:
                DecimalType decimal = (DecimalType) column.dataType();
                return values.getDecimal(at, decimal.precision(), decimal.scale())
                        .toUnscaledLong();
        }
    }
}
