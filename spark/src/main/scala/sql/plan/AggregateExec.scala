package org.apache.spark.sql.tungsten
package plan

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.expressions.aggregate.DeclarativeAggregate
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenFallback
import org.apache.spark.sql.execution.{SparkPlan, WholeStageCodegenExec}
import org.apache.spark.sql.execution.aggregate._
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}

import input.{Input, OperatorRDD, StageInput}
import run.{AggregateOperator, Groups, Operator}
import spec.{AggregateResults, AggregateSpec, Expressions}

object AggregateRule extends OperatorRule {
  override def replace: PartialFunction[SparkPlan, Either[String, SparkPlan]] = {
    case node: HashAggregateExec if isExactly(node, classOf[HashAggregateExec]) =>
      // Spark's own table folds any function of a fixed width in place, which is quicker than grouping the rows for it.
      AggregateSpec.obstacleInKeys(node).orElse(AggregateSpec.obstacleInCalls(node)).toLeft(
        TungstenAggregateExec.like(node, node.child))
    case node: ObjectHashAggregateExec if isExactly(node, classOf[ObjectHashAggregateExec]) =>
      SortedAggregateExec.obstacle(node).toLeft(SortedAggregateExec.like(node, node.child))
    case node: SortAggregateExec if isExactly(node, classOf[SortAggregateExec]) =>
      SortedAggregateExec.unsortedChild(node).flatMap { child =>
        SortedAggregateExec.obstacle(node).toLeft(SortedAggregateExec.like(node, child))
      }
  }
}

/** The plan node `TungstenAggregate`, in the place of any of Spark's three aggregates. */
trait AggregateExec extends BaseAggregateExec with PipelinedExec {
  override lazy val metrics: Map[String, SQLMetric] = {
    val sizes = Map("peakMemory" -> "peak memory", "spillSize" -> "spill size")
    val sparks = sparksMetrics
    sparks ++ (sizes -- sparks.keys).map { case (key, title) =>
      key -> SQLMetrics.createSizeMetric(sparkContext, title)
    } +
      nativeRows("aggregated")
  }

  override def nodeName: String = "TungstenAggregate"

  override def simpleString(maxFields: Int): String = renamed(super.simpleString(maxFields))

  override def verboseString(maxFields: Int): String = renamed(super.verboseString(maxFields))

  private def renamed(text: String): String = text.replaceFirst("\\w+Aggregate\\(keys?=", s"$nodeName(keys=")

  /** The node's output for its groups, outside a whole-stage pipeline. */
  protected final def withResults(groups: RDD[Input]): RDD[Input] = AggregateResults.of(this).fold(groups) { results =>
    OperatorRDD.inputs(groups) { (open, partition) =>
      val opened = open().next()
      Input(results.evaluate(opened.rows(), partition))
    }
  }

  protected final def groupsOf(source: SparkPlan, groups: Groups): RDD[Input] = {
    val (columns, aggregate) = aggregation(source, groups)
    OperatorExec.over(columns)(aggregate)
  }

  /** The aggregate's columns for the child's rows, which `source` gives, and the function that makes its operator. */
  protected final def aggregation(source: SparkPlan, groups: Groups): (RDD[Input], Input => Operator) = {
    val aggregate = new AggregateSpec(groupingExpressions, AggregateSpec.callsOf(this), inputAttributes.toVector)
    val (shared, report) = (metrics, taskReport)
    def inPipeline = source match {
      case stage: WholeStageCodegenExec if fitsPipeline(aggregate, stage) =>
        StageInput.evaluating(stage, aggregate.columns)
      case _ => None
    }
    def projected =
      OperatorExec.over(OperatorExec.inputsFrom(source))(input => Input(input.evaluate(aggregate.columns)))
    val columns = if (aggregate.takesRowsAsTheyAre) OperatorExec.inputsFrom(source) else inPipeline.getOrElse(projected)
    (columns, new AggregateOperator(_, aggregate, groups, shared, report))
  }

  /** Whether Spark generates code for all our columns, and they are few and short enough for the child's pipeline. */
  private def fitsPipeline(aggregate: AggregateSpec, stage: WholeStageCodegenExec): Boolean = {
    val evaluated =
      if (aggregate.calls.forall(_.function.isInstanceOf[DeclarativeAggregate])) expressions else aggregate.columns
    !WholeStageCodegenExec.isTooManyFields(conf, schema) &&
    !evaluated.exists(_.exists(part => part.isInstanceOf[CodegenFallback] && part.children.nonEmpty)) &&
    Expressions.sourceLength(aggregate.columns, stage.output.size) <= AggregateExec.MaxSourceInPipeline
  }
}

object AggregateExec {

  /** In the child's pipeline, all columns are evaluated in one method, and the JIT skips one of over 8,000 bytes.
    * Source of this length stays below that. Longer columns get a projection of their own, which Spark splits into
    * methods.
    */
  private val MaxSourceInPipeline = 16000
}
