package dev.tungsten.spark.report;

import dev.tungsten.spark.config.ExecutorResources;
import dev.tungsten.spark.config.Names;
import dev.tungsten.spark.config.OperatorKind;
import dev.tungsten.spark.config.Settings;
import dev.tungsten.spark.jni.NativeLibrary;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import org.apache.commons.text.StringEscapeUtils;
import org.apache.spark.SparkConf;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.Tuple2;

/** What the driver says of the settings: what they turn on, and which of them do nothing. */
public final class Startup {
    private static final Logger LOG = LoggerFactory.getLogger(Startup.class);
    private static final Set<String> WARNED_OF = ConcurrentHashMap.newKeySet();

    private Startup() {}

    /** Logs the startup line, and warns of unknown keys. Call it once, after the plug-in has added its settings. */
    public static void announce(SparkConf conf) {
        Settings.logLevel(conf).ifPresent(LogLevel::set);
        LOG.info("{}", describe(conf));
        WARNED_OF.clear();
        for (Tuple2<String, String> setting : conf.getAll()) {
            warnIfUnknown(setting._1());
        }
    }

    /** Warns, once for each key, if a session's setting is none of ours or is one that a session cannot change. */
    public static void checkSessionSetting(String key, String value, SparkConf application) {
        warnIfUnknown(key);
        if (Names.isStatic(key) && !value.equals(application.get(key, null)) && WARNED_OF.add(key)) {
            LOG.warn("Setting {} in a session does nothing. Set it before the application starts", key);
        }
    }

    private static void warnIfUnknown(String key) {
        Names.meantBy(key)
                .filter(nearest -> WARNED_OF.add(key))
                .ifPresent(nearest -> LOG.warn(
                        "Tungsten has no setting {}. The nearest is {}", StringEscapeUtils.escapeJava(key), nearest));
    }

    /** Whether the settings turn on any part of Tungsten. */
    static boolean isOn(SparkConf conf) {
        return Settings.isEnabled(conf)
                && (Settings.lists(conf, "spark.shuffle.manager", Names.MANAGER)
                        || Settings.lists(conf, "spark.sql.extensions", Names.EXTENSIONS));
    }

    /** Such as "Tungsten 0.1.0: codec packed; operators sort, exchange, aggregate; pool 96 MiB on each executor". */
    static String describe(SparkConf conf) {
        boolean shuffles = Settings.lists(conf, "spark.shuffle.manager", Names.MANAGER);
        List<String> operators = Arrays.stream(OperatorKind.values())
                .filter(operator -> Settings.lists(conf, "spark.sql.extensions", Names.EXTENSIONS))
                .filter(operator ->
                        Settings.isOn(conf, operator.setting()) && (shuffles || operator != OperatorKind.EXCHANGE))
                .map(operator -> operator.key)
                .collect(Collectors.toCollection(ArrayList::new));
        if (operators.contains(OperatorKind.JOIN.key) && Settings.isOn(conf, Names.JOIN_FILTER)) {
            operators.add("joinFilter");
        }
        return "Tungsten " + NativeLibrary.jarVersion()
                + ": " + (shuffles ? "codec " + new Settings(conf).codec : "shuffle off")
                + "; operators " + (operators.isEmpty() ? "off" : String.join(", ", operators))
                + "; pool " + (ExecutorResources.plannedPoolBytes(conf) >> 20) + " MiB on each executor";
    }
}
