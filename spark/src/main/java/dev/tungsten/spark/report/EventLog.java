package dev.tungsten.spark.report;

import dev.tungsten.spark.config.Names;
import dev.tungsten.spark.versions.Scala;
import java.util.Map;
import java.util.Properties;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkEnv$;
import org.apache.spark.scheduler.SparkListenerEnvironmentUpdate;

/**
 * Puts facts in the event log, as Spark properties in an update of the environment. A history server would drop an
 * event of our own, since it lacks our jar, but it shows these on its Environment tab.
 */
final class EventLog {
  private EventLog() {}

  /** Call it on the thread of the event log's queue, which alone may write to the log. */
  static void write(SparkContext spark, Map<String, String> facts) {
    if (spark.eventLogger().isEmpty()) {
      return;
    }
    SparkConf conf = spark.getConf();
    facts.forEach((name, value) -> conf.set(Names.REPORT + name, value));
    // An update replaces the one before, so it must hold all that Spark's own does.
    Object details =
        Scala.call(
            SparkEnv$.MODULE$,
            "environmentDetails",
            conf,
            Scala.<Object>call(spark, "hadoopConfiguration"),
            conf.get("spark.scheduler.mode", "FIFO"),
            Scala.<Object>call(spark, "listJars"),
            Scala.<Object>call(spark, "listFiles"),
            Scala.<Object>call(spark, "listArchives"),
            toScala(spark.env().metricsSystem().metricsProperties()));
    spark.eventLogger().get().onEnvironmentUpdate(Scala.construct(SparkListenerEnvironmentUpdate.class, details));
  }

  private static Object toScala(Properties properties) {
    Object map = Scala.call(scala.collection.immutable.Map$.MODULE$, "empty");
    for (String name : properties.stringPropertyNames()) {
      map = Scala.call(map, "updated", name, properties.getProperty(name));
    }
    return map;
  }
}
