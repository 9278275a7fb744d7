package org.apache.spark.sql.tungsten
package run

import dev.tungsten.spark.config.OperatorKind
import dev.tungsten.spark.report.TaskReport
import dev.tungsten.spark.sql.run.Figures
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.execution.metric.SQLMetric

import input.{Batches, Input, ReadAhead}
import spec.{Description, WindowSpec}

/** A partition's rows, each with a further field for each of a window's calls.
  *
  * @param child has the window's columns, and is sorted
  */
final class WindowOperator(
    child: Input,
    window: WindowSpec,
    sparks: SparksCode,
    metrics: Map[String, SQLMetric],
    taskReport: TaskReport)
    extends Operator(OperatorKind.WINDOW, taskReport, window.columns.size + window.calls.size) {
  override def inputs: Seq[Input] = Seq(child)

  override def reading(batches: Batches): Batches = new ReadAhead(batches)

  override def description: (String, Description.Fields) = "Window" -> window.description

  override def overflowed(function: Int, total: Long, addend: Long): Unit =
    window.calls(function).overflowInSpark(total, addend)

  override def record(figures: Figures): Unit = {
    metrics(Operator.NativeRows).add(figures.rowsIn)
    metrics("spillSize").add(figures.spilledBytes)
  }

  override def inSpark(): Iterator[InternalRow] = sparks(context, child.rows())
}
