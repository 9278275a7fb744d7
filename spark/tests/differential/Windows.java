package dev.tungsten.spark.differential;

import java.util.ArrayList;
import java.util.List;

/** The grammar of window functions over the columns of {@link Facts}. Each call gives a number. */
final class Windows {
    private static final String[] RANKS = {
        "row_number()", "rank()", "dense_rank()", "percent_rank()", "cume_dist()", "ntile(3)", "ntile(100)"
    };

    /** In each, % stands for the window. Spark 3.5.0 fails if a lead that ignores nulls is longer than its partition. */
    private static final String[] OFFSETS = {
        "lag(id) %",
        "lead(a, 2, -1) %",
        "lag(f, 11, r) %",
        "hash(lag(body, 2, 'none') %)",
        "hash(lead(body) %)",
        "lag(a, 2) IGNORE NULLS %",
        "lead(f) IGNORE NULLS %",
        "hash(lead(array(s, body), 0) %)"
    };

    private static final String[] AGGREGATES = {
        "count(*) %",
        "count(a, f) %",
        "sum(a) %",
        "sum(f) %",
        "sum(f) %",
        "avg(f) %",
        "avg(a) %",
        "sum(float(f)) %",
        "sum(big) %",
        "try_sum(big) %",
        "sum(cast(a AS decimal(6, 2))) %",
        "avg(cast(a AS decimal(20, 3))) %",
        "min(f) %",
        "max(id) %",
        "hash(max(body) %)",
        "hash(min(s) %)",
        "first(id) %",
        "last(a, true) %",
        "hash(first(body) %)",
        "nth_value(f, 3) %",
        "nth_value(a, 2) IGNORE NULLS %",
        "stddev(a) %"
    };

    private Windows() {}

    /**
     * A sum of calls that share their partition and order.
     *
     * @param isByNumber whether the order is one number, as a frame by range with an offset needs
     * @param isSmall whether a partition is so small that stock Spark's quadratic frames end soon
     */
    static String draw(Dice dice, String window, boolean isByNumber, boolean isSmall) {
        List<String> calls = new ArrayList<>();
        for (int left = dice.pick(1, 1, 2, 4); left > 0; left--) {
            String call = switch (dice.between(0, 3)) {
                case 0 -> dice.pick(RANKS) + " OVER (" + window + ")";
                case 1 -> dice.pick(OFFSETS).replace("%", "OVER (" + window + ")");
                default ->
                    dice.pick(AGGREGATES).replace("%", "OVER (" + window + frame(dice, isByNumber, isSmall) + ")");
            };
            calls.add("coalesce(double(" + call + "), 0.25d)");
        }
        return String.join(" + ", calls);
    }

    private static String frame(Dice dice, boolean isByNumber, boolean isSmall) {
        if (dice.oneIn(5)) {
            return "";
        }
        boolean byRange = isSmall && dice.oneIn(isByNumber ? 2 : 5);
        List<String> ends = byRange && !isByNumber
                ? List.of("CURRENT ROW")
                : List.of("20 PRECEDING", "2 PRECEDING", "CURRENT ROW", "1 FOLLOWING", "7 FOLLOWING");
        // The places before and after the list stand for the partition's own ends.
        int lower = dice.between(-1, ends.size() - 1);
        int upper = dice.between(Math.max(lower, 0), isSmall || lower < 0 ? ends.size() : ends.size() - 1);
        return " %s BETWEEN %s AND %s"
                .formatted(
                        byRange ? "RANGE" : "ROWS",
                        lower < 0 ? "UNBOUNDED PRECEDING" : ends.get(lower),
                        upper == ends.size() ? "UNBOUNDED FOLLOWING" : ends.get(upper));
    }
}
