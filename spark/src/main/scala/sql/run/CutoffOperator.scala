package org.apache.spark.sql.tungsten
package run

import dev.tungsten.spark.config.OperatorKind
import dev.tungsten.spark.report.TaskReport
import dev.tungsten.spark.sql.run.Figures
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.execution.metric.SQLMetric

import input.Input
import spec.{Description, KeySpec}

/** A partition's rows as they came, without most of those that Spark would pass over in picking the first `limit`.
  *
  * Spark holds up to twice `limit` candidates, and then trims them to the best `limit`. It ignores a row that does not
  * sort before the worst one kept. So it ignores every row that twice `limit` earlier rows sort before or tie with.
  */
final class CutoffOperator(
    child: Input,
    fields: Int,
    keys: KeySpec,
    limit: Int,
    metrics: Map[String, SQLMetric],
    taskReport: TaskReport)
    extends Operator(OperatorKind.TOP_N, taskReport, fields) {
  override def inputs: Seq[Input] = Seq(Input.keyed(child, keys))

  override def description: (String, Description.Fields) =
    "Cutoff" -> Description("key" -> keys.description, "rows" -> 2 * limit)

  override def record(figures: Figures): Unit = {
    metrics(Operator.NativeRows).add(figures.rowsIn)
    metrics("numOutputRows").add(figures.rowsOut)
  }

  override def inSpark(): Iterator[InternalRow] = child.rows().map { row =>
    metrics("numOutputRows").add(1)
    row
  }
}
