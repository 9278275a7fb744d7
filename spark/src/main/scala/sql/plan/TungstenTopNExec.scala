package org.apache.spark.sql.tungsten
package plan

import dev.tungsten.spark.versions.SqlVersions
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Ascending, Expression, NullsFirst, SortOrder}
import org.apache.spark.sql.execution.{SortExec, SparkPlan, TakeOrderedAndProjectExec}
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.execution.window.{WindowGroupLimitExec, WindowGroupLimitMode}

import input.Input
import run.{SortOperator, TopNOperator}
import spec.{NothingToTake, TopNSpec}

object TopNRule extends OperatorRule {
  override def replace: PartialFunction[SparkPlan, Either[String, SparkPlan]] = {
    case node: WindowGroupLimitExec if isExactly(node, classOf[WindowGroupLimitExec]) =>
      node.child match {
        case sort: TungstenSortExec if isSortFor(node, sort) =>
          TopNSpec.of(node).obstacle.toLeft(new TungstenTopNExec(
              node.partitionSpec, node.orderSpec, node.rankLikeFunction, node.limit, node.mode, sort.child))
        case _: SortExec => Left("it has no native sort of its own")
        case _           => Left(NothingToTake.InputInOrder)
      }
    case node: TakeOrderedAndProjectExec
        if isExactly(node, classOf[TakeOrderedAndProjectExec]) && TungstenCutoffExec.paysBelow(node) =>
      TungstenCutoffExec.addTo(node)
  }

  private def isSortFor(node: WindowGroupLimitExec, sort: SortExec): Boolean = {
    val needed = node.requiredChildOrdering.head
    !sort.global && sort.sortOrder.size == needed.size && SortOrder.orderingSatisfies(sort.sortOrder, needed)
  }
}

/** The plan node `TungstenTopN`. It stands for a `WindowGroupLimit` and the sort below it, so its child is unsorted. */
final class TungstenTopNExec(
    partitionSpec: Seq[Expression],
    orderSpec: Seq[SortOrder],
    rankLikeFunction: Expression,
    limit: Int,
    mode: WindowGroupLimitMode,
    child: SparkPlan)
    extends WindowGroupLimitExec(partitionSpec, orderSpec, rankLikeFunction, limit, mode, child) with PipelinedExec {

  /** The running operator, in a task's copy of this node. */
  @transient private var running: TopNOperator = _

  override lazy val metrics: Map[String, SQLMetric] =
    SqlVersions.withSessionOf(this, () => sparksSort(child).metrics) ++ sparksMetrics + nativeRows("ranked")

  override def nodeName: String = "TungstenTopN"

  override def requiredChildOrdering: Seq[Seq[SortOrder]] = Seq(Nil)

  override def outputOrdering: Seq[SortOrder] = partitionSpec.map(SortOrder(_, Ascending, NullsFirst, Nil)) ++ orderSpec

  private def sparksSort(of: SparkPlan): SortExec = SortExec(outputOrdering, false, of, 0)

  override protected def sparksNode: SparkPlan = super.withNewChildInternal(sparksSort(child))

  override protected def withNewChildInternal(newChild: SparkPlan): WindowGroupLimitExec =
    new TungstenTopNExec(partitionSpec, orderSpec, rankLikeFunction, limit, mode, newChild)

  override protected def doExecute(): RDD[InternalRow] = OperatorExec.rowsOf(operators())

  override protected def operators(): RDD[Input] = {
    val (top, shared, report) = (TopNSpec.of(this), metrics, taskReport)
    OperatorExec.over(OperatorExec.inputsFrom(child)) { input =>
      val sorter = () => SortOperator.stableSorter(sparksSort(child))
      val sort = new SortOperator(input, top.input.size, None, sorter, Long.MaxValue, shared, report)
      running = new TopNOperator(sort, top, shared, report)
      running
    }
  }

  /** A merge join calls this in its task, as soon as it needs no more rows. */
  override protected[sql] def cleanupResources(): Unit = {
    if (running != null) running.close()
    super.cleanupResources()
  }
}
