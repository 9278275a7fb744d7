package dev.tungsten.spark.sql.input;

import java.io.Serializable;
import java.util.Arrays;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/**
 * A column of a scan that is a field of a join's key. Each key has a 64-bit code, and equal keys have equal codes. A
 * key of one number is its own code, whatever its width.
 */
public final class KeyColumn implements Serializable {
    private static final long serialVersionUID = 1;
    /** It is odd, so a code that is multiplied by it loses nothing. */
    private static final long MULTIPLIER = 0x9E37_79B9_7F4A_7C15L;

    private enum Kind {
        BYTE,
        SHORT,
        INT,
        LONG,
        DECIMAL,
        STRING
    }

    /** The column's number in the scan. */
    public final int ordinal;

    private final DataType type;
    private final Kind kind;

    /** The column with this number, whose type this class {@link #takes}. */
    public KeyColumn(int ordinal, DataType type) {
        this.ordinal = ordinal;
        this.type = type;
        kind = kindOf(type);
    }

    public static boolean takes(DataType type) {
        return kindOf(type) != null;
    }

    private static Kind kindOf(DataType type) {
        if (DataTypes.ByteType.equals(type)) {
            return Kind.BYTE;
        } else if (DataTypes.ShortType.equals(type)) {
            return Kind.SHORT;
        } else if (DataTypes.IntegerType.equals(type) || DataTypes.DateType.equals(type)) {
            return Kind.INT;
        } else if (DataTypes.LongType.equals(type)
                || DataTypes.TimestampType.equals(type)
                || DataTypes.TimestampNTZType.equals(type)) {
            return Kind.LONG;
        } else if (type instanceof DecimalType && ((DecimalType) type).precision() <= Decimal.MAX_LONG_DIGITS()) {
            return Kind.DECIMAL;
        }
        // A string with a collation has a type that does not equal this one.
        return DataTypes.StringType.equals(type) ? Kind.STRING : null;
    }

    /** Whether its codes are hashes, which take several times as long to get as a number does. */
    boolean isHashed() {
        return kind == Kind.STRING;
    }

    /**
     * The code of a key whose earlier fields have the code {@code earlier}, and whose last is this value of Spark's.
     */
    long extend(long earlier, Object value) {
        switch (kind) {
            case DECIMAL:
                return extend(earlier, unscaled((Decimal) value));
            case STRING:
                return extend(earlier, value.hashCode());
            default:
                return extend(earlier, ((Number) value).longValue());
        }
    }

    private static long extend(long earlier, long value) {
        return earlier * MULTIPLIER + value;
    }

    /**
     * Reads the keys of the rows whose numbers are the first {@code count} in {@code rows}. Those with a null in their
     * key are removed, since they match nothing. Returns how many remain, which is how many codes were written.
     */
    static int readCodes(KeyColumn[] key, ColumnarBatch batch, int[] rows, int count, long[] codes) {
        for (KeyColumn column : key) {
            count = NullFilter.keepNotNull(batch.column(column.ordinal), rows, count);
        }
        Arrays.fill(codes, 0, count, 0);
        for (KeyColumn column : key) {
            column.extendAll(batch.column(column.ordinal), rows, count, codes);
        }
        return count;
    }

    private void extendAll(ColumnVector values, int[] rows, int count, long[] codes) {
        if (kind == Kind.INT) {
            extendByInts(values, rows, count, codes);
        } else if (kind == Kind.LONG) {
            extendByLongs(values, rows, count, codes);
        } else {
            for (int i = 0; i < count; i++) {
                codes[i] = extend(codes[i], other(values, rows[i]));
            }
        }
    }

    private static void extendByInts(ColumnVector values, int[] rows, int count, long[] codes) {
        for (int i = 0; i < count; i++) {
            codes[i] = extend(codes[i], values.getInt(rows[i]));
        }
    }

    private static void extendByLongs(ColumnVector values, int[] rows, int count, long[] codes) {
        for (int i = 0; i < count; i++) {
            codes[i] = extend(codes[i], values.getLong(rows[i]));
        }
    }

    private long other(ColumnVector values, int row) {
        switch (kind) {
            case BYTE:
                return values.getByte(row);
            case SHORT:
                return values.getShort(row);
            case DECIMAL:
                DecimalType decimal = (DecimalType) type;
                return unscaled(values.getDecimal(row, decimal.precision(), decimal.scale()));
            default:
                return values.getUTF8String(row).hashCode();
        }
    }

    /** Spark's key row holds a decimal at the scale of its type, and holds null for one that does not fit that. */
    private long unscaled(Decimal value) {
        DecimalType decimal = (DecimalType) type;
        return value.changePrecision(decimal.precision(), decimal.scale()) ? value.toUnscaledLong() : 0;
    }
}
