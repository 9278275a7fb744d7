package org.apache.spark.sql.tungsten
package run

import dev.tungsten.spark.config.OperatorKind
import dev.tungsten.spark.report.TaskReport
import dev.tungsten.spark.sql.run.Figures
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.RowOrdering
import org.apache.spark.sql.execution.metric.SQLMetric

import input.Input
import spec.{Description, TopNSpec}

/** The first rows of each key, sorted by key and then in order, with ties as they came.
  *
  * @param sort is the sort of all the rows, which is never opened natively. It has the metrics and the fallback
  */
final class TopNOperator(sort: SortOperator, top: TopNSpec, metrics: Map[String, SQLMetric], taskReport: TaskReport)
    extends Operator(OperatorKind.TOP_N, taskReport, top.input.size) {
  override def inputs: Seq[Input] = sort.inputs

  override def description: (String, Description.Fields) = "TopN" -> top.description

  override def record(figures: Figures): Unit = {
    sort.record(figures)
    metrics("numOutputRows").add(figures.rowsOut)
  }

  override def close(): Unit = {
    super.close()
    sort.close()
  }

  /** Sorts with Spark's sorter and ranks here, because Spark's own node also passes the first row beyond the limit. */
  override def inSpark(): Iterator[InternalRow] = {
    val (partitions, order) =
      (RowOrdering.create(top.partitionBy, top.input), RowOrdering.create(top.orderBy, top.input))
    val outputRows = metrics("numOutputRows")
    var last: InternalRow = null
    var (number, rank) = (0L, 0L)
    sort.inSpark().filter { row =>
      val isFirst = last == null || partitions.compare(last, row) != 0
      if (isFirst) {
        number = 0
        rank = 0
      }
      number += 1
      if (rank <= top.limit && (isFirst || top.ranking == TopNSpec.RowNumber || order.compare(last, row) != 0)) {
        rank = if (top.ranking == TopNSpec.DenseRank) rank + 1 else number
        last = row.copy()
      }
      if (rank <= top.limit) outputRows.add(1)
      rank <= top.limit
    }
  }
}
