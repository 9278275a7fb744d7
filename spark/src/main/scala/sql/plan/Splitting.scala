package org.apache.spark.sql.tungsten
package plan

import dev.tungsten.spark.versions.SqlVersions
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.adaptive.{AQEShuffleReadExec, ExchangeQueryStageExec}
import org.apache.spark.sql.execution.exchange.{Exchange, ReusedExchangeExec}
import org.apache.spark.sql.execution.joins.BaseJoinExec

import spec.{AggregateResults, AggregateSpec}

/** A partial aggregate below an exchange that may give a group in several parts. That saves it from spilling, and from
  * hashing keys that never repeat. But where it splits depends on its memory, so nothing must be able to tell.
  *
  * @param checksumsInput whether Spark compares a checksum of the rows between a task's attempts. The task then reports
  *   one of the aggregate's input instead. That is enough, because all parts of a group go to one partition
  */
final case class Splitting(aggregate: TungstenAggregateExec, checksumsInput: Boolean)

object Splitting {

  /** The splitting of `child`, whose parent is our exchange with our writer. Without one, each group comes out once. */
  def of(child: SparkPlan): Option[Splitting] = child match {
    case aggregate: TungstenAggregateExec if isExactInParts(aggregate) =>
      val checksums = SqlVersions.checksumsRows(child.conf)
      // An attempt with other input could give the same groups. Our input checksums would then differ where Spark's
      // output checksums agree, so the input must be repeatable.
      if (checksums && !isRepeatable(child)) None else Some(Splitting(aggregate, checksums))
    case _ => None
  }

  /** Whether a later aggregate merges this one's output, and gets the same results however a group is cut into parts.
    */
  private def isExactInParts(node: TungstenAggregateExec): Boolean =
    node.requiredChildDistributionExpressions.isEmpty && AggregateResults.of(node).isEmpty &&
      AggregateSpec.callsOf(node).forall(call => !call.finishes && call.isExactInParts)

  /** Whether every attempt of a task gets the same rows from this plan. */
  private def isRepeatable(plan: SparkPlan): Boolean = plan match {
    // These read the result of an earlier stage. If that changes, Spark learns so from that stage.
    case _: Exchange | _: ReusedExchangeExec | _: ExchangeQueryStageExec | _: AQEShuffleReadExec => true
    case _ => ignoresOrder(plan) && plan.expressions.forall(_.deterministic) && plan.children.forall(isRepeatable)
  }

  /** Whether a node gives the same rows whenever its children do, in whatever order, if its expressions are
    * deterministic.
    */
  private def ignoresOrder(plan: SparkPlan): Boolean = plan match {
    case _: FileSourceScanExec | _: RangeExec | _: LocalTableScanExec                    => true
    case _: WholeStageCodegenExec | _: InputAdapter | _: ColumnarToRowExec               => true
    case _: ProjectExec | _: FilterExec | _: ExpandExec | _: GenerateExec | _: UnionExec => true
    case _: SortExec | _: BaseJoinExec                                                   => true
    case aggregate: TungstenAggregateExec => !AggregateSpec.callsOf(aggregate).exists(_.dependsOnOrder)
    case _                                => false
  }
}
