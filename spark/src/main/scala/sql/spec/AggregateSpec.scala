package org.apache.spark.sql.tungsten
package spec

import scala.collection.mutable.ArrayBuffer

import dev.tungsten.spark.sql.spec.NativeType
import org.apache.spark.sql.catalyst.expressions.{Attribute, Expression, NamedExpression}
import org.apache.spark.sql.execution.aggregate.HashAggregateExec
import org.apache.spark.sql.types.{ArrayType, DataType, MapType, StringType, StructType}

/** One hash aggregate up to its groups: the columns that Spark evaluates for each row, and what is done with them. */
final class AggregateSpec(val keys: Seq[NamedExpression], val calls: Seq[AggregateCall], input: Seq[Attribute]) extends Serializable {

  /** Whether `columns` are the child's rows as they are. Those have all that is needed, and nothing else. */
  val takesRowsAsTheyAre: Boolean = {
    val needed = keys.map(Seq(_)) ++ calls.map(_.inputs)
    val used = needed.flatten.flatMap(Expressions.field(_, input)).distinct
    needed.forall(find(_, input) >= 0) && used.size == input.size && keys.flatMap(Expressions.field(_, input)).distinct.size == keys.size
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

  /** For Spark's aggregate: the keys and buffers of a group that has just one row, bound to that row's columns. */
  def groupOfOne: Seq[Expression] =
    keyColumns.zip(keys).map { case (column, key) => Expressions.fieldAt(column, key) } ++
      calls.zip(firstInputs).flatMap { case (call, first) => call.bufferOfOne(first) }

  /** If it `splits`, a group may come out in several parts. */
  def description(splits: Boolean): Description.Fields = {
    val described = calls.zip(firstInputs).map { case (call, first) =>
      val read = if (call.inputs.isEmpty) "Rows" else Description((if (call.readsBuffers) "Buffers" else "Values") -> first)
      Description("function" -> call.description.get, "input" -> read)
    }
    Description(
      "schema" -> Description.list(columns.map(column => AggregateSpec.heldAs(column.dataType).key)),
      "keys" -> Description.list(keyColumns),
      "calls" -> Description.list(described),
      "splits" -> splits)
  }

  /** Where `wanted` stand side by side among the columns. They are appended if they do nowhere. */
  private def place(wanted: Seq[Expression]): Int = find(wanted, evaluated.toVector) match {
    case -1 => (evaluated ++= wanted).size - wanted.size
    case start => start
  }

  private def find(wanted: Seq[Expression], among: Seq[Expression]): Int =
    (0 to among.size - wanted.size).indexWhere(start => wanted.indices.forall(i => wanted(i).semanticEquals(among(start + i))))
}

object AggregateSpec {

  /** With no more fields than this, a group's state is small enough for the aggregate's minimum memory. */
  private val MaxFields = 600

  def callsOf(node: HashAggregateExec): Seq[AggregateCall] = node.aggregateExpressions.toVector.map(AggregateCall(_))

  /** Why an aggregate must stay with Spark, if it must. */
  def obstacle(node: HashAggregateExec): Option[String] = {
    val (keys, calls) = (node.groupingExpressions, callsOf(node))
    def ofKey(key: Expression) =
      because(heldAs(key.dataType) == NativeType.UNKNOWN, s"a key has the type ${key.dataType.simpleString}")
        .orElse(because(Effects.countsCalls(key), "a key calls a UDF or is not deterministic"))
    because(keys.isEmpty, "it has no keys, and so needs no hash table")
      .orElse(because(keys.size + calls.map(_.buffer.size).sum > MaxFields, s"its keys and buffers have more than $MaxFields fields"))
      .orElse(keys.flatMap(ofKey(_)).headOption)
      .orElse(calls.flatMap(_.obstacle).headOption)
  }

  /** Spark's hash aggregate compares keys as bytes, so native code need not know what is inside a value. */
  private def heldAs(declared: DataType): NativeType = NativeType.stored(declared) match {
    case _: StructType | _: ArrayType | _: MapType | _: StringType => NativeType.BYTES
    case flat => NativeType.of(flat)
  }
}
