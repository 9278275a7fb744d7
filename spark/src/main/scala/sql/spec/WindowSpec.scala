package org.apache.spark.sql.tungsten
package spec

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.execution.window.WindowExec

/** What a window does. Native code takes rows of `columns`, and adds a field for each of the `calls`.
  *
  * @param inputs the values of the columns, bound to the child's rows. There are none if those rows are the columns
  * @param outputs the node's output, bound to the native rows. There is none if those rows are the output
  */
final case class WindowSpec(
    description: Description.Fields,
    partitionBy: Seq[Expression],
    orderBy: Seq[SortOrder],
    calls: Seq[WindowCall],
    columns: Seq[Attribute],
    inputs: Option[Seq[Expression]],
    outputs: Option[Seq[Expression]])

object WindowSpec {

  /** Why native code cannot run this window, if it cannot. */
  def obstacle(node: WindowExec): Option[String] = {
    val keys = node.partitionSpec ++ node.orderSpec.map(_.child)
    val computed = keys.filter(KeySpec.plainField(_, node.child.output).isEmpty)
    KeySpec.obstacle(keys)
      .orElse(because(computed.exists(Effects.countsCalls), "a key calls a UDF"))
      .orElse(because(computed.exists(Effects.mayFail), "a key could raise an error"))
      .orElse(callsOf(node).flatMap(_.obstacle).headOption)
  }

  def of(node: WindowExec): WindowSpec = {
    val (input, calls) = (node.child.output.toVector, callsOf(node))
    val columns = new WindowColumns(input)
    val partitionBy = node.partitionSpec.filterNot(_.foldable).map(columns.ofKey)
    val orderBy = node.orderSpec.filterNot(_.child.foldable).map(key => KeySpec.column(key, columns.ofKey(key.child)))
    val functions = calls.map(_.description(columns))
    val description = Description(
      "schema" -> columns.schema,
      "partitionBy" -> Description.list(partitionBy),
      "orderBy" -> Description.list(orderBy),
      "functions" -> Description.list(functions))

    val (own, computed) = (Expressions.fields(input), columns.computed)
    val fields = calls.zipWithIndex.map { case (call, number) =>
      Expressions.fieldAt(input.size + computed.size + number, call.expression)
    }
    val results = node.windowExpression.toVector.map(Expressions.unaliased(_).transform {
      case call: WindowExpression => fields(calls.indexWhere(_.expression == call))
    })
    WindowSpec(
      description,
      node.partitionSpec.toVector,
      node.orderSpec.toVector,
      calls,
      input ++ computed.map(Alias(_, "computed")().toAttribute),
      Some(own ++ Expressions.bind(computed, input).map(Expressions.unshared)).filter(_ => computed.nonEmpty),
      Some(own ++ Expressions.bind(results, input)).filter(_ => computed.nonEmpty || results != fields)
    )
  }

  private def callsOf(node: WindowExec): Vector[WindowCall] = {
    val calls = node.windowExpression.toVector.flatMap(_.collect { case call: WindowExpression => call })
    calls.distinct.map(WindowCall(_, node.orderSpec.toVector))
  }
}
