package org.apache.spark.sql.tungsten
package plan

import scala.collection.mutable

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.SortOrder
import org.apache.spark.sql.execution.{SortExec, SparkPlan}
import org.apache.spark.sql.execution.exchange.BroadcastExchangeLike
import org.apache.spark.sql.execution.metric.SQLMetric

import input.Input
import run.SortOperator
import spec.KeySpec

object SortRule extends OperatorRule {
  override def replace: PartialFunction[SparkPlan, Either[String, SparkPlan]] = {
    case sort: SortExec if isExactly(sort, classOf[SortExec]) =>
      KeySpec.obstacleToSorting(sort.sortOrder, sort.child)
        .toLeft(new TungstenSortExec(sort.sortOrder, sort.global, sort.child, sort.testSpillFrequency))
  }
}

/** The plan node `TungstenSort`. */
final class TungstenSortExec(sortOrder: Seq[SortOrder], global: Boolean, child: SparkPlan, testSpillFrequency: Int)
    extends SortExec(sortOrder, global, child, testSpillFrequency) with PipelinedExec {
  @transient @volatile private var executed: RDD[Input] = _

  /** The running sort, in a task's copy of this node. */
  @transient private var running: SortOperator = _

  override lazy val metrics: Map[String, SQLMetric] = sparksMetrics + nativeRows("sorted")

  override def nodeName: String = "TungstenSort"

  override protected def sparksNode: SparkPlan = super.withNewChildInternal(child)

  override protected def withNewChildInternal(newChild: SparkPlan): SortExec =
    new TungstenSortExec(sortOrder, global, newChild, testSpillFrequency)

  /** The rows come in batches from native code, so generated code would gain nothing by including this node. */
  override def supportCodegen: Boolean = false

  override protected def doExecute(): RDD[InternalRow] = OperatorExec.rowsOf(operators())

  override protected def operators(): RDD[Input] = {
    if (executed == null) {
      executeSortsBelow()
      val (keys, fields, shared, report) = (KeySpec.ofSort(sortOrder, child.output), output.size, metrics, taskReport)
      val spillAfter = if (testSpillFrequency > 0) testSpillFrequency.toLong else Long.MaxValue
      executed = OperatorExec.over(OperatorExec.inputsFrom(child)) { input =>
        running =
          new SortOperator(input, fields, Some(keys), () => SortOperator.stableSorter(this), spillAfter, shared, report)
        running
      }
    }
    executed
  }

  /** Executing a plan recurses, and takes more of the stack for each of our sorts than for each of Spark's. So the
    * sorts further down go first, from the bottom up, and each recursion ends at the next of them.
    */
  private def executeSortsBelow(): Unit = {
    val unvisited = mutable.Queue(child)
    var bottomUp = List.empty[TungstenSortExec]
    while (unvisited.nonEmpty) unvisited.dequeue() match {
      // Another thread executes what is below a broadcast.
      case _: BroadcastExchangeLike                        =>
      case sort: TungstenSortExec if sort.executed != null =>
      case node =>
        bottomUp = Some(node).collect { case sort: TungstenSortExec => sort } ++: bottomUp
        unvisited ++= node.children
    }
    bottomUp.foreach(_.executeAsInput())
  }

  /** A merge join calls this in its task, as soon as it needs no more rows. */
  override protected[sql] def cleanupResources(): Unit = {
    if (running != null) running.close()
    super.cleanupResources()
  }
}
