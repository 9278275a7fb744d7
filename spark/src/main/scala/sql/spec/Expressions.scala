package org.apache.spark.sql.tungsten
package spec

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenContext

/** Has Spark bind and compile expressions. We evaluate none ourselves. */
object Expressions {

  /** The field of `input` that an expression names, if it is a plain column. */
  def field(expression: Expression, input: Seq[Attribute]): Option[Int] = expression match {
    case column: AttributeReference => Some(input.indexWhere(_.exprId == column.exprId)).filter(_ >= 0)
    case _                          => None
  }

  /** The expressions, with each column replaced by its place in `input`. */
  def bind(expressions: Seq[Expression], input: Seq[Attribute]): Vector[Expression] =
    BindReferences.bindReferences(expressions.toVector, input).toVector

  /** The field with this number, in a row where it holds `value`. */
  def fieldAt(field: Int, value: Expression): BoundReference = BoundReference(field, value.dataType, value.nullable)

  /** The fields of a row that holds just these values. */
  def fields(values: Seq[Expression]): Vector[BoundReference] =
    values.toVector.zipWithIndex.map { case (value, field) => fieldAt(field, value) }

  def unaliased(expression: Expression): Expression = expression match {
    case alias: Alias => alias.child
    case _            => expression
  }

  /** The same value, in a branch that is always taken. A projection evaluates the parts that its columns share before
    * any column, even past a null that would have skipped them. It does not look into branches for such parts.
    */
  def unshared(value: Expression): Expression = value match {
    case _: BoundReference | _: Attribute => value
    case _                                => If(Literal.TrueLiteral, value, Literal(null, value.dataType))
  }

  /** The length of the Java source that bound expressions have in a whole-stage pipeline, where none is split off. */
  def sourceLength(bound: Seq[Expression], fields: Int): Int = {
    val scratch = new CodegenContext
    scratch.currentVars = Seq.fill(fields)(null)
    bound.map(_.genCode(scratch).code.length).sum
  }

  /** The values of deterministic, bound expressions for each of the rows. The row that holds them is reused. */
  def evaluate(bound: Seq[Expression], rows: Iterator[InternalRow]): Iterator[InternalRow] =
    rows.map(UnsafeProjection.create(bound))
}
