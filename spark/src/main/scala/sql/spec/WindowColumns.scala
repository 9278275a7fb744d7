package org.apache.spark.sql.tungsten
package spec

import scala.collection.mutable

import dev.tungsten.spark.sql.spec.NativeType
import org.apache.spark.sql.catalyst.expressions._

/** The columns that a native window reads: those of its child, and then any that Spark computes from them first. */
final class WindowColumns(input: Seq[Attribute]) {
  private val added = mutable.ArrayBuffer.empty[Expression]

  def computed: Vector[Expression] = added.toVector

  /** The column that holds a value, which is added if there is none. */
  def of(value: Expression): Int = (value match {
    // A row holds a short decimal as its unscaled value.
    case unscaled: UnscaledValue => Expressions.field(unscaled.child, input)
    case _                       => Expressions.field(value, input)
  }).getOrElse {
    if (!added.contains(value)) added += value
    input.size + added.indexOf(value)
  }

  def ofKey(key: Expression): Int = KeySpec.plainField(key, input).getOrElse(of(key))

  /** A type that native code cannot compare is still copied, as a slot or as bytes. */
  def schema: Array[Any] = Description.list((input ++ added).map(_.dataType).map {
    case known if Description.unknownPart(known).isEmpty => Description.ofType(known)
    case other => (if (UnsafeRow.isFixedLength(NativeType.stored(other))) NativeType.LONG else NativeType.BYTES).key
  })
}
