package dev.tungsten.spark.differential;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/**
 * The table that a whole query starts from. Every step of the query keeps its columns and what is said of them here, so
 * that any step can follow any other. Only a and f hold nulls.
 *
 * <pre>
 * id    unique
 * k     a key that repeats
 * a     a small number
 * b     a divisor, which is zero only where k is a multiple of five
 * s     digits, or text that is no number
 * f     a double whose sums depend on their order
 * big   zero, but for three rows of one key, whose sum overflows unless they are added in their order
 * body  text of many sizes
 * r     what the steps have computed
 * c0... columns that make the row too wide for generated code, if there are any
 * n     what the steps have drawn from seeds and counters
 * </pre>
 */
record Facts(Table table, int rows, int partitions, boolean isHeavy) {
    private static final int WIDE = 101;
    /** Files are drawn from so few shapes that a long run writes each once and reads it often. */
    private static final int FILE_SHAPES = 30;

    /** A few thousand rows at most. */
    static Facts drawSmall(Dice dice) {
        if (dice.oneIn(3)) {
            int shape = dice.between(1, FILE_SHAPES);
            return drawSmall(new Dice(shape), shape % 2 == 0 ? "parquet" : "orc", false);
        }
        return drawSmall(dice, "", false);
    }

    /** If {@code reordered}, each partition gives its rows backwards once a map output has been lost. */
    static Facts drawSmall(Dice dice, String format, boolean reordered) {
        boolean wide = dice.oneIn(14);
        int rows = wide ? 300 : dice.pick(6, 120, 120, 600, 3600, 3600);
        int size = dice.oneIn(40) ? 3 << 20 : dice.pick(8, 8, 64, 128, 16 << 10, 16 << 10, 32 << 10, 64 << 10);
        return draw(dice, rows, dice.between(1, 3), size, wide, format, reordered);
    }

    /** Enough bytes to spill under a small budget, and at times more groups in a task than Spark's first-level map holds. */
    static Facts drawHeavy(Dice dice, boolean reordered) {
        return dice.oneIn(12)
                ? draw(dice, 240_000, 2, 8, false, "", reordered)
                : draw(dice, 18_000, dice.between(1, 2), 1200, false, "", reordered);
    }

    private static Facts draw(
            Dice dice, int rows, int partitions, int size, boolean wide, String format, boolean reordered) {
        int each = rows / partitions;
        boolean heavy = rows > 10_000;
        // The order of a floating sum shows only in a group of three rows or more, so some heavy tables have a body for
        // each key.
        boolean hasBodyOfKey = heavy && !dice.oneIn(3);
        String many = "pmod(xxhash64(id), %d)".formatted(hasBodyOfKey ? rows / 3 : rows * 2 / 3);
        String key = heavy ? many : dice.pick("id % 7", "id % 40", "id div 3", many, many);
        List<String> columns = new ArrayList<>();
        columns.add(
                "id, k, nullif(id * 7 % 1000, 14) AS a, pmod(k, 5) AS b, if(id % 7 = 3, 'n/a', string(id % 900)) AS s");
        columns.add("if(id % 11 = 5, null, hash(id) / 7d) AS f");
        columns.add("if(k >= 0, 0, if(id = 0, -9, 9)) * 1000000000000000000 AS big");
        columns.add(body(dice, hasBodyOfKey ? "k" : "id % " + rows / 2, rows, size) + " AS body, 0d AS r");
        IntStream.range(0, wide ? WIDE : 0)
                .forEach(column -> columns.add("id %% %d AS c%d".formatted(column + 2, column)));
        columns.add("0d AS n");
        String ids = "range(0, %d, 1, %d)".formatted(rows, partitions);
        if (reordered) {
            ids = "(SELECT backwards_after_loss(id, %dL) AS id FROM %s)".formatted(each, ids);
        }
        String query = "SELECT %s FROM (SELECT id, if(id IN (0, %d, %d), -1, %s) AS k FROM %s)"
                .formatted(String.join(", ", columns), each - 2, each - 1, key, ids);
        return new Facts(
                new Table(query, wide ? WIDE : 0, format),
                rows,
                format.isEmpty() ? partitions : 1,
                heavy || size > 1 << 20);
    }

    /** The expression {@code text}, padded. Some values make a key of about {@code size} bytes, and some make a whole row of that size. */
    private static String body(Dice dice, String text, int rows, int size) {
        String length = "%d - pmod(hash(%s), %d)".formatted(size + 12, text, Math.min(size + 12, 160));
        if (size > 2048) {
            int every = size > 1 << 20 ? rows : Math.max(2, rows / 30);
            length = "if(%s %% %d = 1, %s, 6)".formatted(text, every, length);
        }
        return dice.pick("concat(%1$s, repeat('x', %2$s))", "concat(repeat('x', %2$s), %1$s)")
                .formatted(text, length);
    }

    List<String> columns() {
        List<String> names = new ArrayList<>(List.of("id", "k", "a", "b", "s", "f", "big", "body", "r"));
        IntStream.range(0, table.columns()).forEach(column -> names.add("c" + column));
        names.add("n");
        return names;
    }
}
