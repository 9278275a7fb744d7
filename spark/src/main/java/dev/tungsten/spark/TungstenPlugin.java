package dev.tungsten.spark;

import dev.tungsten.spark.config.Settings;
import dev.tungsten.spark.memory.NativeExecutor;
import java.util.Arrays;
import java.util.Collections;
import java.util.Map;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.PluginContext;
import org.apache.spark.api.plugin.SparkPlugin;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Turns on Tungsten's SQL operators, and on Spark 4 its shuffle manager too. Name this class in {@code spark.plugins}. */
public final class TungstenPlugin implements SparkPlugin {
  private static final Logger LOG = LoggerFactory.getLogger(TungstenPlugin.class);
  private static final String MANAGER_KEY = "spark.shuffle.manager";
  private static final String MANAGER = TungstenShuffleManager.class.getName();
  private static final String EXTENSIONS_KEY = "spark.sql.extensions";
  /** By name, since Spark SQL need not be on the class path. */
  private static final String EXTENSIONS = "dev.tungsten.spark.sql.TungstenExtensions";

  @Override
  public DriverPlugin driverPlugin() {
    return new DriverPlugin() {
      @Override
      public Map<String, String> init(SparkContext spark, PluginContext context) {
        if (Settings.isEnabled(context.conf())) {
          addExtensions(context.conf());
          setManager(context.conf(), spark.version());
        }
        return Collections.emptyMap();
      }
    };
  }

  @Override
  public ExecutorPlugin executorPlugin() {
    return new ExecutorPlugin() {
      /** Our shuffle manager does the same, but the operators also run beside other managers. */
      @Override
      public void shutdown() {
        NativeExecutor.stop();
      }
    };
  }

  private static void addExtensions(SparkConf conf) {
    String others = conf.get(EXTENSIONS_KEY, "").trim();
    if (!Arrays.asList(others.split("\\s*,\\s*")).contains(EXTENSIONS)) {
      conf.set(EXTENSIONS_KEY, others.isEmpty() ? EXTENSIONS : others + "," + EXTENSIONS);
    }
  }

  private static void setManager(SparkConf conf, String version) {
    if (conf.contains(MANAGER_KEY)) {
      if (!conf.get(MANAGER_KEY).trim().equals(MANAGER)) {
        LOG.warn("Tungsten's shuffle and exchange are off, because {} is set to {}", MANAGER_KEY, conf.get(MANAGER_KEY));
      }
    } else if (version.startsWith("3.")) {
      // The driver has made its manager by now. Executors would take the new setting, and the two would disagree.
      LOG.warn("Tungsten's shuffle and exchange are off. Spark {} needs {}={} too", version, MANAGER_KEY, MANAGER);
    } else {
      conf.set(MANAGER_KEY, MANAGER);
    }
  }
}
