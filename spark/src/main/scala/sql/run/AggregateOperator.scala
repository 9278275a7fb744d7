package org.apache.spark.sql.tungsten
package run

import java.util.concurrent.TimeUnit.NANOSECONDS

import dev.tungsten.spark.config.OperatorKind
import dev.tungsten.spark.report.TaskReport
import dev.tungsten.spark.sql.run.Figures
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.MutableProjection
import org.apache.spark.sql.execution.aggregate.TungstenAggregationIterator
import org.apache.spark.sql.execution.metric.SQLMetric

import input.Input
import spec.{AggregateSpec, Description}

/** How an aggregate's groups come out. */
sealed trait Groups extends Serializable

object Groups {

  /** Each once, in the order of their first rows. */
  case object Whole extends Groups

  /** A group may come in several parts, which a later aggregate merges. */
  case object InParts extends Groups

  /** Each once, in the order of their keys, or of their first rows if they are fewer than `few`. */
  final case class Sorted(few: Int) extends Groups
}

/** One partition's groups, as rows of keys and buffers. Each group gets its values one by one.
  *
  * @param child has the aggregate's columns
  */
final class AggregateOperator(
    child: Input,
    aggregate: AggregateSpec,
    groups: Groups,
    metrics: Map[String, SQLMetric],
    taskReport: TaskReport)
    extends Operator(OperatorKind.AGGREGATE, taskReport, aggregate.groupFields) {
  private var folded: Option[FoldedGroups] = None

  override def inputs: Seq[Input] = Seq(child)

  override def description: (String, Description.Fields) = "Aggregate" -> aggregate.description(groups match {
    case Groups.Sorted(few) => Description("Sorted" -> Description("few" -> few))
    case plain              => plain.toString
  })

  override def overflowed(function: Int, total: Long, addend: Long): Unit =
    aggregate.calls(function).addInSpark(total, addend)

  override def record(figures: Figures): Unit = {
    metrics(Operator.NativeRows).add(figures.rowsIn)
    metrics("numOutputRows").add(figures.rowsOut)
    metrics.get("aggTime").foreach(_.add(NANOSECONDS.toMillis(figures.inputNanos)))
    metrics("peakMemory").add(figures.peakMemory)
    metrics("spillSize").add(figures.spilledBytes)
    metrics.get("numTasksFallBacked").foreach(_.add(if (figures.spilledBytes > 0) 1L else 0L))
    context.taskMetrics().incPeakExecutionMemory(figures.peakMemory)
  }

  override def close(): Unit = {
    super.close()
    folded.foreach(_.close())
  }

  override def inSpark(): Iterator[InternalRow] = {
    val (folding, row) = aggregate.inSpark
    val rows = child.evaluate(row)
    groups match {
      case _ if !rows.hasNext => rows
      case Groups.Sorted(few) =>
        val sort = SortOperator.byKeys(folding.keys, folding.input, metrics - Operator.NativeRows, report) _
        folded = Some(new FoldedGroups(folding, 0, few, restarts = false, Input(rows), sort, metrics("numOutputRows")))
        folded.get
      case _ => new TungstenAggregationIterator(
          partIndex = 0,
          groupingExpressions = folding.keys,
          aggregateExpressions = folding.calls,
          aggregateAttributes = folding.values,
          initialInputBufferOffset = folding.firstBuffer,
          resultExpressions = folding.outputs,
          newMutableProjection = MutableProjection.create(_, _),
          originalInputAttributes = folding.input,
          inputIter = rows,
          testFallbackStartsAt = None,
          numOutputRows = metrics("numOutputRows"),
          peakMemory = metrics("peakMemory"),
          spillSize = metrics("spillSize"),
          avgHashProbe = metrics("avgHashProbe"),
          numTasksFallBacked = metrics("numTasksFallBacked")
        )
    }
  }
}
