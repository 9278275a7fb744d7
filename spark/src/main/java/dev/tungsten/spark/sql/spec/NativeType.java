package dev.tungsten.spark.sql.spec;

import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.BinaryType;
import org.apache.spark.sql.types.BooleanType;
import org.apache.spark.sql.types.ByteType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DateType;
import org.apache.spark.sql.types.DayTimeIntervalType;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.DoubleType;
import org.apache.spark.sql.types.FloatType;
import org.apache.spark.sql.types.IntegerType;
import org.apache.spark.sql.types.LongType;
import org.apache.spark.sql.types.NullType;
import org.apache.spark.sql.types.ShortType;
import org.apache.spark.sql.types.StringType$;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.TimestampNTZType;
import org.apache.spark.sql.types.TimestampType;
import org.apache.spark.sql.types.UserDefinedType;
import org.apache.spark.sql.types.YearMonthIntervalType;

/** How a value lies in a row, for the types that native code can hash and compare as Spark does. */
public enum NativeType {
    NULL("Null"),
    BYTE("Byte"),
    SHORT("Short"),
    INT("Int"),
    LONG("Long"),
    FLOAT("Float"),
    DOUBLE("Double"),
    LARGE_DECIMAL("LargeDecimal"),
    BYTES("Bytes"),
    STRUCT("Struct"),
    ARRAY("Array"),
    /** Any type that stays with Spark. */
    UNKNOWN(null);

    private static final int MAX_LONG_DIGITS = 18;
    /** The time type is matched by name, because Spark has it only from 4.1. */
    private static final String TIME_TYPE = "org.apache.spark.sql.types.TimeType";

    /** Its name in native code. */
    public final String key;

    NativeType(String key) {
        this.key = key;
    }

    /** Whether a value lies in its field's slot. */
    public boolean fitsSlot() {
        return compareTo(DOUBLE) <= 0;
    }

    /** The layout of the outermost type. Types nested in it are not checked. */
    public static NativeType of(DataType declared) {
        DataType type = stored(declared);
        if (type instanceof NullType) {
            return NULL;
        } else if (type instanceof BooleanType || type instanceof ByteType) {
            return BYTE;
        } else if (type instanceof ShortType) {
            return SHORT;
        } else if (type instanceof IntegerType || type instanceof DateType || type instanceof YearMonthIntervalType) {
            return INT;
        } else if (type instanceof LongType
                || type instanceof TimestampType
                || type instanceof TimestampNTZType
                || type instanceof DayTimeIntervalType
                || type.getClass().getName().equals(TIME_TYPE)) {
            return LONG;
        } else if (type instanceof FloatType) {
            return FLOAT;
        } else if (type instanceof DoubleType) {
            return DOUBLE;
        } else if (type instanceof DecimalType) {
            return ((DecimalType) type).precision() <= MAX_LONG_DIGITS ? LONG : LARGE_DECIMAL;
        } else if (type instanceof BinaryType || StringType$.MODULE$.equals(type)) {
            // A string of any collation but UTF8_BINARY is not equal to the plain string type.
            return BYTES;
        } else if (type instanceof StructType) {
            return STRUCT;
        }
        return type instanceof ArrayType ? ARRAY : UNKNOWN;
    }

    /** The type that a row holds. For a user-defined type that is its SQL type. */
    public static DataType stored(DataType type) {
        return type instanceof UserDefinedType ? stored(((UserDefinedType<?>) type).sqlType()) : type;
    }
}
