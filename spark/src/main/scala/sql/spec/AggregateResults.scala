package org.apache.spark.sql.tungsten
package spec

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{BoundReference, Expression, UnsafeProjection}
import org.apache.spark.sql.catalyst.expressions.aggregate.DeclarativeAggregate
import org.apache.spark.sql.execution.aggregate.HashAggregateExec

/** The output of a finishing aggregate, computed from each group's keys and buffers as Spark computes it: first every
  * function's value, and then the results from those.
  *
  * @param fields the fields of a group's row
  * @param values the keys and each function's value, bound to those fields
  * @param outputs the output, bound to those values
  */
final case class AggregateResults(fields: Seq[Expression], values: Seq[Expression], outputs: Seq[Expression]) {

  /** The output outside a whole-stage pipeline, for the groups of this partition of the node's RDD. */
  def evaluate(groups: Iterator[InternalRow], partition: Int): Iterator[InternalRow] = {
    val output = UnsafeProjection.create(outputs)
    output.initialize(partition)
    Expressions.evaluate(values, groups).map(output)
  }

  /** Whether bound expressions are just the fields of a group's row, in order. */
  private def copies(bound: Seq[Expression]): Boolean =
    bound.size == fields.size && bound.map(Expressions.unaliased).zipWithIndex.forall {
      case (field: BoundReference, number) => field.ordinal == number
      case _ => false
    }
}

object AggregateResults {

  /** There are none if a group's row is the node's output as it is. */
  def of(node: HashAggregateExec): Option[AggregateResults] = {
    val (keys, calls) = (node.groupingExpressions.map(_.toAttribute), AggregateSpec.callsOf(node))
    if (calls.nonEmpty && !calls.exists(_.finishes)) None else {
      val group = keys ++ calls.flatMap(_.buffer)
      val formulas = keys ++ calls.map(_.function.asInstanceOf[DeclarativeAggregate].evaluateExpression)
      val outputs = Expressions.bind(node.resultExpressions, keys ++ node.aggregateAttributes)
      Some(AggregateResults(Expressions.fields(group), Expressions.bind(formulas, group), outputs))
        .filterNot(results => results.copies(results.values) && results.copies(results.outputs))
    }
  }
}
