package dev.tungsten.spark.differential;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;

/**
 * A table with the columns id (unique), c0, c1 and so on. {@link #draw} gives those random types and awkward values,
 * and {@link Facts} adds columns of its own.
 *
 * @param format the file format that it is read from, or empty if it is computed as it is read
 */
record Table(String query, int columns, String format) {
    /** Each is a type, and then values that lie at its edges or that compare in a surprising way. */
    private static final List<List<String>> TYPES = List.of(
            List.of("boolean", "true", "false"),
            List.of("tinyint", "-128", "-1", "0", "127"),
            List.of("smallint", "-32768", "-256", "255", "32767", "id % 300"),
            List.of("int", "-2147483648", "-1", "0", "65536", "2147483647", "hash(id)"),
            List.of("bigint", "-9223372036854775808", "-257", "0", "9223372036854775807", "xxhash64(id)", "id"),
            List.of("float", "'NaN'", "'-0.0'", "0", "'Infinity'", "'-Infinity'", "1e-45", "id / 7"),
            List.of(
                    "double",
                    "'NaN'",
                    "-double('NaN')",
                    "'-0.0'",
                    "0",
                    "'Infinity'",
                    "'-Infinity'",
                    "4.9e-324",
                    "-id / 7"),
            List.of("decimal(7, 2)", "-99999.99", "-0.01", "0", "id / 100"),
            List.of("decimal(18, 0)", "'999999999999999999'", "'-999999999999999999'", "-id"),
            List.of("decimal(38, 10)", "repeat('9', 28)", "'-' || repeat('9', 28)", "0", "'-0.0000000128'", "id / 3"),
            List.of("date", "'1900-01-01'", "'9999-12-31'", "date_add(date'1969-12-01', int(id % 90))"),
            List.of("timestamp", "'1969-12-31 23:59:59.999999'", "timestamp_micros(id * 1000003)"),
            List.of("timestamp_ntz", "'1950-01-01'", "'2100-01-01 00:00:00.000001'"),
            List.of("interval year to month", "'-1-1'", "'0-0'", "'2000-11'"),
            List.of("interval day to second", "'-1 00:00:00'", "'0 00:00:00.000001'"),
            List.of(
                    "string",
                    "''",
                    "'a'",
                    "'a\\0'",
                    "'a\\0b'",
                    "'é'",
                    "'日本語'",
                    "'\uD83D\uDE00'",
                    "'\uFFFD'",
                    "'12345678'"),
            List.of("string", "repeat('a long start ', 9) || id % 50", "repeat('a long start ', 9)", "string(id)"),
            List.of("string", "repeat('x', if(id % 1500 = 7, 3000000, if(id % 100 = 1, 16300 + id % 90, id % 20)))"),
            List.of("binary", "x''", "x'00'", "x'0000'", "x'00ff'", "x'ff'", "x'80'", "unhex(md5(string(id % 100)))"));

    /** The schemas of the tables whose files this JVM has written. */
    private static final Map<Table, StructType> WRITTEN = new HashMap<>();

    static Table draw(Dice dice) {
        String format = dice.pick("", "", "parquet", "parquet", "orc");
        // Only flat columns go from a file's column batches straight to our operators.
        int depth = dice.oneIn(2) ? 0 : 2;
        int columns = dice.pick(1, 3, 3, 6, 70);
        String values = IntStream.range(0, columns)
                .mapToObj(column -> value(dice, columns > 10 ? 0 : depth, columns <= 3) + " AS c" + column)
                .collect(Collectors.joining(", "));
        String range = "range(0, %d, 1, %d)".formatted(dice.pick(2, 500, 5000, 5000), dice.between(1, 3));
        return new Table("SELECT id, " + values + " FROM " + range, columns, format);
    }

    private static String value(Dice dice, int depth, boolean mayBeHuge) {
        String choice = "pmod(xxhash64(id, %d), %%d)".formatted(dice.between(0, 1 << 20));
        if (depth > 0 && dice.oneIn(3)) {
            String inner = value(dice, depth - 1, false);
            String nested = dice.oneIn(2)
                    ? "named_struct('a', %s, 'b', %s)".formatted(inner, value(dice, depth - 1, false))
                    : "transform(slice(array(id, id + 1, 0), 1, int(%s)), id -> %s)"
                            .formatted(choice.formatted(4), inner);
            return "if(%s = 0, null, %s)".formatted(choice.formatted(7), nested);
        }
        List<String> type = dice.pick(
                TYPES.stream().filter(it -> mayBeHuge || it.size() > 2).toList());
        List<String> cases = new ArrayList<>();
        for (String value : type.subList(1, type.size())) {
            cases.add("WHEN %d THEN cast(%s AS %s)".formatted(cases.size(), value, type.get(0)));
        }
        // One choice more than there are cases gives nulls.
        return "CASE %s %s END".formatted(choice.formatted(cases.size() + dice.between(0, 1)), String.join(" ", cases));
    }

    /** Makes it the view `t`. */
    void create(SparkSession spark) {
        if (format.isEmpty()) {
            spark.sql(query).createOrReplaceTempView("t");
            return;
        }
        // A round robin depends on which rows each task reads, so there is one file, whose name then cannot matter.
        String path = System.getProperty("java.io.tmpdir") + "/table-" + Integer.toHexString(hashCode());
        StructType schema = WRITTEN.computeIfAbsent(this, table -> write(spark, path));
        spark.read().schema(schema).format(format).load(path).createOrReplaceTempView("t");
    }

    private StructType write(SparkSession spark, String path) {
        Dataset<Row> rows = spark.sql(query);
        rows.coalesce(1).write().mode("overwrite").format(format).save(path);
        return rows.schema();
    }
}
