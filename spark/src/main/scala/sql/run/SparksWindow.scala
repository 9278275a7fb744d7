package org.apache.spark.sql.tungsten
package run

import org.apache.spark.{Partition, SparkContext, TaskContext}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Alias, Attribute}
import org.apache.spark.sql.execution.LeafExecNode
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.execution.window.WindowExec

import spec.WindowSpec

/** Spark's own window, as a function of rows. Spark 3.5 has that code only inside the RDD of its node. So the driver
  * executes such a node over a stand-in, and a task computes the RDD for a partition that holds its rows.
  */
final class SparksWindow private (windowed: RDD[InternalRow]) extends Serializable {
  def apply(rows: Iterator[InternalRow], context: TaskContext): Iterator[InternalRow] =
    windowed.compute(new SparksWindow.Rows(context.partitionId(), rows), context)
}

object SparksWindow {

  /** It takes and gives the same fields as the native window. The session must be active. */
  def of(window: WindowSpec, shared: Map[String, SQLMetric]): SparksWindow = {
    val windowed = new Node(window, shared).execute()
    // An RDD takes its dependencies to a task only if they have been asked for.
    require(windowed.dependencies.nonEmpty)
    new SparksWindow(windowed)
  }

  private final class Node(window: WindowSpec, shared: Map[String, SQLMetric]) extends WindowExec(
        window.calls.map(call => Alias(call.expression, "result")()), window.partitionBy, window.orderBy,
        StandIn(window.columns)) {
    override lazy val metrics: Map[String, SQLMetric] = shared
  }

  private final case class StandIn(output: Seq[Attribute]) extends LeafExecNode {
    override protected def doExecute(): RDD[InternalRow] = new RowsRDD(sparkContext)
  }

  private final class Rows(override val index: Int, val rows: Iterator[InternalRow]) extends Partition

  private final class RowsRDD(spark: SparkContext) extends RDD[InternalRow](spark, Nil) {
    override protected def getPartitions: Array[Partition] = Array.empty

    override def compute(split: Partition, task: TaskContext): Iterator[InternalRow] = split.asInstanceOf[Rows].rows
  }
}
