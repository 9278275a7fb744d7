package org.apache.spark.sql.tungsten
package spec

import scala.util.Try

import dev.tungsten.spark.sql.spec.NativeType
import dev.tungsten.spark.versions.SqlVersions
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types._

/** A window's frames as native code takes them. Spark computes each bound by range, with its own addition. */
object WindowFrames {

  /** Why native code cannot follow this frame, if it cannot. */
  def obstacle(frame: SpecifiedWindowFrame, order: Seq[SortOrder]): Option[String] = {
    def isKnown(end: Expression) = (frame.frameType, end) match {
      case (_, _: SpecialFrameBoundary) | (RowFrame, IntegerLiteral(_)) => true
      case (RangeFrame, _) => order.size == 1 && !order.head.child.foldable && boundOf(order.head, end).isDefined
      case _               => false
    }
    val slides = frame.lower != UnboundedPreceding && frame.upper != UnboundedFollowing
    val usesTree = SQLConf.get.getConfString("spark.sql.window.segmentTree.enabled", "false").trim.toBoolean
    because(!Seq(frame.lower, frame.upper).forall(isKnown), "Tungsten lacks a frame's kind of bound")
      .orElse(because(slides && usesTree, "Spark's segment tree adds a frame's values in another order"))
  }

  /** A frame's description for native code. Spark computes a bound only while there is a row to compare it with. So a
    * bound that fails is null here, and native code reports the error only if it needs that bound.
    */
  def description(frame: SpecifiedWindowFrame, order: Seq[SortOrder], columns: WindowColumns): Description.Fields = {
    def describe(end: Expression): Any = (frame.frameType, end) match {
      case (_, UnboundedPreceding | UnboundedFollowing) => "Unbounded"
      case (RowFrame, CurrentRow)                       => Description("Rows" -> 0)
      case (RowFrame, IntegerLiteral(rows))             => Description("Rows" -> rows)
      case (_, CurrentRow)                              => "Peers"
      case _ => Description("Value" -> columns.of(TryEval(boundOf(order.head, end).get)))
    }
    Description("lower" -> describe(frame.lower), "upper" -> describe(frame.upper))
  }

  /** Has Spark compute the frame's bounds for a key at which one has failed, so that it throws its own error. */
  def boundInSpark(frame: SpecifiedWindowFrame, order: SortOrder, key: Long): Unit = {
    val value: Any = NativeType.of(order.dataType) match {
      case NativeType.BYTE  => Byte.box(key.toByte)
      case NativeType.SHORT => Short.box(key.toShort)
      case NativeType.INT   => Int.box(key.toInt)
      case _                => Long.box(key)
    }
    val ofField = SortOrder(Expressions.fieldAt(0, order.child), order.direction, order.nullOrdering, Nil)
    UnsafeProjection.create(Seq(frame.upper, frame.lower).flatMap(boundOf(ofField, _)))(InternalRow(value))
  }

  /** The key that lies at `offset` from the current row's, as Spark's window computes it. */
  private def boundOf(order: SortOrder, offset: Expression): Option[Expression] = {
    val (key, zone) = (order.child, Some(SQLConf.get.sessionLocalTimeZone))
    val signed = Some(offset).collect {
      case literal: Literal if literal.value != null =>
        if (order.direction == Descending) new UnaryMinus(literal) else literal
    }
    signed.flatMap(it => Try(Literal(it.eval(), it.dataType)).toOption).flatMap { step =>
      Some((key.dataType, step.dataType)).collect {
        case (DateType, IntegerType)              => DateAdd(key, step)
        case (DateType, _: YearMonthIntervalType) => DateAddYMInterval(key, step)
        case (DateType, days: DayTimeIntervalType) if days.endField == DayTimeIntervalType.DAY =>
          DateAdd(key, ExtractANSIIntervalDays(step))
        case (TimestampType | TimestampNTZType, _: YearMonthIntervalType) => TimestampAddYMInterval(key, step, zone)
        case (TimestampType | TimestampNTZType, CalendarIntervalType | _: DayTimeIntervalType) =>
          SqlVersions.timestampPlus(key, step, zone)
        // Spark does not check this sum, which may have a digit more than the key.
        case (decimal: DecimalType, same) if same == decimal && decimal.precision < DecimalType.MAX_PRECISION =>
          DecimalAddNoOverflowCheck(key, step, DecimalType(decimal.precision + 1, decimal.scale))
        case (number, same) if same == number && isAdded(number) => new Add(key, step)
      }
    }
  }

  private def isAdded(key: DataType): Boolean = key match {
    case _: DecimalType                                                     => false
    case _: NumericType | _: YearMonthIntervalType | _: DayTimeIntervalType => true
    case _                                                                  => false
  }
}
