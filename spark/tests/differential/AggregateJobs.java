package dev.tungsten.spark.differential;

import static org.junit.Assert.assertTrue;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.SparkThrowable;
import org.apache.spark.sql.SparkSession;

/** GROUP BY with random keys and functions, over awkward values. No result depends on the order of rows. */
final class AggregateJobs {
    /** Each is an expression of the number {@code k}. */
    private static final String[] KEYS = {
        "k",
        "nullif(int(k), 3)",
        "k % 2 = 0",
        "tinyint(k % 100 - 50)",
        "smallint(k % 30000)",
        "null",
        "CASE k % 5 WHEN 0 THEN double('NaN') WHEN 1 THEN -0.0d WHEN 2 THEN 0.0d ELSE k / 3 END",
        "float(k) * -1",
        "cast(k AS decimal(12, 2))",
        "cast(nullif(k, 1) * (1 - k % 3) AS decimal(38, 20))",
        "date_from_unix_date(int(k))",
        "timestamp_seconds(k)",
        "make_dt_interval(0, 0, int(k))",
        "CASE k % 7 WHEN 0 THEN '' WHEN 1 THEN null ELSE concat(repeat('é', int(k % 11)), char(0), string(k)) END",
        "repeat('x', int(if(k = 2, 200000, k % 9)))",
        "unhex(hex(k))",
        "named_struct('a', nullif(k % 3, 0), 'b', string(k))",
        "array(k % 4, null, k)"
    };

    /** Each is an expression of the random long {@code h}. Floats are whole, so that their sums are exact. */
    private static final String[] NUMBERS = {
        "tinyint(h % 128)",
        "smallint(h % 32768)",
        "int(shiftright(h, 32))",
        "shiftright(h, 20)",
        "float(h % 1000)",
        "CASE h % 5000 WHEN 0 THEN double('NaN') WHEN 1 THEN double('-Infinity') ELSE double(shiftright(h, 40)) END",
        "cast(h % 1000 AS decimal(6, 2))",
        "cast(h % 100000000 / 100 AS decimal(15, 2))",
        "cast(h AS decimal(20, 0)) * cast(h % 1000 / 8 AS decimal(7, 3))",
        "cast(h AS decimal(38, 10))",
        "make_ym_interval(0, int(h % 1000))",
        "make_dt_interval(0, 0, int(h % 1000))"
    };

    /** All have one sign, so that whether a group's sum overflows does not depend on the order. */
    private static final String[] HUGE = {
        "h | -9223372036854775808", "cast(repeat('9', 38) AS decimal(38, 0))", "make_ym_interval(0, 2000000000)"
    };

    private static final int QUERIES = 2;

    private AggregateJobs() {}

    static Job draw(Dice dice) {
        List<String> queries = new ArrayList<>();
        for (int query = 0; query < QUERIES; query++) {
            queries.add(query(dice));
        }
        String ansi = dice.pick("true", "false");
        return new Job(
                "with ANSI " + ansi + ": " + String.join(";\n", queries),
                spark -> run(spark.newSession(), ansi, queries));
    }

    private static String query(Dice dice) {
        List<String> columns = new ArrayList<>();
        List<String> keys = new ArrayList<>();
        for (int key = dice.pick(1, 1, 2, 3, 10); key > 0; key--) {
            columns.add(dice.pick(KEYS) + " AS k" + key);
            keys.add("k" + key);
        }
        List<String> results = new ArrayList<>(keys);
        for (int value = dice.pick(0, 1, 2, 4, 8); value > 0; value--) {
            boolean huge = dice.oneIn(12);
            columns.add("if(h %% %d = 0, null, %s) AS v%d"
                    .formatted(dice.pick(1, 2, 9, 9), dice.pick(huge ? HUGE : NUMBERS), value));
            results.add((huge ? dice.pick("sum(%s)", "try_sum(%s)", "try_sum(%s)") : function(dice))
                            .replace("%s", "v" + value)
                    + " AS r" + value);
        }
        for (int value = dice.pick(0, 0, 1, 3); value > 0; value--) {
            // Which of 0.0 and -0.0 a function keeps depends on the order.
            String any = dice.pick(KEYS).replace("-0.0d", "2d").replace("* -1", "+ 1");
            columns.add("if(h %% %d = 0, null, %s) AS w%d"
                    .formatted(
                            dice.pick(2, 9),
                            any.replaceAll("\\bk\\b", dice.pick("pmod(h, 40)", "pmod(h, 3000)")),
                            value));
            results.add(ofAnyType(dice).replace("%s", "w" + value) + " AS a" + value);
        }
        return "SELECT %s FROM (SELECT id, h, %s FROM (SELECT id, xxhash64(id) AS h, %s AS k FROM range(0, %d, 1, %d))) GROUP BY %s"
                .formatted(
                        String.join(", ", results),
                        String.join(", ", columns),
                        dice.pick("id % 4", "id % 700", "pmod(xxhash64(id, 1), 5000)", "id div 3", "id"),
                        dice.pick(1, 300, 8000, 20_000, 20_000),
                        dice.between(1, 3),
                        (dice.oneIn(10) ? "ROLLUP(%s)" : "%s").formatted(String.join(", ", keys)));
    }

    private static String function(Dice dice) {
        String name = dice.pick("count", "sum", "avg", "min", "max", "try_sum", "try_avg");
        String call = dice.oneIn(8)
                ? dice.pick("count(*)", "count(%s, nullif(id % 3, 0))")
                : name + (dice.oneIn(6) ? "(DISTINCT %s)" : "(%s)");
        return dice.oneIn(5) ? call + " FILTER (WHERE nullif(id % 3, 1) = 0)" : call;
    }

    /** A list is sorted and hashed, since its order is that of the rows. */
    private static String ofAnyType(Dice dice) {
        String filter = dice.oneIn(5) ? " FILTER (WHERE nullif(id % 3, 1) = 0)" : "";
        String call = dice.pick(
                "min(%s)",
                "max(%s)", "max_by(%s, h)", "min_by(%s, string(h))", "approx_count_distinct(%s)", "bit_xor(h)");
        return switch (dice.between(0, 7)) {
            case 0, 1 -> "xxhash64(sort_array(collect_list(%s)" + filter + "))";
            case 2, 3 -> "xxhash64(sort_array(collect_set(%s)" + filter + "))";
            case 4 -> "percentile(h % 1000, 0.3)" + filter;
            default -> call + filter;
        };
    }

    private static List<String> run(SparkSession spark, String ansi, List<String> queries) {
        spark.conf().set("spark.sql.ansi.enabled", ansi);
        // With a small first-level map, these few rows are enough for a task to change from Spark's code to ours.
        spark.conf().set("spark.sql.codegen.aggregate.fastHashMap.capacityBit", "10");
        List<String> rows = new ArrayList<>();
        for (String query : queries) {
            try {
                rows.addAll(Job.query(query).rows().apply(spark));
            } catch (Exception failure) {
                rows.add(overflow(failure));
            }
        }
        if (spark.conf().get("spark.plugins", "").contains("Tungsten")) {
            spark.conf().set("spark.sql.adaptive.enabled", "false");
            String plans = queries.stream()
                    .map(query ->
                            spark.sql(query).queryExecution().executedPlan().toString())
                    .collect(Collectors.joining());
            assertTrue(plans, plans.contains("TungstenAggregate"));
        }
        return rows;
    }

    /** An overflow is a result too. Which of a query's sums overflows first is left open. */
    @SuppressWarnings("deprecation") // Its successor is new in 4.0.
    private static String overflow(Exception failure) {
        for (Throwable cause : ExceptionUtils.getThrowables(failure)) {
            if (cause instanceof SparkThrowable error
                    && String.valueOf(error.getErrorClass()).matches(".*(OVERFLOW|OUT_OF_RANGE).*")) {
                return "overflow";
            }
        }
        throw new IllegalStateException(failure + "", failure);
    }
}
