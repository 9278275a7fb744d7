package org.apache.spark.sql.tungsten
package report

import java.util.function.Consumer

import scala.collection.mutable

import org.apache.spark.SparkContext
import org.apache.spark.scheduler.{SparkListener, SparkListenerEvent}
import org.apache.spark.sql.execution.SparkPlanInfo
import org.apache.spark.sql.execution.ui._
import org.apache.spark.util.Utils
import org.slf4j.LoggerFactory

import plan.Explanation

/** Adds the reasons for a query's fallbacks to its details in the UI and in the event log, as a last update of its
  * plan.
  *
  * Spark 4's `spark.sql.extendedExplainProviders` would do this too. But it loads its class anew for each query, and
  * fails a query whose thread cannot see `--jars`.
  */
object QueryDetails extends Consumer[SparkContext] {
  private val logger = LoggerFactory.getLogger("dev.tungsten.spark.report.QueryDetails")

  /** Call it while the plug-in starts. Each listener then precedes Spark's in its queue, and hears first of a query's
    * end.
    */
  override def accept(spark: SparkContext): Unit = {
    val bus = spark.listenerBus
    bus.addToStatusQueue(
      new Listener(update => bus.findListenersByClass[SQLAppStatusListener]().foreach(_.onOtherEvent(update))))
    if (spark.isEventLogEnabled)
      bus.addToEventLogQueue(new Listener(update => spark.eventLogger.foreach(_.onOtherEvent(update))))
  }

  /** @param deliver calls Spark's listener directly, since an update posted to the bus would follow the query's end */
  private final class Listener(deliver: SparkListenerEvent => Unit) extends SparkListener {

    /** The details and the graph that Spark last gave for each running query. */
    private val shown = mutable.Map.empty[Long, (String, SparkPlanInfo)]
    private var knowsSpark = true

    override def onOtherEvent(event: SparkListenerEvent): Unit =
      try if (knowsSpark) follow(event)
      catch {
        case missing: LinkageError =>
          knowsSpark = false
          logger.warn(
            s"Tungsten's reasons are not in the UI, because it does not know this version of Spark ($missing)")
      }

    private def follow(event: SparkListenerEvent): Unit = event match {
      // A query that could not be planned has an empty graph, and asking for its plan would try that again.
      case start: SparkListenerSQLExecutionStart if start.sparkPlanInfo.nodeName.nonEmpty =>
        shown(start.executionId) = (start.physicalPlanDescription, start.sparkPlanInfo)
      case update: SparkListenerSQLAdaptiveExecutionUpdate if shown.contains(update.executionId) =>
        shown(update.executionId) = (update.physicalPlanDescription, update.sparkPlanInfo)
      case end: SparkListenerSQLExecutionEnd =>
        for (last <- shown.remove(end.executionId); query <- Option(end.qe);
          tree <- Explanation.ofFallbacks(query.executedPlan)) {
          val redacted = Utils.redact(query.executedPlan.conf.stringRedactionPattern, tree)
          deliver(SparkListenerSQLAdaptiveExecutionUpdate(end.executionId, s"${last._1}\n== Tungsten ==\n$redacted\n",
              last._2))
        }
      case _ =>
    }
  }
}
