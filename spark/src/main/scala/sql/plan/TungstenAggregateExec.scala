package org.apache.spark.sql.tungsten
package plan

import dev.tungsten.spark.versions.SqlVersions
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, Expression, NamedExpression}
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression
import org.apache.spark.sql.catalyst.expressions.codegen.{CodegenContext, ExprCode}
import org.apache.spark.sql.execution.{InputAdapter, SparkPlan, WholeStageCodegenExec}
import org.apache.spark.sql.execution.aggregate.HashAggregateExec

import input.Input
import run.Groups
import spec.AggregateResults

/** The plan node `TungstenAggregate`, in the place of a hash aggregate. */
final class TungstenAggregateExec(
    requiredChildDistributionExpressions: Option[Seq[Expression]],
    isStreaming: Boolean,
    numShufflePartitions: Option[Int],
    groupingExpressions: Seq[NamedExpression],
    aggregateExpressions: Seq[AggregateExpression],
    aggregateAttributes: Seq[Attribute],
    initialInputBufferOffset: Int,
    resultExpressions: Seq[NamedExpression],
    child: SparkPlan)
    extends HashAggregateExec(
      requiredChildDistributionExpressions,
      isStreaming,
      numShufflePartitions,
      groupingExpressions,
      aggregateExpressions,
      aggregateAttributes,
      initialInputBufferOffset,
      resultExpressions,
      child
    )
    with AggregateExec {
  override protected def sparksNode: SparkPlan = super.withNewChildInternal(child)

  override protected def withNewChildInternal(newChild: SparkPlan): HashAggregateExec =
    TungstenAggregateExec.like(this, newChild)

  override protected def doExecute(): RDD[InternalRow] = OperatorExec.rowsOf(operators())

  override protected def operators(): RDD[Input] = withResults(groupsOf(child, Groups.Whole))

  /** For an exchange that lets groups come in parts: the columns of each partition, and how they become those parts. */
  def executeInParts(): (RDD[Input], Input => Input) = executeQuery(aggregation(child, Groups.InParts))

  /** Result expressions are evaluated in the parent's generated code. A node that has none stays out of that code, and
    * passes its groups on in batches, which is quicker.
    */
  override def supportCodegen: Boolean = super.supportCodegen && AggregateResults.of(this).isDefined

  /** This node is the leaf of its whole-stage pipeline. Nodes that Spark has put below it in the same pipeline run as a
    * separate pipeline.
    */
  override def inputRDDs(): Seq[RDD[InternalRow]] = {
    val source = child match {
      case adapter: InputAdapter => adapter.child
      case _                     => SqlVersions.withSessionOf(this, () => WholeStageCodegenExec(child)(0))
    }
    Seq(OperatorExec.rowsOf(groupsOf(source, Groups.Whole)))
  }

  /** A loop over the pipeline's input, which is the groups, with the parent's source inside it. A result is only source
    * code until a parent asks for it. So a HAVING clause or a join that drops the group keeps it from being evaluated,
    * and the pipeline's own partition index seeds it.
    */
  override protected def doProduce(code: CodegenContext): String = {
    val results = AggregateResults.of(this).get
    val groups =
      code.addMutableState("scala.collection.Iterator", "groups", name => s"$name = inputs[0];", forceInline = true)
    val (group, name) = (code.freshName("group"), code.freshName("outputGroup"))
    def generate(bound: Seq[Expression], from: Seq[ExprCode]) = {
      code.currentVars = from
      bound.map(_.genCode(code))
    }
    code.INPUT_ROW = group
    val fields = generate(results.fields, null)
    val readFields = evaluateVariables(fields)
    val values = generate(results.values, fields)
    val computeValues = evaluateVariables(values)
    val outputs = generate(results.outputs, values)
    // Nondeterministic results are evaluated for every group, even one that a parent drops, as in Spark.
    val drawFromSeeds = evaluateNondeterministicVariables(output, outputs, resultExpressions)
    val body = Seq(readFields, computeValues, drawFromSeeds, consume(code, outputs)).mkString("\n")
    val outputGroup =
      code.addNewFunction(name, s"private void $name(InternalRow $group) throws java.io.IOException {\n$body\n}")
    s"""while ($limitNotReachedCond $groups.hasNext()) {
       |  $outputGroup((InternalRow) $groups.next());
       |  if (shouldStop()) return;
       |}""".stripMargin
  }
}

object TungstenAggregateExec {
  def like(node: HashAggregateExec, child: SparkPlan): TungstenAggregateExec = new TungstenAggregateExec(
    node.requiredChildDistributionExpressions,
    node.isStreaming,
    node.numShufflePartitions,
    node.groupingExpressions,
    node.aggregateExpressions,
    node.aggregateAttributes,
    node.initialInputBufferOffset,
    node.resultExpressions,
    child
  )
}
