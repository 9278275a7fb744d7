package dev.tungsten.spark;

import dev.tungsten.spark.config.Names;
import dev.tungsten.spark.config.Settings;
import dev.tungsten.spark.memory.NativeExecutor;
import dev.tungsten.spark.memory.RunningTasks;
import dev.tungsten.spark.report.DriverReport;
import dev.tungsten.spark.report.Startup;
import dev.tungsten.spark.versions.Scala;
import java.util.Collections;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.TaskContext;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.PluginContext;
import org.apache.spark.api.plugin.SparkPlugin;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Turns on Tungsten's SQL operators, and on Spark 4 its shuffle manager too. Name this class in {@code spark.plugins}.
 */
public final class TungstenPlugin implements SparkPlugin {
    private static final Logger LOG = LoggerFactory.getLogger(TungstenPlugin.class);
    private static final String MANAGER_KEY = "spark.shuffle.manager";
    private static final String EXTENSIONS_KEY = "spark.sql.extensions";

    @Override
    public DriverPlugin driverPlugin() {
        return new DriverPlugin() {
            private SparkContext spark;

            @Override
            public Map<String, String> init(SparkContext spark, PluginContext context) {
                this.spark = spark;
                if (Settings.isEnabled(context.conf())) {
                    addExtensions(context.conf());
                    setManager(context.conf(), spark.version());
                    warnOfComet(context.conf());
                    Startup.announce(context.conf());
                    showReasonsInTheUi(spark);
                }
                return Collections.emptyMap();
            }

            /** The report begins here and not in {@code init}, because its metrics are named after the application. */
            @Override
            public void registerMetrics(String application, PluginContext context) {
                if (Settings.isEnabled(context.conf())) {
                    DriverReport.of(spark);
                }
            }
        };
    }

    @Override
    public ExecutorPlugin executorPlugin() {
        return new ExecutorPlugin() {
            private boolean enabled;

            @Override
            public void init(PluginContext context, Map<String, String> fromDriver) {
                enabled = Settings.isEnabled(context.conf());
            }

            @Override
            public void onTaskStart() {
                if (enabled) {
                    RunningTasks.enter(TaskContext.get());
                }
            }

            /** Our shuffle manager does the same, but the operators also run beside other managers. */
            @Override
            public void shutdown() {
                NativeExecutor.stop();
            }
        };
    }

    private static void addExtensions(SparkConf conf) {
        String others = conf.get(EXTENSIONS_KEY, "").trim();
        if (!Settings.lists(conf, EXTENSIONS_KEY, Names.EXTENSIONS)) {
            conf.set(EXTENSIONS_KEY, others.isEmpty() ? Names.EXTENSIONS : others + "," + Names.EXTENSIONS);
        }
    }

    private static void setManager(SparkConf conf, String version) {
        if (conf.contains(MANAGER_KEY)) {
            if (!Settings.lists(conf, MANAGER_KEY, Names.MANAGER)) {
                LOG.warn(
                        "Tungsten's shuffle and exchange are off, because {} is set to {}",
                        MANAGER_KEY,
                        conf.get(MANAGER_KEY));
            }
        } else if (version.startsWith("3.")) {
            // The driver has made its manager by now. Executors would take the new setting, and the two would disagree.
            LOG.warn(
                    "Tungsten's shuffle and exchange are off. Spark {} needs {}={} too",
                    version,
                    MANAGER_KEY,
                    Names.MANAGER);
        } else {
            conf.set(MANAGER_KEY, Names.MANAGER);
        }
    }

    private static void showReasonsInTheUi(SparkContext spark) {
        try {
            Scala.<Consumer<SparkContext>>instance("report.QueryDetails").accept(spark);
        } catch (LinkageError e) {
            LOG.warn("Tungsten's reasons are not in the UI: {}", e.toString());
        }
    }

    private static void warnOfComet(SparkConf conf) {
        if (Settings.lists(conf, "spark.plugins", "org.apache.spark.CometPlugin")
                || Settings.lists(conf, EXTENSIONS_KEY, "org.apache.comet.CometSparkSessionExtensions")) {
            LOG.warn("Tungsten's operators are off wherever Comet has put its own, because Comet changes a plan first");
        }
    }
}
