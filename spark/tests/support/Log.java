package dev.tungsten.spark;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.logging.log4j.Level;
import org.apache.logging.log4j.LogManager;
import org.apache.logging.log4j.core.LogEvent;
import org.apache.logging.log4j.core.Logger;
import org.apache.logging.log4j.core.appender.AbstractAppender;
import org.apache.logging.log4j.core.config.Configurator;
import org.apache.logging.log4j.core.config.Property;

/** Hears what one class logs, by default the manager. */
final class Log extends AbstractAppender implements AutoCloseable {
    final List<String> lines = new CopyOnWriteArrayList<>();
    private final Logger logger;

    Log() {
        this(App.MANAGER);
    }

    Log(String loggingClass) {
        super("test", null, null, false, Property.EMPTY_ARRAY);
        logger = (Logger) LogManager.getLogger(loggingClass);
        start();
        logger.addAppender(this);
        logger.setAdditive(false);
        Configurator.setLevel(loggingClass, Level.INFO);
    }

    long count(String text) {
        return lines.stream().filter(line -> line.contains(text)).count();
    }

    @Override
    public void append(LogEvent event) {
        lines.add(event.getMessage().getFormattedMessage());
    }

    @Override
    public void close() {
        logger.removeAppender(this);
    }
}
