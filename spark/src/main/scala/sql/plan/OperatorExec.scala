package org.apache.spark.sql.tungsten
package plan

import dev.tungsten.spark.report.{DriverReport, TaskReport}
import dev.tungsten.spark.versions.SqlVersions
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.execution.{ShuffledRowRDD, SparkPlan, WholeStageCodegenExec}
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}

import input.{ColumnScan, Input, OperatorRDD, ShuffleInput, StageInput}
import run.Operator

/** What our plan nodes have in common. Each extends the node that it replaces, so Spark's rules still know it. Its
  * constructor has the parameters of that node's, by which Spark copies it and names its fields in JSON.
  */
trait OperatorExec extends SparkPlan {

  /** Spark's own node, with the same arguments. */
  protected def sparksNode: SparkPlan

  protected final def taskReport: TaskReport = DriverReport.of(sparkContext).tasks

  /** New metrics of the kinds that Spark's node has. */
  protected final def sparksMetrics: Map[String, SQLMetric] = SqlVersions.withSessionOf(this, () => sparksNode.metrics)

  /** The metric of the rows that native code took. The `verb` says what it did with them. */
  protected final def nativeRows(verb: String): (String, SQLMetric) =
    Operator.NativeRows -> SQLMetrics.createMetric(sparkContext, s"number of rows $verb natively")

  /** This node gives the result that Spark's gives, so each can stand for the other where plans are reused. */
  override def doCanonicalize(): SparkPlan = sparksNode.canonicalized

  /** Our node must not equal the one that it replaces, or Spark would see no change and keep its own in the tree. */
  override def canEqual(other: Any): Boolean = getClass.isInstance(other)

  override def equals(other: Any): Boolean = other match {
    case node: OperatorExec => (this eq node) || canEqual(node) && productIterator.sameElements(node.productIterator)
    case _                  => false
  }
}

/** A node whose rows another of ours can take without their coming into the JVM. */
trait PipelinedExec extends OperatorExec {

  /** The node's operator for each partition. */
  protected def operators(): RDD[Input]

  /** Like `execute`, but gives each partition as one `Input`. */
  final def executeAsInput(): RDD[Input] = executeQuery(operators())
}

object OperatorExec {

  /** Executes the child of one of our nodes, in the quickest way to its rows. */
  def inputsFrom(plan: SparkPlan): RDD[Input] = {
    val direct = plan match {
      case ours: PipelinedExec => Some(ours.executeAsInput())
      case stage: WholeStageCodegenExec if stage.getClass == classOf[WholeStageCodegenExec] =>
        ColumnScan.of(stage).map(_.inputs).orElse(JoinExec.projected(stage.child)).orElse(StageInput.of(stage))
      case _ => ColumnScan.of(plan).map(_.inputs).orElse(JoinExec.projected(plan))
    }
    direct.getOrElse(plan.execute() match {
      case shuffled: ShuffledRowRDD => ShuffleInput.of(shuffled)
      case rows => OperatorRDD.inputs(rows) { (open, _) =>
          val opened = open()
          Input(opened)
        }
    })
  }

  /** The operator that `make` makes of each partition's input. */
  def over(inputs: RDD[Input])(make: Input => Input): RDD[Input] =
    OperatorRDD.inputs(inputs)((open, _) => make(open().next()))

  def rowsOf(inputs: RDD[Input]): RDD[InternalRow] = OperatorRDD.reading(inputs)((input, _) => input.rows())
}
