package dev.tungsten.spark.report;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * An application's counts so far. Each has a name: a {@link Work#key}, one of the constants here, or a fallback's text.
 */
final class Totals {
    static final String SPILLS = "spills";
    static final String SPILLED_BYTES = "spilledBytes";
    static final String FALLBACKS = "fallbacks";
    /** The names of all counts but those of single fallbacks. */
    static final List<String> NAMES = new ArrayList<>();

    /** Distinct reasons are capped, because a reason may name a user's type or function. */
    private static final int MAX_REASONS = 100;

    static {
        Work.all().forEach(work -> NAMES.add(work.key));
        NAMES.addAll(Arrays.asList(SPILLS, SPILLED_BYTES, FALLBACKS));
    }

    private final Map<String, Long> counts = new LinkedHashMap<>();
    private final Map<String, Long> fallbacks = new LinkedHashMap<>();

    Totals() {
        NAMES.forEach(name -> counts.put(name, 0L));
    }

    /** The name under which the fallbacks of one kind and reason are counted. */
    static String fallback(Work work, String reason) {
        return work.plural + ": " + reason;
    }

    synchronized void add(String name, long amount) {
        if (counts.containsKey(name)) {
            counts.merge(name, amount, Long::sum);
            return;
        }
        counts.merge(FALLBACKS, amount, Long::sum);
        boolean hasRoom = fallbacks.size() < MAX_REASONS || fallbacks.containsKey(name);
        fallbacks.merge(hasRoom ? name : "others: there are over " + MAX_REASONS + " reasons", amount, Long::sum);
    }

    synchronized long get(String name) {
        return counts.get(name);
    }

    /** Such as "shuffles 3, sorts 1, exchanges 0", with every kind of work. */
    synchronized String taken() {
        return Work.all().stream()
                .map(work -> work.plural + " " + get(work.key))
                .collect(Collectors.joining(", "));
    }

    /** Every count by its name, and under `leftToSpark` those of single fallbacks. */
    synchronized Map<String, Object> snapshot() {
        Map<String, Object> all = new LinkedHashMap<>(counts);
        all.put("leftToSpark", new LinkedHashMap<>(fallbacks));
        return all;
    }

    /** Such as "2 sorts: a key is not deterministic", the most frequent first. */
    synchronized List<String> fallbacks() {
        return fallbacks.entrySet().stream()
                .sorted(Map.Entry.<String, Long>comparingByValue().reversed())
                .map(fallback -> fallback.getValue() + " " + fallback.getKey())
                .collect(Collectors.toList());
    }
}
