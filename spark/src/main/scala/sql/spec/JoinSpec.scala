package org.apache.spark.sql.tungsten
package spec

import dev.tungsten.spark.sql.spec.NativeType
import org.apache.spark.sql.catalyst.expressions.{Alias, Attribute, Expression, UnsafeRow}
import org.apache.spark.sql.catalyst.plans._
import org.apache.spark.sql.execution.joins.BaseJoinExec
import org.apache.spark.sql.types.{CalendarIntervalType, DataType}

/** One side of a join: the columns of its rows, and its keys. */
final case class JoinSide(columns: Seq[Attribute], keys: KeySpec) {
  def description: Description.Fields =
    Description("schema" -> Description.list(columns.map(it => layoutOf(it.dataType).key)), "key" -> keys.description)

  /** A join only copies values. An interval keeps the same room in a row as a large decimal does. */
  private def layoutOf(declared: DataType): NativeType = NativeType.stored(declared) match {
    case CalendarIntervalType                                  => NativeType.LARGE_DECIMAL
    case any if NativeType.of(any) == NativeType.LARGE_DECIMAL => NativeType.LARGE_DECIMAL
    case any => if (UnsafeRow.isFixedLength(any)) NativeType.LONG else NativeType.BYTES
  }
}

/** A join as native code takes it.
  *
  * @param condition is bound to the left row's columns and then the right row's
  * @param fields are the fields of the node's output that are wanted
  */
final case class JoinSpec(
    joinType: JoinType,
    left: JoinSide,
    right: JoinSide,
    condition: Option[Expression],
    fields: Seq[Int]) {

  /** Whether a left row's first match decides all that there is to decide. */
  def stopsAtFirstMatch: Boolean = LeftExistence.unapply(joinType).isDefined

  /** Whether it is a left outer join in which a second match is an error. Spark has that from 4.0. */
  def isSingle: Boolean = !stopsAtFirstMatch && joinType.sql == "LEFT SINGLE"

  /** Whether the JVM sees each candidate. */
  def testsCandidates: Boolean = condition.isDefined || isSingle

  /** Whether the right side must be the build side. The condition has to know whether a left row has matched already,
    * which it tracks only for the probe row.
    */
  def holdsRight: Boolean = testsCandidates && (stopsAtFirstMatch || isSingle)

  /** `strategy` is as native code names it. */
  def description(strategy: Any): Description.Fields = {
    val kind = joinType match {
      case _: InnerLike     => "Inner"
      case RightOuter       => "Right"
      case FullOuter        => "Full"
      case LeftSemi         => "Semi"
      case LeftAnti         => "Anti"
      case _: ExistenceJoin => "Existence"
      case _                => "Left"
    }
    val columns = fields.map {
      case field if field < left.columns.size => Description("Left" -> field)
      case _ if stopsAtFirstMatch             => "IsMatched"
      case field                              => Description("Right" -> (field - left.columns.size))
    }
    Description(
      "kind" -> kind,
      "left" -> left.description,
      "right" -> right.description,
      "strategy" -> strategy,
      "columns" -> Description.list(columns),
      "hasCondition" -> testsCandidates
    )
  }
}

object JoinSpec {
  private val KnownTypes =
    Set("INNER", "CROSS", "LEFT OUTER", "RIGHT OUTER", "FULL OUTER", "LEFT SEMI", "LEFT ANTI", "LEFT SINGLE")

  def of(node: BaseJoinExec, fields: Seq[Int]): JoinSpec = {
    // Spark's generated join evaluates its condition as it is written, and shares no part of it.
    val condition =
      Expressions.bind(node.condition.toSeq, node.left.output ++ node.right.output).map(Expressions.unshared)
    JoinSpec(node.joinType, side(node.leftKeys, node.left.output), side(node.rightKeys, node.right.output),
      condition.headOption, fields.toVector)
  }

  /** Native code needs a separate field for each key. So if a column is a key twice, the keys go in a key row. */
  private def side(keys: Seq[Expression], columns: Seq[Attribute]): JoinSide = {
    val repeats = keys.map(_.canonicalized).distinct.size < keys.size
    val spec = KeySpec.of(if (repeats) keys.map(Alias(_, "key")()) else keys, columns)
    JoinSide(columns.toVector, spec.copy(bound = spec.bound.map(Expressions.unaliased).map(Expressions.unshared)))
  }

  def isKnown(joinType: JoinType): Boolean = joinType.isInstanceOf[ExistenceJoin] || KnownTypes(joinType.sql)
}
