package org.apache.spark.sql.tungsten
package run

import dev.tungsten.spark.config.OperatorKind
import dev.tungsten.spark.report.TaskReport
import dev.tungsten.spark.sql.run.Figures
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.optimizer.{BuildLeft, BuildRight, BuildSide}
import org.apache.spark.sql.catalyst.plans.RightOuter
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.util.CompletionIterator

import input.{Batches, Input, ReadAhead}
import spec.{Description, JoinSpec}

/** How a join finds its pairs, and so in which order its rows come. */
sealed trait JoinStrategy extends Serializable

object JoinStrategy {

  /** In any order. A task hashes its smaller side, or if it cannot tell, the `likely` one. */
  final case class Hash(likely: BuildSide) extends JoinStrategy

  /** In the order of Spark's hash join that builds this side, with any memory. */
  final case class HashInOrder(side: BuildSide) extends JoinStrategy

  /** In the order of Spark's merge join, from sorted inputs. */
  case object Merge extends JoinStrategy
}

/** The joined rows of one partition of each side.
  *
  * @param freeInputs frees the sorts below, which a join may leave unread. Sorts in the join's own native pipeline are
  *   freed with that pipeline
  */
final class JoinOperator(
    left: Input,
    right: Input,
    partition: Int,
    join: JoinSpec,
    strategy: JoinStrategy,
    sparks: SparksCode,
    freeInputs: JoinOperator => Unit,
    metrics: Map[String, SQLMetric],
    taskReport: TaskReport)
    extends Operator(OperatorKind.JOIN, taskReport, join.fields.size) {

  /** The side that native code holds. */
  private val held: BuildSide = strategy match {
    case JoinStrategy.HashInOrder(side) => side
    case JoinStrategy.Merge             => if (join.joinType == RightOuter) BuildLeft else BuildRight
    case _ if join.holdsRight           => BuildRight
    case JoinStrategy.Hash(likely) => (left.plannedBytes, right.plannedBytes) match {
        case (Some(ofLeft), Some(ofRight)) => if (ofLeft < ofRight) BuildLeft else BuildRight
        case _                             => likely
      }
  }

  override lazy val condition: Option[JoinCondition] =
    if (join.testsCandidates) Some(new JoinCondition(join, held == BuildRight, partition)) else None

  override def inputs: Seq[Input] = Seq(Input.keyed(left, join.left.keys), Input.keyed(right, join.right.keys))

  override def reading(batches: Batches): Batches =
    if (strategy.isInstanceOf[JoinStrategy.Hash]) batches else new ReadAhead(batches)

  override def description: (String, Description.Fields) = {
    val side = if (held == BuildLeft) "Left" else "Right"
    "Join" -> join.description(strategy match {
      case _: JoinStrategy.Hash        => Description("Hash" -> side)
      case _: JoinStrategy.HashInOrder => Description("HashInOrder" -> side)
      case JoinStrategy.Merge          => "Merge"
    })
  }

  override def record(figures: Figures): Unit = {
    metrics(Operator.NativeRows).add(figures.rowsIn)
    metrics("numOutputRows").add(figures.rowsOut)
    metrics("peakMemory").add(figures.peakMemory)
    metrics("spillSize").add(figures.spilledBytes)
    context.taskMetrics().incPeakExecutionMemory(figures.peakMemory)
    freeInputs(this)
  }

  override def inSpark(): Iterator[InternalRow] = {
    val outputRows = metrics("numOutputRows")
    val joined = sparks(context, left.rows(), right.rows()).map { row =>
      outputRows.add(1)
      row
    }
    CompletionIterator[InternalRow, Iterator[InternalRow]](joined, freeInputs(this))
  }
}
