package org.apache.spark.sql.tungsten
package spec

import dev.tungsten.spark.sql.spec.NativeType
import dev.tungsten.spark.versions.SqlVersions
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.Literal.{FalseLiteral, TrueLiteral}
import org.apache.spark.sql.catalyst.expressions.aggregate._
import org.apache.spark.sql.types._

/** One call of an aggregate function as native code takes it: whether it can, its name there, and the columns it reads. */
final case class AggregateCall(expression: AggregateExpression) {
  def function: AggregateFunction = expression.aggregateFunction
  def buffer: Seq[AttributeReference] = function.aggBufferAttributes

  /** Whether its input is the buffers of an earlier aggregate. */
  def merges: Boolean = expression.mode == PartialMerge || expression.mode == Final

  /** Whether its output is a result rather than a buffer. */
  def finishes: Boolean = expression.mode == Final || expression.mode == Complete

  private def held: DataType = buffer.head.dataType
  private def argument: Expression = function.children.head
  private def isTotal: Boolean = function.isInstanceOf[Sum] || function.isInstanceOf[Average]

  /** The function as native code names it, if native code has it. */
  def description: Option[Any] = Some(function).collect {
    case _: Count => "Count"
    case _: Sum => Description("Sum" -> total)
    case _: Average => Description("Average" -> total)
    case _: Min => "Min"
    case _: Max => "Max"
    case first: First => Description("First" -> Description("ignoreNulls" -> first.ignoreNulls))
    case last: Last => Description("Last" -> Description("ignoreNulls" -> last.ignoreNulls))
  }

  private def total: Any = held match {
    case decimal: DecimalType => Description("Decimal" -> Description("precision" -> decimal.precision))
    case _: DoubleType => "Double"
    case integer => Description(NativeType.of(integer).key -> overflow)
  }

  /** What becomes of an integer total that overflows. A sum of intervals is checked in every mode. */
  private def overflow: String = SqlVersions.evalMode(function) match {
    case "TRY" => "Null"
    case "LEGACY" if held == LongType => "Wrap"
    case _ => "Fail"
  }

  /** Why native code cannot run this call, if it cannot. */
  def obstacle: Option[String] = {
    def hasFixedWidth = NativeType.of(held).fitsSlot || NativeType.of(held) == NativeType.LARGE_DECIMAL
    because(description.isEmpty, s"Tungsten lacks the function ${function.prettyName}")
      .orElse(because(!hasFixedWidth, s"${function.prettyName} holds the type ${held.simpleString}"))
      .orElse(if (merges) None else obstacleInArguments)
  }

  /** We evaluate a function's arguments and its FILTER once for every row, which Spark does not always do. */
  private def obstacleInArguments: Option[String] = {
    val name = function.prettyName
    // Spark stops evaluating an argument once a group has its first value, or once its total has become null.
    val stopsEarly = function.isInstanceOf[First] || isTotal && SqlVersions.evalMode(function) == "TRY"
    // Spark's formula for a function may name its argument several times.
    because(Effects.countsCalls(expression), s"an argument of $name calls a UDF or is not deterministic")
      .orElse(because(stopsEarly && Effects.mayFail(argument), s"the argument of $name could fail for a row that Spark skips"))
      // Spark's generated code splits a FILTER into conditions, and gives those its own order and short circuits.
      .orElse(because(expression.filter.exists(Effects.mayFail), s"the FILTER of $name could raise an error"))
  }

  /** Whether merging the parts of a group gives what adding its rows one by one gives. A floating total is rounded at
    * each step, and a checked one may overflow in a part although the running total never does. But where the total has
    * room for billions of the largest values, no group has enough rows to overflow it.
    */
  def isExactInParts: Boolean = !isTotal || ((held, argument) match {
    case (total: DecimalType, _) => total.precision - precision(argument) >= AggregateCall.SpareDigits
    case (LongType, _) if overflow == "Wrap" => true
    case (LongType, unscaled: UnscaledValue) => precision(unscaled.child) <= Decimal.MAX_INT_DIGITS
    case (LongType, _) => NativeType.of(argument.dataType).compareTo(NativeType.INT) <= 0
    case _ => false
  })

  private def precision(decimal: Expression): Int = decimal.dataType.asInstanceOf[DecimalType].precision

  /** Whether the same rows in another order may give another buffer. */
  def dependsOnOrder: Boolean = function match {
    case _: First | _: Last => true
    // The least or greatest of 0.0 and -0.0 is whichever comes first.
    case _ => function.dataType == FloatType || function.dataType == DoubleType || !isExactInParts
  }

  /** Whether `inputs` are a buffer's fields rather than at most one value. */
  def readsBuffers: Boolean = merges || expression.filter.isDefined && (function match {
    case first: First => !first.ignoreNulls
    case last: Last => !last.ignoreNulls
    case _ => false
  })

  /** What Spark must evaluate for each row. A row that the FILTER rejects gives a null, which functions pass over. Where
    * a null counts, the row gives the buffer of a group of one, or of none.
    */
  def inputs: Seq[Expression] = if (merges) function.inputAggBufferAttributes else {
    val isCount = function.isInstanceOf[Count]
    val value = if (isCount) counted else argument
    expression.filter match {
      case None => if (isCount && (value eq TrueLiteral)) Nil else Seq(value)
      case Some(filter) =>
        val filtered = If(filter, value, Literal(null, value.dataType))
        if (readsBuffers) Seq(filtered, If(filter, TrueLiteral, FalseLiteral)) else Seq(filtered)
    }
  }

  /** A short value that is null where any argument is. Like Spark, it evaluates none that cannot be null. */
  private def counted: Expression = function.children.filter(_.nullable) match {
    case Seq() => TrueLiteral
    case Seq(only) if NativeType.of(only.dataType).fitsSlot => only
    case nullable => If(nullable.map(IsNull(_): Expression).reduce(Or(_, _)), Literal(null, BooleanType), TrueLiteral)
  }

  /** The buffer of a group that has just one row, bound to a row whose fields from `first` on are the inputs. */
  def bufferOfOne(first: Int): Seq[Expression] = {
    val fields = inputs.zipWithIndex.map { case (input, index) => Expressions.fieldAt(first + index, input) }
    if (readsBuffers) fields else {
      val ofField = function.mapChildren(_ => fields.headOption.getOrElse(TrueLiteral)).asInstanceOf[DeclarativeAggregate]
      val initial = AttributeMap(ofField.aggBufferAttributes.zip(ofField.initialValues))
      ofField.updateExpressions.map(_.transformUp { case field: Attribute => initial(field) })
    }
  }

  /** Has Spark repeat an addition that overflowed in native code, so that it throws its own error. */
  def addInSpark(total: Long, addend: Long): Unit = {
    val values = new Array[Any](2 * buffer.size)
    def asHeld(value: Long): Any = if (NativeType.of(held) == NativeType.INT) Int.box(value.toInt) else Long.box(value)
    values(0) = asHeld(total)
    values(buffer.size) = asHeld(addend)
    val merge = function.asInstanceOf[DeclarativeAggregate].mergeExpressions.take(1)
    UnsafeProjection.create(Expressions.bind(merge, buffer ++ function.inputAggBufferAttributes))(new GenericInternalRow(values))
  }
}

object AggregateCall {

  /** Spark gives a total of decimals this many more digits than its values have, unless that would be over 38. */
  private val SpareDigits = 10
}
