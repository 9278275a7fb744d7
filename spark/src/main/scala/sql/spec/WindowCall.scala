package org.apache.spark.sql.tungsten
package spec

import dev.tungsten.spark.sql.spec.NativeType
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.Literal.TrueLiteral
import org.apache.spark.sql.catalyst.expressions.aggregate._
import org.apache.spark.sql.types._

/** One call of a window function as native code takes it: whether it can, and its description. */
final case class WindowCall(expression: WindowExpression, order: Seq[SortOrder]) {
  private def frame = expression.windowSpec.frameSpecification.asInstanceOf[SpecifiedWindowFrame]
  private def aggregate = Some(expression.windowFunction).collect { case call: AggregateExpression => call }
  private def function: Expression = aggregate.fold(expression.windowFunction)(_.aggregateFunction)
  private def filter: Option[Expression] = aggregate.flatMap(_.filter)

  /** Why native code cannot run this call, if it cannot. */
  def obstacle: Option[String] = {
    val name = function.prettyName
    def arguments = (function.children ++ filter).filter {
      case unscaled: UnscaledValue => !unscaled.child.isInstanceOf[Attribute]
      case _                       => true
    }
    def obstacleInFrame = function match {
      case _: FrameLessOffsetWindowFunction => None
      case _                                => WindowFrames.obstacle(frame, order)
    }
    obstacleInFunction(name)
      .orElse(because(aggregate.exists(_.isDistinct), s"$name is of distinct values"))
      // We evaluate an argument once for each row. Spark does so for each frame that holds the row, if any does.
      .orElse(because(arguments.exists(Effects.countsCalls),
          s"an argument of $name calls a UDF or is not deterministic"))
      .orElse(because(arguments.exists(Effects.mayFail), s"an argument of $name could fail for a row that Spark skips"))
      .orElse(obstacleInFrame)
  }

  private def obstacleInFunction(name: String): Option[String] = {
    def ofType(fits: Boolean) =
      because(!fits, s"Tungsten lacks $name of the type ${function.children.head.dataType.simpleString} in a window")
    def byDigits(most: Int) = function.children.head.dataType match {
      case decimal: DecimalType => because(decimal.precision > most, s"$name is of decimals that Spark could round")
      case _                    => None
    }
    // A projection keeps room for a null interval, which native code would not.
    def copied = ofType(NativeType.stored(function.dataType) != CalendarIntervalType)
    def keys(all: Seq[Expression]) = all.filterNot(_.foldable).map(_.canonicalized).toSet
    function match {
      case _: RowNumber | _: CumeDist | _: Count                                                          => None
      case tiles: NTile if tiles.buckets.isInstanceOf[Literal]                                            => None
      case _: Rank | _: DenseRank | _: PercentRank if keys(function.children) == keys(order.map(_.child)) => None
      case offset: OffsetWindowFunction if offset.offset.isInstanceOf[Literal] && hasFitDefault(offset)   => copied
      case _: First | _: Last => copied.orElse(because(filter.isDefined, s"$name has a FILTER"))
      case _: Min | _: Max    => ofType(NativeType.of(function.dataType).compareTo(NativeType.BYTES) <= 0)
      case _: Sum             => byDigits(WindowCall.MaxSummedDigits)
      case _: Average =>
        ofType(function.dataType.isInstanceOf[NumericType]).orElse(byDigits(WindowCall.MaxAveragedDigits))
      case _ => Some(s"Tungsten lacks the function $name in a window")
    }
  }

  private def hasFitDefault(offset: OffsetWindowFunction): Boolean = offset.default match {
    case Literal(null, _) => true
    case default          => default.dataType.catalogString == offset.input.dataType.catalogString
  }

  /** The call as native code names it. It adds what Spark must compute to `columns`. */
  def description(columns: WindowColumns): Any = {
    def rows = "frame" -> WindowFrames.description(frame, order, columns)
    def counted(call: OffsetWindowFunction) = Seq("column" -> columns.of(call.input), "ignoreNulls" -> call.ignoreNulls)
    function match {
      case _: RowNumber   => "RowNumber"
      case _: Rank        => "Rank"
      case _: DenseRank   => "DenseRank"
      case _: PercentRank => "PercentRank"
      case _: CumeDist    => "CumeDist"
      case tiles: NTile   => Description("Ntile" -> tiles.buckets.eval())
      case nth: NthValue  => Description("Nth" -> Description(counted(nth) :+ ("n" -> nth.offset.eval()) :+ rows: _*))
      case offset: OffsetWindowFunction =>
        val rest = Seq("rows" -> offset.offset.eval(), "otherwise" -> otherwise(offset.default, columns))
        Description("Offset" -> Description(counted(offset) ++ rest: _*))
      case _ =>
        val input = argument.fold[Any]("Rows")(value => Description("Values" -> columns.of(value)))
        Description("Aggregate" -> Description("function" -> aggregateFunction, "input" -> input, rows))
    }
  }

  private def aggregateFunction: Any = function match {
    case _: Count     => "Count"
    case _: Min       => "Min"
    case _: Max       => "Max"
    case first: First => Description("First" -> Description("ignoreNulls" -> first.ignoreNulls))
    case last: Last   => Description("Last" -> Description("ignoreNulls" -> last.ignoreNulls))
    case _            => AggregateCall(aggregate.get).description.get
  }

  /** An aggregate's value, which is null for a row that it passes over. There is none if it counts every row. */
  private def argument: Option[Expression] = {
    val value = (function, function.children.filter(_.nullable)) match {
      case (_: Count, Seq())     => None
      case (_: Count, Seq(only)) => Some(only)
      case (_: Count, many) =>
        Some(If(many.map(IsNull(_): Expression).reduce(Or(_, _)), Literal(null, BooleanType), TrueLiteral))
      case _ => Some(function.children.head)
    }
    filter.fold(value)(passes => value.orElse(Some(TrueLiteral)).map(it => If(passes, it, Literal(null, it.dataType))))
  }

  private def otherwise(default: Expression, columns: WindowColumns): Any = default match {
    case Literal(null, _) => "Null"
    case constant: Literal =>
      val row = UnsafeProjection.create(Seq(constant))(InternalRow.empty)
      Description("Constant" -> row.getBytes.map(_ & 0xff))
    case _ => Description("Column" -> columns.of(default))
  }

  /** Has Spark repeat what overflowed in native code, so that it throws its own error. An addend of 0 means that a
    * frame's bound failed, and `total` is then the row's key.
    */
  def overflowInSpark(total: Long, addend: Long): Unit =
    if (addend == 0) WindowFrames.boundInSpark(frame, order.head, total)
    else AggregateCall(aggregate.get).addInSpark(total, addend)
}

object WindowCall {

  /** A total of decimals of up to so many digits has room for all the rows that Spark's partition can have. */
  private val MaxSummedDigits = 28

  /** Spark rounds a quotient twice. Up to so many digits, the first rounding cannot change the second. */
  private val MaxAveragedDigits = 24
}
