package dev.tungsten.spark.config;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import org.apache.commons.text.similarity.LevenshteinDistance;

/** The names of our settings, and of our classes that Spark's settings name. */
public final class Names {
    public static final String ENABLED = "spark.tungsten.enabled";
    public static final String JOIN_FILTER = "spark.tungsten.sql.joinFilter.enabled";
    public static final String LOG_LEVEL = "spark.tungsten.log.level";
    /**
     * The prefix of the report in the event log. Users may copy its keys into their settings, so they get no warning.
     */
    public static final String REPORT = "spark.tungsten.report.";

    public static final String MANAGER = "dev.tungsten.spark.TungstenShuffleManager";
    public static final String PLUGIN = "dev.tungsten.spark.TungstenPlugin";
    public static final String EXTENSIONS = "dev.tungsten.spark.sql.TungstenExtensions";

    static final String CODEC = "spark.tungsten.codec";
    static final String HEAP = "spark.tungsten.spillToHeap";
    static final String MEMORY = "spark.tungsten.memory";
    static final String STRICT = "spark.tungsten.strict";

    static final String PREFIX = "spark.tungsten.";
    /** An unknown key is cut to this length, since an edit distance costs the product of the two lengths. */
    private static final int LONGEST_COMPARED = 100;

    private Names() {}

    /** Whether a setting is read only when the application starts, so that changing it in a session does nothing. */
    public static boolean isStatic(String key) {
        return Arrays.asList(CODEC, HEAP, LOG_LEVEL, MEMORY, STRICT).contains(key);
    }

    /** If {@code key} looks like one of ours and is not, the one that is nearest to it. */
    public static Optional<String> meantBy(String key) {
        if (!key.regionMatches(true, 0, PREFIX, 0, PREFIX.length()) || key.startsWith(REPORT)) {
            return Optional.empty();
        }
        List<String> known =
                new ArrayList<>(Arrays.asList(ENABLED, JOIN_FILTER, CODEC, HEAP, LOG_LEVEL, MEMORY, STRICT));
        Arrays.stream(OperatorKind.values()).map(OperatorKind::setting).forEach(known::add);
        String typed =
                key.substring(0, Math.min(key.length(), LONGEST_COMPARED)).toLowerCase(Locale.ROOT);
        Comparator<String> byDistance = Comparator.comparing(
                name -> LevenshteinDistance.getDefaultInstance().apply(typed, name));
        return known.contains(key) ? Optional.empty() : Optional.of(Collections.min(known, byDistance));
    }
}
