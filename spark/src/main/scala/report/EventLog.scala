package org.apache.spark.sql.tungsten
package report

import java.util.function.BiConsumer

import dev.tungsten.spark.config.Names
import org.apache.spark.{SparkContext, SparkEnv}
import org.apache.spark.scheduler.SparkListenerEnvironmentUpdate

/** Puts facts in the event log, as Spark properties in an update of the environment. A history server would drop an
  * event of our own, since it lacks our jar, but it shows these on its Environment tab.
  */
object EventLog extends BiConsumer[SparkContext, java.util.Map[String, String]] {

  /** Call it on the thread of the event log's queue, which alone may write to the log. */
  override def accept(spark: SparkContext, facts: java.util.Map[String, String]): Unit =
    spark.eventLogger.foreach { log =>
      val conf = spark.getConf
      facts.forEach((name, value) => conf.set(Names.REPORT + name, value))
      var metrics = Map.empty[String, String]
      spark.env.metricsSystem.metricsProperties().forEach((name, value) => metrics += name.toString -> value.toString)
      // An update replaces the one before, so it must hold all that Spark's own does.
      val details = SparkEnv.environmentDetails(
        conf, spark.hadoopConfiguration, conf.get("spark.scheduler.mode", "FIFO"), spark.listJars(), spark.listFiles(),
        spark.listArchives(), metrics)
      log.onEnvironmentUpdate(SparkListenerEnvironmentUpdate(details))
    }
}
