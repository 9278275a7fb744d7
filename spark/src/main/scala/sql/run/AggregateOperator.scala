package org.apache.spark.sql.tungsten
package run

import java.util.concurrent.TimeUnit.NANOSECONDS

import dev.tungsten.spark.config.OperatorKind
import dev.tungsten.spark.report.TaskReport
import dev.tungsten.spark.sql.run.Figures
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.MutableProjection
import org.apache.spark.sql.catalyst.expressions.aggregate.{AggregateExpression, PartialMerge}
import org.apache.spark.sql.execution.aggregate.TungstenAggregationIterator
import org.apache.spark.sql.execution.metric.SQLMetric

import input.Input
import spec.{AggregateSpec, Description}

/** One partition's groups, as rows of keys and buffers. Each group gets its values one by one, and the groups come in the
  * order of their first rows.
  *
  * @param child has the aggregate's columns
  * @param splits whether a group may come out in parts
  */
final class AggregateOperator(child: Input, aggregate: AggregateSpec, splits: Boolean, metrics: Map[String, SQLMetric], taskReport: TaskReport)
    extends Operator(OperatorKind.AGGREGATE, taskReport, aggregate.groupFields) {
  override def inputs: Seq[Input] = Seq(child)

  override def description: (String, Description.Fields) = "Aggregate" -> aggregate.description(splits)

  override def overflowed(function: Int, total: Long, addend: Long): Unit = aggregate.calls(function).addInSpark(total, addend)

  override def record(figures: Figures): Unit = {
    metrics(Operator.NativeRows).add(figures.rowsIn)
    metrics("numOutputRows").add(figures.rowsOut)
    metrics("aggTime").add(NANOSECONDS.toMillis(figures.inputNanos))
    metrics("peakMemory").add(figures.peakMemory)
    metrics("spillSize").add(figures.spilledBytes)
    metrics("numTasksFallBacked").add(if (figures.spilledBytes > 0) 1L else 0L)
    context.taskMetrics().incPeakExecutionMemory(figures.peakMemory)
  }

  /** Spark's hash aggregate merges the groups that each row makes alone. */
  override def inSpark(): Iterator[InternalRow] = {
    val groupsOfOne = child.evaluate(aggregate.groupOfOne)
    val keys = aggregate.keys.map(_.toAttribute)
    val merges = aggregate.calls.map(call => AggregateExpression(call.function, PartialMerge, false, None, call.expression.resultId))
    if (!groupsOfOne.hasNext) groupsOfOne else new TungstenAggregationIterator(
      partIndex = 0,
      groupingExpressions = keys,
      aggregateExpressions = merges,
      aggregateAttributes = Nil,
      initialInputBufferOffset = keys.size,
      resultExpressions = keys,
      newMutableProjection = MutableProjection.create(_, _),
      originalInputAttributes = keys ++ aggregate.calls.flatMap(_.function.inputAggBufferAttributes),
      inputIter = groupsOfOne,
      testFallbackStartsAt = None,
      numOutputRows = metrics("numOutputRows"),
      peakMemory = metrics("peakMemory"),
      spillSize = metrics("spillSize"),
      avgHashProbe = metrics("avgHashProbe"),
      numTasksFallBacked = metrics("numTasksFallBacked"))
  }
}
