package org.apache.spark.sql.tungsten
package spec

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.optimizer.NormalizeNaNAndZero
import org.apache.spark.sql.execution.SparkPlan

/** The keys of a sort, an exchange or a join. Native code reads plain columns from the rows themselves. If any key is
  * computed, Spark evaluates them all into a key row, which goes before its row in the batch.
  *
  * @param bound the keys' values, bound to the rows
  */
final case class KeySpec(description: Description.Fields, bound: Seq[Expression], inKeyRows: Boolean)

object KeySpec {

  /** Each of `keys` is an expression, or a `SortOrder` around one. */
  def of(keys: Seq[Expression], input: Seq[Attribute]): KeySpec = {
    val plain = keys.flatMap(key => Expressions.field(value(key), input))
    val inKeyRows = plain.size < keys.size
    val columns = keys.zip(if (inKeyRows) keys.indices else plain).map { case (key, field) => column(key, field) }
    val fields = if (inKeyRows) keys.size else input.size
    val description = Description("fields" -> fields, "columns" -> Description.list(columns), "inKeyRows" -> inKeyRows)
    KeySpec(description, Expressions.bind(keys.map(value), input), inKeyRows)
  }

  /** One key, whose value is in this field. */
  def column(key: Expression, field: Int): Description.Fields = {
    val order = Some(key).collect { case order: SortOrder => order }
    Description(
      "field" -> field,
      "dataType" -> Description.ofType(key.dataType),
      "descending" -> order.exists(_.direction == Descending),
      "nullsLast" -> order.exists(_.nullOrdering == NullsLast)
    )
  }

  /** The field of `input` that compares as `key` does, if there is one. Native code's order normalises floats itself.
    */
  def plainField(key: Expression, input: Seq[Attribute]): Option[Int] = key match {
    case KnownFloatingPointNormalized(normalized: NormalizeNaNAndZero) => Expressions.field(normalized.child, input)
    case _                                                             => Expressions.field(key, input)
  }

  /** The keys of a sort. Spark's sorter evaluates each by itself, where its exchange shares their parts. */
  def ofSort(order: Seq[SortOrder], input: Seq[Attribute]): KeySpec = {
    val keys = of(order, input)
    keys.copy(bound = keys.bound.map(Expressions.unshared))
  }

  /** Why native code cannot take these keys, if it cannot. */
  def obstacle(keys: Seq[Expression]): Option[String] = keys.flatMap { key =>
    val unknown = Description.unknownPart(key.dataType).map(part => s"a key holds the type ${part.simpleString}")
    unknown.orElse(because(!key.deterministic, "a key is not deterministic"))
  }.headOption

  /** Why a sort of `child` cannot have these keys, if it cannot. We evaluate every key once for every row. Spark's
    * sorter does that with the first key only, and evaluates keys again in each comparison, as far as the rows tie.
    */
  def obstacleToSorting(keys: Seq[SortOrder], child: SparkPlan): Option[String] = {
    // An exchange has evaluated its keys for all the rows, so those cannot fail any more.
    def passed = child.outputPartitioning match {
      case byKeys: Expression => byKeys.children.map(value)
      case _                  => Nil
    }
    def mayFail(key: SortOrder) = Effects.mayFail(key.child) && !passed.exists(_.semanticEquals(key.child))
    because(keys.exists(Effects.countsCalls), "a key calls a UDF or is not deterministic")
      .orElse(because(keys.drop(1).exists(mayFail), "a key that Spark evaluates only for ties could raise an error"))
      .orElse(obstacle(keys))
  }

  private def value(key: Expression): Expression = key match {
    case order: SortOrder => order.child
    case _                => key
  }
}
