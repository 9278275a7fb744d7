package org.apache.spark.sql.tungsten
package spec

import dev.tungsten.spark.versions.SqlVersions
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.optimizer.NormalizeNaNAndZero
import org.apache.spark.sql.execution.ExecSubqueryExpression
import org.apache.spark.sql.types.{DataType, DoubleType, NumericType, StringType}

/** What a user could notice if an expression were evaluated for other rows than Spark evaluates it for, or another
  * number of times. Where we cannot follow Spark in that, we take only expressions that leave nothing to notice.
  */
object Effects {

  /** Whether the number of evaluations is observable: the expression is not deterministic, or calls a UDF, which may do
    * anything.
    */
  def countsCalls(expression: Expression): Boolean =
    !expression.deterministic || expression.exists(_.isInstanceOf[UserDefinedExpression])

  /** Whether an expression could raise an error for some row. One that is not known to be safe could. */
  def mayFail(expression: Expression): Boolean = expression.exists(!isSafeByItself(_))

  private def isSafeByItself(part: Expression): Boolean = part match {
    case cast: Cast =>
      val (from, to) = (cast.child.dataType, cast.dataType)
      isNumberOrString(from) && isNumberOrString(to) && (Cast.canUpCast(from, to) || isToDouble(from, to) || isLenient(
        cast))
    // Arithmetic on intervals is checked in every mode.
    case _: BinaryArithmetic => part.dataType.isInstanceOf[NumericType] && isLenient(part)
    case _: Attribute | _: Literal | _: Alias | _: GetStructField | _: CreateNamedStruct => true
    case _: KnownFloatingPointNormalized | _: NormalizeNaNAndZero                        => true
    case _: IsNull | _: IsNotNull | _: Coalesce | _: If | _: CaseWhen                    => true
    case _: And | _: Or | _: Not | _: BinaryComparison | _: In | _: InSet                => true
    // A subquery has its result before any row is read.
    case _: ExecSubqueryExpression | _: BloomFilterMightContain                                     => true
    case _: Length | _: Lower | _: Upper | _: Substring | _: StringPredicate | _: HashExpression[_] => true
    case _                                                                                          => false
  }

  private def isNumberOrString(of: DataType): Boolean = of.isInstanceOf[NumericType] || of.isInstanceOf[StringType]

  private def isToDouble(from: DataType, to: DataType): Boolean = from.isInstanceOf[NumericType] && to == DoubleType

  private def isLenient(part: Expression): Boolean = SqlVersions.evalMode(part) == "LEGACY"
}
