package org.apache.spark.sql.tungsten
package spec

import scala.collection.mutable.ArrayBuffer

import dev.tungsten.spark.sql.spec.NativeType
import org.apache.spark.sql.catalyst.expressions.{
  Add,
  Attribute,
  AttributeReference,
  Expression,
  Literal,
  Multiply,
  NamedExpression
}
import org.apache.spark.sql.catalyst.expressions.aggregate.{AggregateExpression, DeclarativeAggregate}
import org.apache.spark.sql.execution.aggregate.BaseAggregateExec
import org.apache.spark.sql.types.BooleanType

/** The arguments for one of Spark's aggregation iterators.
  *
  * @param values name the values of the calls, for `outputs`
  * @param firstBuffer is where in the input the buffers start, if calls merge
  */
final case class Folding(
    keys: Seq[NamedExpression],
    input: Seq[Attribute],
    calls: Seq[AggregateExpression],
    values: Seq[Attribute],
    firstBuffer: Int,
    outputs: Seq[NamedExpression])

/** One aggregate up to its groups: the columns that Spark evaluates for each row, and what is done with them. */
final class AggregateSpec(val keys: Seq[NamedExpression], val calls: Seq[AggregateCall], input: Seq[Attribute])
    extends Serializable {

  /** Whether `columns` are the child's rows as they are. Those have all that is needed, and nothing else. */
  val takesRowsAsTheyAre: Boolean = {
    val needed = keys.map(Seq(_)) ++ calls.map(_.inputs)
    val used = needed.flatten.flatMap(Expressions.field(_, input)).distinct
    needed.forall(find(_, input) >= 0) && used.size == input.size && keys.flatMap(Expressions.field(_,
        input)).distinct.size == keys.size
  }

  private val evaluated = ArrayBuffer[Expression]() ++= (if (takesRowsAsTheyAre) input else keys)
  private val keyColumns = keys.toVector.map(key => place(Seq(key)))
  private val firstInputs = calls.toVector.map(call => place(call.inputs))

  /** The columns of the rows that are aggregated, bound to the child's rows. Spark's aggregate shares parts between its
    * functions' arguments, but evaluates each key by itself.
    */
  val columns: Seq[Expression] = {
    val (ofKeys, others) = Expressions.bind(evaluated.toVector, input).splitAt(keys.size)
    ofKeys.map(key => Expressions.unshared(Expressions.unaliased(key))) ++ others
  }

  /** The fields of a group's row: its keys, and then its buffers. */
  def groupFields: Int = keys.size + calls.map(_.buffer.size).sum

  /** For the fallback: the arguments with which Spark's iterator makes the same groups, and the expressions, bound to
    * `columns`, that build its input rows.
    */
  def inSpark: (Folding, Seq[Expression]) = {
    val (names, (restated, inputNames)) = (keys.toVector.map(_.toAttribute), calls.map(_.onEvaluated).unzip)
    val named = calls.indices.map { call =>
      inputNames(call).zipWithIndex.map { case (name, index) =>
        name -> Expressions.fieldAt(firstInputs(call) + index, name)
      }
    }
    // Spark finds an imperative function's input buffer by counting fields, and counts a buffer for every declarative
    // function, even one that does not merge. So those get unused fields as padding.
    val buffers = calls.indices.flatMap {
      case call if calls(call).readsBuffers                                 => named(call)
      case call if !calls(call).function.isInstanceOf[DeclarativeAggregate] => Nil
      case call => calls(call).buffer.map(_ => AttributeReference("unused", BooleanType)() -> Literal.FalseLiteral)
    }
    val ofKeys = names.zip(keyColumns).map { case (name, column) => name -> Expressions.fieldAt(column, name) }
    val row: Seq[(Attribute, Expression)] =
      ofKeys ++ buffers ++ calls.indices.filterNot(calls(_).readsBuffers).flatMap(named)
    (Folding(names, row.map(_._1), restated, Nil, keys.size, names), row.map(_._2))
  }

  /** The aggregate's description for native code. `groups` says how its groups come out. */
  def description(groups: Any): Description.Fields = {
    val schema = columns.map(column => Description.ofValue(column.dataType)).toArray
    val described = calls.zip(firstInputs).map { case (call, first) =>
      call.inputType.foreach(schema(first) = _)
      val read =
        if (call.inputs.isEmpty) "Rows" else Description((if (call.readsBuffers) "Buffers" else "Values") -> first)
      Description("function" -> call.description.get, "input" -> read)
    }
    Description("schema" -> schema, "keys" -> Description.list(keyColumns), "calls" -> Description.list(described),
      "groups" -> groups)
  }

  /** The index at which `wanted` are adjacent among the columns. They are appended if there is no such place. */
  private def place(wanted: Seq[Expression]): Int = find(wanted, evaluated.toVector) match {
    case -1    => (evaluated ++= wanted).size - wanted.size
    case start => start
  }

  private def find(wanted: Seq[Expression], among: Seq[Expression]): Int =
    (0 to among.size - wanted.size).indexWhere(start =>
      wanted.indices.forall(i => wanted(i).semanticEquals(among(start + i))))
}

object AggregateSpec {

  /** With no more fields than this, a group's state is small enough for the aggregate's minimum memory. */
  private val MaxFields = 600

  def callsOf(node: BaseAggregateExec): Seq[AggregateCall] = node.aggregateExpressions.toVector.map(AggregateCall(_))

  /** Why native code cannot group by a node's keys, if it cannot. It compares them as bytes, as Spark does. */
  def obstacleInKeys(node: BaseAggregateExec): Option[String] = {
    def ofKey(key: Expression) =
      because(Description.heldAs(key.dataType) == NativeType.UNKNOWN,
        s"a key has the type ${key.dataType.simpleString}")
        .orElse(because(Effects.countsCalls(key), "a key calls a UDF or is not deterministic"))
    because(node.groupingExpressions.isEmpty, NothingToTake.NoKeys)
      .orElse(node.groupingExpressions.flatMap(ofKey(_)).headOption)
  }

  /** Why native code cannot run a node's functions, if it cannot. */
  def obstacleInCalls(node: BaseAggregateExec): Option[String] = {
    val fields = node.groupingExpressions.size + callsOf(node).map(_.buffer.size).sum
    because(fields > MaxFields, s"its keys and buffers have more than $MaxFields fields")
      .orElse(because(regroupsArithmetic(node), "two arguments differ only in the order of their arithmetic"))
      .orElse(callsOf(node).flatMap(_.obstacle).headOption)
  }

  /** Spark holds `a + b + c` and `a + (b + c)` to be equal, so one projection of both would compute only one of them.
    */
  private def regroupsArithmetic(node: BaseAggregateExec): Boolean = {
    val evaluated = node.groupingExpressions ++ callsOf(node).filterNot(_.merges).map(_.expression)
    val chains = evaluated.flatMap(_.collect {
      case chain @ (_: Add | _: Multiply) if chain.children.exists(_.getClass == chain.getClass) => chain
    })
    def asWritten(chain: Expression) = chain.transform { case column: Attribute => column.canonicalized }
    chains.groupBy(_.canonicalized).values.exists(_.map(asWritten).distinct.size > 1)
  }
}
