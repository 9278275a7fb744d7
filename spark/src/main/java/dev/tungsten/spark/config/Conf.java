package dev.tungsten.spark.config;

import org.apache.spark.SparkConf;
import org.apache.spark.internal.config.ConfigEntry;
import org.apache.spark.internal.config.ConfigEntry$;
import org.apache.spark.internal.config.package$;
import org.apache.spark.network.util.JavaUtils;
import scala.Option;

/**
 * Reads settings as Spark reads them. A key that Spark declares goes through Spark's own entry, which knows its
 * default, its unit and its older names. Any other key has its {@code ${...}} references expanded and its
 * surrounding spaces removed.
 */
final class Conf {
    static {
        // Spark declares its entries when this object is initialized.
        package$.MODULE$.SHUFFLE_COMPRESS();
    }

    private final SparkConf conf;

    Conf(SparkConf conf) {
        this.conf = conf;
    }

    boolean isSet(String key) {
        return conf.contains(key);
    }

    String text(String key, String otherwise) {
        Object value = value(key);
        return value == null ? otherwise : value.toString();
    }

    boolean flag(String key, boolean otherwise) {
        String text = text(key, Boolean.toString(otherwise));
        if (!text.equalsIgnoreCase("true") && !text.equalsIgnoreCase("false")) {
            throw new IllegalArgumentException(key + " must be true or false, and is " + text);
        }
        return Boolean.parseBoolean(text);
    }

    /** One of Spark's numbers, in its entry's unit. Like Spark, it ignores a key that this version lacks. */
    long number(String key, long otherwise) {
        Object value = value(key);
        return value instanceof Number ? ((Number) value).longValue() : otherwise;
    }

    double fraction(String key, double otherwise) {
        return Double.parseDouble(text(key, Double.toString(otherwise)));
    }

    /** One of our sizes, such as `512m`. A bare number is bytes. */
    long bytes(String key, long otherwise) {
        try {
            return JavaUtils.byteStringAsBytes(text(key, Long.toString(otherwise)));
        } catch (NumberFormatException e) {
            throw new IllegalArgumentException(key + " must be a size such as 512m", e);
        }
    }

    /** Returns null for a key that is unset and has no default. */
    private Object value(String key) {
        ConfigEntry<?> entry = ConfigEntry$.MODULE$.findEntry(key);
        if (entry == null) {
            Option<String> text = conf.getWithSubstitution(key);
            return text.isDefined() ? text.get().trim() : null;
        }
        Object value = conf.get(entry);
        if (value instanceof Option) {
            return ((Option<?>) value).isDefined() ? ((Option<?>) value).get() : null;
        }
        return value;
    }
}
