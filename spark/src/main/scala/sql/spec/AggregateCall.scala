package org.apache.spark.sql.tungsten
package spec

import dev.tungsten.spark.sql.spec.NativeType
import dev.tungsten.spark.versions.SqlVersions
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.Literal.{FalseLiteral, TrueLiteral}
import org.apache.spark.sql.catalyst.expressions.aggregate.{Product => ProductOfValues, _}
import org.apache.spark.sql.types._

/** One call of an aggregate function as native code takes it: whether it can, its name there, and the columns it reads.
  */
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

  /** The function as native code names it, if native code has it. Another library's subclass may do anything. */
  def description: Option[Any] = Some(function).filter(_.getClass.getName.startsWith(AggregateCall.SparksOwn)).collect {
    case _: Count              => "Count"
    case _: Sum                => Description("Sum" -> total)
    case _: Average            => Description("Average" -> total)
    case _: Min                => "Min"
    case _: Max                => "Max"
    case _: MinBy              => "MinBy"
    case _: MaxBy              => "MaxBy"
    case _: First              => Description("First" -> Description("ignoreNulls" -> !keepsNulls))
    case _: Last               => Description("Last" -> Description("ignoreNulls" -> !keepsNulls))
    case _: CollectList        => Description("CollectList" -> Description("ignoreNulls" -> !keepsNulls))
    case _: CollectSet         => Description("CollectSet" -> Description("ignoreNulls" -> !keepsNulls))
    case _: BitAndAgg          => "BitAnd"
    case _: BitOrAgg           => "BitOr"
    case _: BitXorAgg          => "BitXor"
    case _: CentralMomentAgg   => Description("Moments" -> Description("order" -> (buffer.size - 1), skipsEmpty))
    case _: Covariance         => Description("Covariance" -> Description(skipsEmpty))
    case _: PearsonCorrelation => Description("Correlation" -> Description(skipsEmpty))
    case _: ProductOfValues    => "Product"
    case _: RegrSlope | _: RegrIntercept if skipsHalfPairs => Description("Regression" -> Description(skipsEmpty))
    case _: PivotFirst          => Description("Pivot" -> Description("columns" -> buffer.size))
    case _: HyperLogLogPlusPlus =>
      // The number of registers is a power of two, and each field of the buffer holds ten.
      Description(
        "ApproxCountDistinct" -> Description("indexBits" -> (31 - Integer.numberOfLeadingZeros(buffer.size * 10))))
  }

  /** Spark has two formulas for merging means. The newer one starts by testing for a buffer of no rows. */
  private def skipsEmpty: (String, Boolean) =
    "skipsEmpty" -> function.asInstanceOf[DeclarativeAggregate].mergeExpressions(1).isInstanceOf[If]

  /** Whether a regression's variance of x skips a row whose y is null. In the first releases of Spark 3.5 it does not.
    */
  private def skipsHalfPairs: Boolean = function.asInstanceOf[DeclarativeAggregate].updateExpressions.last match {
    case guarded: If => guarded.predicate.isInstanceOf[Or]
    case _           => false
  }

  private def keepsNulls: Boolean = function match {
    case first: First        => !first.ignoreNulls
    case last: Last          => !last.ignoreNulls
    case collect: Collect[_] => collect.dataType.asInstanceOf[ArrayType].containsNull
    case _                   => false
  }

  private def total: Any = held match {
    case decimal: DecimalType => Description("Decimal" -> Description("precision" -> decimal.precision))
    case _: DoubleType        => "Double"
    case integer              => Description(NativeType.of(integer).key -> overflow)
  }

  /** What becomes of an integer total that overflows. A sum of intervals is checked in every mode. */
  private def overflow: String = SqlVersions.evalMode(function) match {
    case "TRY"                        => "Null"
    case "LEGACY" if held == LongType => "Wrap"
    case _                            => "Fail"
  }

  /** Why native code cannot run this call, if it cannot. */
  def obstacle: Option[String] =
    because(description.isEmpty, s"Tungsten lacks the function ${function.prettyName}")
      .orElse(unfitType.map(unfit => s"${function.prettyName} holds the type ${unfit.simpleString}"))
      .orElse(if (merges) None else obstacleInArguments)

  /** A type that the function holds, or compares, and that native code would not treat as Spark does. */
  private def unfitType: Option[DataType] = {
    def isFloating(part: DataType) = part == FloatType || part == DoubleType
    def unlessByBytes(of: DataType) =
      Description.unknownPart(of).orElse(
        Some(of).filter(of => of == BinaryType || NativeType.stored(of).existsRecursively(isFloating)))
    val compared = function match {
      case _: Min | _: Max | _: MaxMinBy | _: HyperLogLogPlusPlus =>
        Description.unknownPart(function.children.last.dataType)
      // Spark's versions differ in which floats a set treats as equal, and in how it stores floats and binary values.
      case _: CollectSet => unlessByBytes(argument.dataType).orElse(
          Some(argument.dataType).filter(_.existsRecursively(_.isInstanceOf[UserDefinedType[_]])))
      // Spark matches a pivot's values by Scala's equality, which agrees with SQL's only for the types allowed here.
      case _: PivotFirst =>
        unlessByBytes(argument.dataType).orElse(Some(argument.dataType).filterNot(_.isInstanceOf[AtomicType]))
      case _ => None
    }
    val kept = if (function.isInstanceOf[Collect[_]]) Seq(argument.dataType) else buffer.map(_.dataType)
    compared.orElse(kept.find(Description.heldAs(_) == NativeType.UNKNOWN))
  }

  /** We evaluate a function's arguments and its FILTER once for every row, which Spark does not always do. */
  private def obstacleInArguments: Option[String] = {
    val name = function.prettyName
    val skipped = function match {
      // Spark stops evaluating an argument once a group has its first value, or once its total has become null.
      case _: First                                                => Seq(argument)
      case _ if isTotal && SqlVersions.evalMode(function) == "TRY" => Seq(argument)
      case by: MaxMinBy                                            => Seq(by.valueExpr)
      case _: Covariance | _: PearsonCorrelation                   => function.children.tail
      case _: RegrSlope | _: RegrIntercept                         => function.children
      case _                                                       => Nil
    }
    val hasNoNeutralValue = function match {
      case pivot: PivotFirst => pivot.pivotColumnValues.size != buffer.size || buffer.isEmpty
      case _: Collect[_]     => keepsNulls && expression.filter.isDefined
      case _                 => false
    }
    // Spark's formula for a function may name its argument several times.
    because(Effects.countsCalls(expression), s"an argument of $name calls a UDF or is not deterministic")
      .orElse(because(skipped.exists(Effects.mayFail), s"the argument of $name could fail for a row that Spark skips"))
      // Spark's generated code splits a FILTER into conditions, and gives those its own order and short circuits.
      .orElse(because(expression.filter.exists(Effects.mayFail), s"the FILTER of $name could raise an error"))
      .orElse(because(hasNoNeutralValue, s"Tungsten lacks this form of $name"))
  }

  /** Whether merging the parts of a group gives what adding its rows one by one gives. A floating total is rounded at
    * each step, and a checked one may overflow in a part although the running total never does. But where the total has
    * room for billions of the largest values, no group has enough rows to overflow it.
    */
  def isExactInParts: Boolean = function match {
    case _: CentralMomentAgg | _: Covariance | _: PearsonCorrelation => false
    case _: RegrSlope | _: RegrIntercept | _: ProductOfValues        => false
    case _ if !isTotal                                               => true
    case _ => (held, argument) match {
        case (total: DecimalType, _)             => total.precision - precision(argument) >= AggregateCall.SpareDigits
        case (LongType, _) if overflow == "Wrap" => true
        case (LongType, unscaled: UnscaledValue) => precision(unscaled.child) <= Decimal.MAX_INT_DIGITS
        case (LongType, _)                       => NativeType.of(argument.dataType).compareTo(NativeType.INT) <= 0
        case _                                   => false
      }
  }

  private def precision(decimal: Expression): Int = decimal.dataType.asInstanceOf[DecimalType].precision

  /** Whether it is a total of decimals that could exceed its precision midway. Spark's hash aggregate treats that as an
    * overflow, but its other aggregates do not.
    */
  def mayOutgrowDigits: Boolean = isTotal && held.isInstanceOf[DecimalType] && !isExactInParts

  /** Whether the same rows in another order may give another buffer. */
  def dependsOnOrder: Boolean = function match {
    case _: First | _: Last | _: MaxMinBy | _: PivotFirst => true
    // The least or greatest of 0.0 and -0.0 is whichever comes first.
    case _ => function.dataType == FloatType || function.dataType == DoubleType || !isExactInParts
  }

  /** Whether `inputs` are a buffer's fields rather than the function's arguments. */
  def readsBuffers: Boolean = merges || function.isInstanceOf[PivotFirst] || keepsNulls && expression.filter.isDefined

  /** What Spark must evaluate for each row. A row that the FILTER rejects gives nulls, which most functions skip. For a
    * pivot, and for a function that keeps nulls under a FILTER, the row gives a buffer instead: that of a group of this
    * one row, or of an empty group.
    */
  def inputs: Seq[Expression] = if (merges) function.inputAggBufferAttributes
  else {
    def onlyIf(condition: Expression, value: Expression) = If(condition, value, Literal(null, value.dataType))
    val values = function match {
      case _: Count => Seq(counted).filter(value => expression.filter.isDefined || (value ne TrueLiteral))
      case pivot: PivotFirst =>
        pivot.pivotColumnValues.map(value =>
          onlyIf(EqualNullSafe(argument, Literal(value, argument.dataType)), pivot.valueColumn))
      // Spark evaluates the argument of such a function by itself, and shares no part of it.
      case _: ImperativeAggregate => function.children.map(Expressions.unshared)
      case _                      => function.children
    }
    expression.filter.fold(values) { filter =>
      values.map(onlyIf(filter, _)) ++ (if (keepsNulls) Seq(If(filter, TrueLiteral, FalseLiteral)) else Nil)
    }
  }

  /** The type in which native code reads its one input, if that is not the input's own. */
  def inputType: Option[Any] = Some(function).collect {
    case _: Collect[_] if merges =>
      val array = Description(NativeType.ARRAY.key -> Description.ofValue(argument.dataType))
      Description(NativeType.STRUCT.key -> Description.list(Seq(array)))
  }

  /** A short value that is null where any argument is. Like Spark, it evaluates none that cannot be null. */
  private def counted: Expression = function.children.filter(_.nullable) match {
    case Seq()                                              => TrueLiteral
    case Seq(only) if NativeType.of(only.dataType).fitsSlot => only
    case nullable => If(nullable.map(IsNull(_): Expression).reduce(Or(_, _)), Literal(null, BooleanType), TrueLiteral)
  }

  /** This call, rewritten to read its already evaluated `inputs`, and the attributes by which it names them. */
  def onEvaluated: (AggregateExpression, Seq[Attribute]) = {
    def call(of: Expression, mode: AggregateMode) =
      AggregateExpression(of.asInstanceOf[AggregateFunction], mode, false, None, expression.resultId)
    if (readsBuffers) (call(function, PartialMerge), function.inputAggBufferAttributes)
    else {
      val names = inputs.map(input => AttributeReference("input", input.dataType, input.nullable)()).toVector
      val rebound = function match {
        case _: Count => function.mapChildren(_ => names.headOption.getOrElse(TrueLiteral))
        case _        => function.withNewChildren(names)
      }
      (call(rebound, Partial), names)
    }
  }

  /** Has Spark repeat an addition that overflowed in native code, so that it throws its own error. */
  def addInSpark(total: Long, addend: Long): Unit = {
    val values = new Array[Any](2 * buffer.size)
    def asHeld(value: Long): Any = if (NativeType.of(held) == NativeType.INT) Int.box(value.toInt) else Long.box(value)
    values(0) = asHeld(total)
    values(buffer.size) = asHeld(addend)
    val merge = function.asInstanceOf[DeclarativeAggregate].mergeExpressions.take(1)
    UnsafeProjection.create(Expressions.bind(merge, buffer ++ function.inputAggBufferAttributes))(
      new GenericInternalRow(values))
  }
}

object AggregateCall {
  private val SparksOwn = "org.apache.spark.sql.catalyst.expressions.aggregate."

  /** Spark gives a total of decimals this many more digits than its values have, unless that would be over 38. */
  private val SpareDigits = 10
}
