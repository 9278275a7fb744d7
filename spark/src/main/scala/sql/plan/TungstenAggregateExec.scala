package org.apache.spark.sql.tungsten
package plan

import dev.tungsten.spark.versions.SqlVersions
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, Expression, NamedExpression}
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression
import org.apache.spark.sql.catalyst.expressions.codegen.{CodegenContext, CodegenFallback, ExprCode}
import org.apache.spark.sql.execution.{InputAdapter, SparkPlan, WholeStageCodegenExec}
import org.apache.spark.sql.execution.aggregate.{HashAggregateExec, ObjectHashAggregateExec, SortAggregateExec}
import org.apache.spark.sql.execution.metric.SQLMetric

import input.{Input, OperatorRDD, StageInput}
import run.AggregateOperator
import spec.{AggregateResults, AggregateSpec, Expressions}

object AggregateRule extends OperatorRule {
  override def replace: PartialFunction[SparkPlan, Either[String, SparkPlan]] = {
    case node: HashAggregateExec if isExactly(node, classOf[HashAggregateExec]) =>
      AggregateSpec.obstacle(node).toLeft(TungstenAggregateExec.like(node, node.child))
    case _: ObjectHashAggregateExec => Left("a function keeps its state in an object, as collect_list does")
    case _: SortAggregateExec => Left("Spark aggregates it by sorting")
  }
}

/** The plan node `TungstenAggregate`. */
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
    extends HashAggregateExec(requiredChildDistributionExpressions, isStreaming, numShufflePartitions, groupingExpressions, aggregateExpressions, aggregateAttributes, initialInputBufferOffset, resultExpressions, child)
    with PipelinedExec {
  override lazy val metrics: Map[String, SQLMetric] = sparksMetrics + nativeRows("aggregated")

  override def nodeName: String = "TungstenAggregate"

  override def simpleString(maxFields: Int): String = super.simpleString(maxFields).replaceFirst("HashAggregate", nodeName)

  override def verboseString(maxFields: Int): String = super.verboseString(maxFields).replaceFirst("HashAggregate", nodeName)

  override protected def sparksNode: SparkPlan = super.withNewChildInternal(child)

  override protected def withNewChildInternal(newChild: SparkPlan): HashAggregateExec = TungstenAggregateExec.like(this, newChild)

  override protected def doExecute(): RDD[InternalRow] = OperatorExec.rowsOf(operators())

  override protected def operators(): RDD[Input] = AggregateResults.of(this).fold(groupsOf(child)) { results =>
    OperatorRDD.inputs(groupsOf(child)) { (open, partition) =>
      val groups = open().next()
      Input(results.evaluate(groups.rows(), partition))
    }
  }

  /** For an exchange that lets groups come in parts: the columns of each partition, and how they become those parts. */
  def executeInParts(): (RDD[Input], Input => Input) = executeQuery(aggregation(child, splits = true))

  private def groupsOf(source: SparkPlan): RDD[Input] = {
    val (columns, aggregate) = aggregation(source, splits = false)
    OperatorExec.over(columns)(aggregate)
  }

  /** The aggregate's columns for the child's rows, which `source` gives, and the function that makes its operator. */
  private def aggregation(source: SparkPlan, splits: Boolean): (RDD[Input], Input => Input) = {
    val aggregate = new AggregateSpec(groupingExpressions, AggregateSpec.callsOf(this), inputAttributes.toVector)
    val (shared, report) = (metrics, taskReport)
    def inPipeline = source match {
      case stage: WholeStageCodegenExec if fitsPipeline(aggregate, stage) => StageInput.evaluating(stage, aggregate.columns)
      case _ => None
    }
    def projected = OperatorExec.over(OperatorExec.inputsFrom(source))(input => Input(input.evaluate(aggregate.columns)))
    val columns = if (aggregate.takesRowsAsTheyAre) OperatorExec.inputsFrom(source) else inPipeline.getOrElse(projected)
    (columns, new AggregateOperator(_, aggregate, splits, shared, report))
  }

  /** Whether Spark's own aggregate would have joined its child's pipeline, and our columns are short enough for that. */
  private def fitsPipeline(aggregate: AggregateSpec, stage: WholeStageCodegenExec): Boolean =
    !WholeStageCodegenExec.isTooManyFields(conf, schema) &&
      !expressions.exists(_.exists(part => part.isInstanceOf[CodegenFallback] && part.children.nonEmpty)) &&
      Expressions.sourceLength(aggregate.columns, stage.output.size) <= TungstenAggregateExec.MaxSourceInPipeline

  /** Results belong in the parent's generated code. Without any, the groups go on in batches, which is quicker. */
  override def supportCodegen: Boolean = super.supportCodegen && AggregateResults.of(this).isDefined

  /** This node is the leaf of its pipeline. What Spark has put in the same pipeline below it runs as one of its own. */
  override def inputRDDs(): Seq[RDD[InternalRow]] = Seq(OperatorExec.rowsOf(groupsOf(child match {
    case adapter: InputAdapter => adapter.child
    case _ => SqlVersions.withSessionOf(this, () => WholeStageCodegenExec(child)(0))
  })))

  /** A loop over the pipeline's input, which is the groups, with the parent's source inside it. A result is only source
    * code until a parent asks for it. So a HAVING clause or a join that drops the group keeps it from being evaluated,
    * and the pipeline's own partition index seeds it.
    */
  override protected def doProduce(code: CodegenContext): String = {
    val results = AggregateResults.of(this).get
    val groups = code.addMutableState("scala.collection.Iterator", "groups", name => s"$name = inputs[0];", forceInline = true)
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
    // A seed or a counter moves on for every group, even one that a parent drops.
    val drawFromSeeds = evaluateNondeterministicVariables(output, outputs, resultExpressions)
    val body = Seq(readFields, computeValues, drawFromSeeds, consume(code, outputs)).mkString("\n")
    val outputGroup = code.addNewFunction(name, s"private void $name(InternalRow $group) throws java.io.IOException {\n$body\n}")
    s"""while ($limitNotReachedCond $groups.hasNext()) {
       |  $outputGroup((InternalRow) $groups.next());
       |  if (shouldStop()) return;
       |}""".stripMargin
  }
}

object TungstenAggregateExec {

  /** In the child's pipeline, all columns are evaluated in one method, and the JIT skips one of over 8,000 bytes. Source
    * of this length stays below that. Longer columns get a projection of their own, which Spark splits into methods.
    */
  private val MaxSourceInPipeline = 16000

  def like(node: HashAggregateExec, child: SparkPlan): TungstenAggregateExec = new TungstenAggregateExec(
    node.requiredChildDistributionExpressions,
    node.isStreaming,
    node.numShufflePartitions,
    node.groupingExpressions,
    node.aggregateExpressions,
    node.aggregateAttributes,
    node.initialInputBufferOffset,
    node.resultExpressions,
    child)
}
