package org.apache.spark.sql.tungsten
package run

import java.util.concurrent.TimeUnit.NANOSECONDS

import dev.tungsten.spark.config.OperatorKind
import dev.tungsten.spark.report.TaskReport
import dev.tungsten.spark.sql.run.Figures
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Ascending, Attribute, Expression, SortOrder, UnsafeRow}
import org.apache.spark.sql.catalyst.plans.logical.LocalRelation
import org.apache.spark.sql.execution.{PlanLater, SortExec, UnsafeExternalRowSorter}
import org.apache.spark.sql.execution.metric.SQLMetric

import input.Input
import spec.{Description, KeySpec}

/** A partition's rows in order, with ties as they came.
  *
  * @param keys are absent for the sort by row content before a round robin, and in a top-N's fallback, which uses only
  *   `sparksSorter`
  * @param sparksSorter makes a sorter for the same order
  * @param metrics are those of a sort's node, or none
  */
final class SortOperator(
    child: Input,
    fields: Int,
    keys: Option[KeySpec],
    sparksSorter: () => UnsafeExternalRowSorter,
    spillAfterRecords: Long,
    metrics: Map[String, SQLMetric],
    taskReport: TaskReport)
    extends Operator(OperatorKind.SORT, taskReport, fields) {
  private var sparks: Option[UnsafeExternalRowSorter] = None

  override def inputs: Seq[Input] = Seq(keys.fold(child)(Input.keyed(child, _)))

  override def description: (String, Description.Fields) =
    "Sort" -> Description("key" -> keys.map(_.description).orNull, "spillAfterRecords" -> spillAfterRecords)

  override def record(figures: Figures): Unit = {
    metrics.get(Operator.NativeRows).foreach(_.add(figures.rowsIn))
    record(figures.sortNanos, figures.peakMemory, figures.spilledBytes)
  }

  override def inSpark(): Iterator[InternalRow] = {
    val (sorter, spilledBefore) = (sparksSorter(), context.taskMetrics().memoryBytesSpilled)
    sparks = Some(sorter)
    val sorted = sorter.sort(child.rows().asInstanceOf[Iterator[UnsafeRow]])
    record(sorter.getSortTimeNanos, sorter.getPeakMemoryUsage, context.taskMetrics().memoryBytesSpilled - spilledBefore)
    sorted
  }

  override def close(): Unit = {
    super.close()
    sparks.foreach(_.cleanupResources())
  }

  private def record(sortNanos: Long, peakMemory: Long, spillSize: Long): Unit = if (metrics.nonEmpty) {
    metrics.get("sortTime").foreach(_.add(NANOSECONDS.toMillis(sortNanos)))
    metrics("peakMemory").add(peakMemory)
    metrics("spillSize").add(spillSize)
    context.taskMetrics().incPeakExecutionMemory(peakMemory)
  }
}

object SortOperator {

  /** A sort that brings equal keys together, in ascending order, for rows of these columns. */
  def byKeys(
      keys: Seq[Expression],
      columns: Seq[Attribute],
      metrics: Map[String, SQLMetric],
      report: TaskReport)(rows: Input): SortOperator = {
    val order = keys.map(SortOrder(_, Ascending))
    val sparks = () => stableSorter(SortExec(order, global = false, PlanLater(LocalRelation(columns: _*)), 0))
    new SortOperator(rows, columns.size, Some(KeySpec.ofSort(order, columns)), sparks, Long.MaxValue, metrics, report)
  }

  /** Spark's sorter, made stable. Its radix sort of a single key reorders ties when the key has nulls. Naming the key
    * twice turns the radix sort off.
    */
  def stableSorter(sort: SortExec): UnsafeExternalRowSorter = {
    val order = sort.sortOrder
    val keys = if (order.size == 1 && order.head.nullable) order ++ order else order
    SortExec(keys, sort.global, sort.child, sort.testSpillFrequency).createSorter()
  }
}
