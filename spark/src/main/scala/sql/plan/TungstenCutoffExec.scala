package org.apache.spark.sql.tungsten
package plan

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Expression, RowNumber, SortOrder}
import org.apache.spark.sql.execution.{SparkPlan, TakeOrderedAndProjectExec}
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.execution.window.{Partial, WindowGroupLimitExec, WindowGroupLimitMode}

import input.{ColumnScan, Input}
import run.CutoffOperator
import spec.{Expressions, KeySpec}

/** The plan node `TungstenTopN` below a `TakeOrderedAndProject`, which stays and picks among the rows that are left.
  * Like a partial `WindowGroupLimit`, it may pass more rows than its limit.
  */
final class TungstenCutoffExec(
    partitionSpec: Seq[Expression],
    orderSpec: Seq[SortOrder],
    rankLikeFunction: Expression,
    limit: Int,
    mode: WindowGroupLimitMode,
    child: SparkPlan)
    extends WindowGroupLimitExec(partitionSpec, orderSpec, rankLikeFunction, limit, mode, child) with PipelinedExec {

  override lazy val metrics: Map[String, SQLMetric] = sparksMetrics + nativeRows("ranked")

  override def nodeName: String = "TungstenTopN"

  override def requiredChildOrdering: Seq[Seq[SortOrder]] = Seq(Nil)

  override protected def sparksNode: SparkPlan = super.withNewChildInternal(child)

  override protected def withNewChildInternal(newChild: SparkPlan): WindowGroupLimitExec =
    new TungstenCutoffExec(partitionSpec, orderSpec, rankLikeFunction, limit, mode, newChild)

  override protected def doExecute(): RDD[InternalRow] = OperatorExec.rowsOf(operators())

  override protected def operators(): RDD[Input] = {
    val (keys, fields, rows) = (KeySpec.ofSort(orderSpec, child.output), output.size, limit)
    val (shared, report) = (metrics, taskReport)
    OperatorExec.over(OperatorExec.inputsFrom(child))(new CutoffOperator(_, fields, keys, rows, shared, report))
  }
}

object TungstenCutoffExec {

  /** The largest limit that gets a cutoff. Native code reserves 1.3 MB of key prefixes for it. */
  private val MaxLimit = 10000

  /** Whether a cutoff saves work below this node. Spark's comparisons are cheap. What costs is its building and copying
    * of every row of a scan, which a `ColumnScan` with plain keys avoids.
    */
  def paysBelow(node: TakeOrderedAndProjectExec): Boolean =
    (1 to MaxLimit).contains(node.limit) && ColumnScan.of(node.child).isDefined &&
      !SortOrder.orderingSatisfies(node.child.outputOrdering, node.sortOrder) &&
      node.sortOrder.forall(key => Expressions.field(key.child, node.child.output).isDefined)

  /** Why the node cannot have a cutoff, or else a copy that has one below it. */
  def addTo(node: TakeOrderedAndProjectExec): Either[String, SparkPlan] = KeySpec.obstacle(node.sortOrder).toLeft {
    node.withNewChildren(Seq(new TungstenCutoffExec(Nil, node.sortOrder, RowNumber(), node.limit, Partial, node.child)))
  }
}
