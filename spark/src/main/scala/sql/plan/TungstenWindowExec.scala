package org.apache.spark.sql.tungsten
package plan

import dev.tungsten.spark.versions.SqlVersions
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Alias, Expression, NamedExpression, SortOrder}
import org.apache.spark.sql.execution.SparkPlan
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.execution.window.WindowExec

import input.Input
import run.{SparksCode, WindowOperator}
import spec.WindowSpec

object WindowRule extends OperatorRule {
  override def replace: PartialFunction[SparkPlan, Either[String, SparkPlan]] = {
    case node: WindowExec if isExactly(node, classOf[WindowExec]) =>
      WindowSpec.obstacle(node)
        .orElse(because(ReadingAhead.shows(node.child),
            "its input calls a UDF or is not deterministic, with no sort between"))
        .toLeft(new TungstenWindowExec(node.windowExpression, node.partitionSpec, node.orderSpec, node.child))
  }
}

/** Spark's window, over the same fields as the native one takes and gives. It counts into our node's metrics. */
private final class SparksWindow(window: WindowSpec, input: SparkPlan, shared: Map[String, SQLMetric])
    extends WindowExec(window.calls.map(call => Alias(call.expression, "result")()), window.partitionBy, window.orderBy,
      input) {
  override lazy val metrics: Map[String, SQLMetric] = shared
}

/** The plan node `TungstenWindow`. */
final class TungstenWindowExec(
    windowExpression: Seq[NamedExpression],
    partitionSpec: Seq[Expression],
    orderSpec: Seq[SortOrder],
    child: SparkPlan)
    extends WindowExec(windowExpression, partitionSpec, orderSpec, child) with PipelinedExec {

  /** The running operator, in a task's copy of this node. */
  @transient private var running: WindowOperator = _

  override lazy val metrics: Map[String, SQLMetric] = sparksMetrics + nativeRows("windowed")

  override def nodeName: String = "TungstenWindow"

  override protected def sparksNode: SparkPlan = super.withNewChildInternal(child)

  override protected def withNewChildInternal(newChild: SparkPlan): WindowExec =
    new TungstenWindowExec(windowExpression, partitionSpec, orderSpec, newChild)

  override protected def doExecute(): RDD[InternalRow] = OperatorExec.rowsOf(operators())

  override protected def operators(): RDD[Input] = {
    val (window, shared, report) = (SqlVersions.withSessionOf(this, () => WindowSpec.of(this)), metrics, taskReport)
    val sparks = SqlVersions.withSessionOf(this,
      () => SparksCode.of(sparkContext, window.columns)(inputs => new SparksWindow(window, inputs.head, shared)))
    OperatorExec.over(OperatorExec.inputsFrom(child)) { input =>
      def evaluated(rows: Input, bound: Option[Seq[Expression]]) = bound.fold(rows)(it => Input(rows.evaluate(it)))
      running = new WindowOperator(evaluated(input, window.inputs), window, sparks, shared, report)
      evaluated(running, window.outputs)
    }
  }

  /** A merge join calls this in its task, as soon as it needs no more rows. */
  override protected[sql] def cleanupResources(): Unit = {
    if (running != null) running.close()
    super.cleanupResources()
  }
}
