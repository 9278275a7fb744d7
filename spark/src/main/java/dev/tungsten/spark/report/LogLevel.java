package dev.tungsten.spark.report;

import dev.tungsten.spark.config.Names;
import org.apache.logging.log4j.Level;
import org.apache.logging.log4j.core.config.Configurator;

/** Gives our loggers a level of their own. Spark's shells and PySpark then let their lines through to the console. */
final class LogLevel {
    private LogLevel() {}

    static void set(String name) {
        Level level = Level.toLevel(name, null);
        if (level == null) {
            throw new IllegalArgumentException(Names.LOG_LEVEL + " must be a level such as INFO, WARN or OFF");
        }
        Configurator.setLevel("dev.tungsten.spark", level);
    }
}
