package dev.tungsten.spark.sql;

import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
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
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.TimestampNTZType;
import org.apache.spark.sql.types.TimestampType;
import org.apache.spark.sql.types.UserDefinedType;
import org.apache.spark.sql.types.YearMonthIntervalType;

/** The types that native code can hash and compare as Spark does. Any that is not listed here stays with Spark. */
final class DataTypes {
  /** How a value lies in a row. Native code knows each by its ordinal. */
  enum Layout {
    NULL,
    BYTE,
    SHORT,
    INT,
    LONG,
    FLOAT,
    DOUBLE,
    LARGE_DECIMAL,
    BYTES,
    STRUCT,
    ARRAY,
    UNKNOWN
  }

  private static final int MAX_LONG_DIGITS = 18;
  /** It is new in Spark 4.1. */
  private static final String TIME_TYPE = "org.apache.spark.sql.types.TimeType";

  private DataTypes() {}

  /** The layout of the type itself, whatever is nested in it. A user-defined type's is that of its SQL type. */
  static Layout layout(DataType declared) {
    DataType type = stored(declared);
    if (type instanceof NullType) {
      return Layout.NULL;
    } else if (type instanceof BooleanType || type instanceof ByteType) {
      return Layout.BYTE;
    } else if (type instanceof ShortType) {
      return Layout.SHORT;
    } else if (type instanceof IntegerType || type instanceof DateType || type instanceof YearMonthIntervalType) {
      return Layout.INT;
    } else if (type instanceof LongType
        || type instanceof TimestampType
        || type instanceof TimestampNTZType
        || type instanceof DayTimeIntervalType
        || type.getClass().getName().equals(TIME_TYPE)) {
      return Layout.LONG;
    } else if (type instanceof FloatType) {
      return Layout.FLOAT;
    } else if (type instanceof DoubleType) {
      return Layout.DOUBLE;
    } else if (type instanceof DecimalType) {
      return ((DecimalType) type).precision() <= MAX_LONG_DIGITS ? Layout.LONG : Layout.LARGE_DECIMAL;
    } else if (type instanceof BinaryType || StringType$.MODULE$.equals(type)) {
      // A string of any collation but UTF8_BINARY is not equal to the plain string type.
      return Layout.BYTES;
    } else if (type instanceof StructType) {
      return Layout.STRUCT;
    }
    return type instanceof ArrayType ? Layout.ARRAY : Layout.UNKNOWN;
  }

  /** The type, or one nested in it, that native code does not know. */
  static Optional<DataType> unknownPart(DataType type) {
    if (layout(type) == Layout.UNKNOWN) {
      return Optional.of(type);
    }
    return nested(type).stream().map(DataTypes::unknownPart).filter(Optional::isPresent).findFirst().map(Optional::get);
  }

  /** Adds a type's layout, then a struct's number of fields, then the types nested in it. */
  static void encode(DataType type, IntStream.Builder codes) {
    codes.add(layout(type).ordinal());
    if (layout(type) == Layout.STRUCT) {
      codes.add(nested(type).size());
    }
    nested(type).forEach(part -> encode(part, codes));
  }

  private static List<DataType> nested(DataType declared) {
    DataType type = stored(declared);
    if (type instanceof StructType) {
      return Arrays.asList(Arrays.stream(((StructType) type).fields()).map(StructField::dataType).toArray(DataType[]::new));
    }
    return type instanceof ArrayType ? Arrays.asList(((ArrayType) type).elementType()) : Arrays.asList();
  }

  private static DataType stored(DataType type) {
    return type instanceof UserDefinedType ? stored(((UserDefinedType<?>) type).sqlType()) : type;
  }
}
