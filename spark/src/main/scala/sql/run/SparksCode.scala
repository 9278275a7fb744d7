package org.apache.spark.sql.tungsten
package run

import org.apache.spark.{Partition, SparkContext, TaskContext}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.Attribute
import org.apache.spark.sql.execution.{LeafExecNode, SparkPlan}

/** Runs some of Spark's plan nodes as a function from rows to rows, for a task's fallback. Spark has that code only
  * inside the nodes' RDDs, or under names that differ between versions. So the driver executes the nodes over stand-in
  * leaves, and a task computes its copy of the resulting RDD.
  */
final class SparksCode private (result: RDD[InternalRow], sources: Seq[SparksCode.Source]) extends Serializable {

  /** The only partition. Getting it on the driver also makes each RDD cache its dependencies, which are serialized for
    * a task only once they are cached.
    */
  private val only = result.partitions.head

  def apply(context: TaskContext, inputs: Iterator[InternalRow]*): Iterator[InternalRow] = {
    sources.zip(inputs).foreach { case (source, rows) => source.rows = rows }
    result.compute(only, context)
  }
}

object SparksCode {

  /** The code of the nodes that `over` puts above inputs with these columns. The session must be active. */
  def of(spark: SparkContext, inputs: Seq[Attribute]*)(over: Seq[SparkPlan] => SparkPlan): SparksCode = {
    val standIns = inputs.toVector.map(StandIn(_, new Source(spark)))
    new SparksCode(over(standIns).execute(), standIns.map(_.source))
  }

  private final case class StandIn(output: Seq[Attribute], source: Source) extends LeafExecNode {
    override protected def doExecute(): RDD[InternalRow] = source
  }

  private case object OnlyPartition extends Partition {
    override def index: Int = 0
  }

  private final class Source(spark: SparkContext) extends RDD[InternalRow](spark, Nil) {
    @transient var rows: Iterator[InternalRow] = _

    override protected def getPartitions: Array[Partition] = Array(OnlyPartition)

    override def compute(split: Partition, task: TaskContext): Iterator[InternalRow] = rows
  }
}
