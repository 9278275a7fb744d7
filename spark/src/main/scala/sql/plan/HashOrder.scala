package org.apache.spark.sql.tungsten
package plan

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.optimizer.{BuildLeft, BuildSide}
import org.apache.spark.sql.catalyst.plans.LeftExistence
import org.apache.spark.sql.execution.{ProjectExec, SortExec, SparkPlan}
import org.apache.spark.sql.execution.joins.{BaseJoinExec, SortMergeJoinExec}

/** Builds a plan of Spark's own nodes that gives the row order of `HashInOrder`, for a task that cannot run native
  * code. Spark's hash join cannot spill, so the plan numbers each side's rows, merge-joins them, and sorts the result
  * by those numbers.
  */
object HashOrder {

  /** The rows of `join` over these sides, in the order that hashing the side `held` gives. */
  def of(
      join: BaseJoinExec,
      left: SparkPlan,
      right: SparkPlan,
      condition: Option[Expression],
      held: BuildSide): SparkPlan = {
    val merged = new SortMergeJoinExec(join.leftKeys, join.rightKeys, join.joinType, condition,
      numbered(left, join.leftKeys), numbered(right, join.rightKeys), false)
    val ofLeft = merged.output(left.output.size)
    val order =
      if (LeftExistence.unapply(join.joinType).isDefined) Seq(ofLeft)
      else {
        val (build, probe) = if (held == BuildLeft) (ofLeft, merged.output.last) else (merged.output.last, ofLeft)
        // A probe row's matches come from the last to the first. Unmatched build rows come at the end, in their order.
        Seq(probe, If(IsNull(probe), build, BitwiseNot(build)))
      }
    ProjectExec(join.output, SortExec(order.map(SortOrder(_, Ascending, NullsLast, Nil)), false, merged, 0))
  }

  /** A side in the order of its keys, with each row's former place as its last column. */
  private def numbered(side: SparkPlan, keys: Seq[Expression]): SparkPlan = {
    val columns = side.output.toVector :+ Alias(MonotonicallyIncreasingID(), "number")()
    SortExec(JoinRule.orderOf(keys), false, ProjectExec(columns, side), 0)
  }
}
