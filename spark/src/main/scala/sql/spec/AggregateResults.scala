package org.apache.spark.sql.tungsten
package spec

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate._
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.types.StructType

/** The output of a finishing aggregate, computed from each group's keys and buffers as Spark computes it: first every
  * function's value, and then the results from those.
  *
  * @param fields the fields of a group's row
  * @param called the functions whose values have no formula, each with the number of its buffer's first field
  * @param values the keys and each function's value, bound to those fields followed by the values of `called`
  * @param outputs the output, bound to `values`
  */
final case class AggregateResults(
    fields: Seq[Expression],
    called: Seq[(ImperativeAggregate, Int)],
    values: Seq[Expression],
    outputs: Seq[Expression]) {

  /** The output outside a whole-stage pipeline, for the groups of this partition of the node's RDD. */
  def evaluate(groups: Iterator[InternalRow], partition: Int): Iterator[InternalRow] = {
    // Values that only read a field need no row of their own.
    val arePlain = values.forall(value => value.isInstanceOf[BoundReference] || value.isInstanceOf[GetStructField])
    val inlined = outputs.map(_.transformUp { case value: BoundReference if arePlain => values(value.ordinal) })
    val output = UnsafeProjection.create(inlined)
    output.initialize(partition)
    (if (arePlain) withCalled(groups) else Expressions.evaluate(values, withCalled(groups))).map(output)
  }

  private def withCalled(groups: Iterator[InternalRow]): Iterator[InternalRow] = if (called.isEmpty) groups
  else {
    def ofObject[T](function: TypedImperativeAggregate[T], at: Int) =
      (group: InternalRow) => function.eval(function.deserialize(group.getBinary(at)))
    val functions = called.map { case (function, at) =>
      // A copy has working state of its own.
      function.withNewMutableAggBufferOffset(at) match {
        case typed: TypedImperativeAggregate[_] => ofObject(typed, at)
        case inPlace                            => (group: InternalRow) => inPlace.eval(group)
      }
    }.toArray
    val (results, joined) = (new GenericInternalRow(functions.length), new JoinedRow)
    groups.map { group =>
      functions.indices.foreach(index => results.update(index, functions(index)(group)))
      joined(group, results)
    }
  }

  /** Whether bound expressions are just the fields of a group's row, in order. */
  private def copies(bound: Seq[Expression]): Boolean =
    bound.size == fields.size && bound.map(Expressions.unaliased).zipWithIndex.forall {
      case (field: BoundReference, number) => field.ordinal == number
      case _                               => false
    }
}

object AggregateResults {

  /** The node's results, or `None` if a group's row is the node's output as it is. */
  def of(node: BaseAggregateExec): Option[AggregateResults] = {
    val (keys, calls) = (node.groupingExpressions.map(_.toAttribute), AggregateSpec.callsOf(node))
    if (calls.nonEmpty && !calls.exists(_.finishes)) None
    else {
      val group = keys ++ calls.flatMap(_.buffer)
      var called = Vector.empty[(ImperativeAggregate, Int)]
      val values = calls.zip(calls.scanLeft(keys.size)(_ + _.buffer.size)).map { case (call, at) =>
        call.function match {
          case formula: DeclarativeAggregate => Expressions.bind(Seq(formula.evaluateExpression), group).head
          // The buffer of a list is a row whose one field is the list.
          case list: CollectList =>
            GetStructField(BoundReference(at, new StructType().add("list", list.dataType, false), false), 0)
          case other =>
            called :+= other.asInstanceOf[ImperativeAggregate] -> at
            Expressions.fieldAt(group.size + called.size - 1, other)
        }
      }
      val outputs = Expressions.bind(node.resultExpressions, keys ++ node.aggregateAttributes)
      Some(AggregateResults(Expressions.fields(group), called, Expressions.fields(keys) ++ values, outputs))
        .filterNot(results => results.copies(results.values) && results.copies(results.outputs))
    }
  }
}
