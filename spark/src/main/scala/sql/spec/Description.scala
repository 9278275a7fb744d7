package org.apache.spark.sql.tungsten
package spec

import dev.tungsten.spark.sql.spec.NativeType
import org.apache.spark.sql.types.{ArrayType, DataType, MapType, StringType, StructType}

/** Builds the descriptions that native code reads as JSON. The names are those of its own types and fields. */
object Description {
  type Fields = java.util.Map[String, Any]

  def apply(fields: (String, Any)*): Fields = {
    val map = new java.util.LinkedHashMap[String, Any]
    fields.foreach { case (name, value) => map.put(name, value) }
    map
  }

  def list(values: Seq[Any]): Array[Any] = values.toArray

  /** Describes a type and all that is nested in it. The type must have no `unknownPart`. */
  def ofType(declared: DataType): Any = NativeType.stored(declared) match {
    case struct: StructType => apply(NativeType.STRUCT.key -> list(struct.map(field => ofType(field.dataType))))
    case array: ArrayType   => apply(NativeType.ARRAY.key -> ofType(array.elementType))
    case flat               => NativeType.of(flat).key
  }

  /** The type of a value that need only be kept. What is inside one that native code does not know is just bytes. */
  def ofValue(declared: DataType): Any = if (unknownPart(declared).isEmpty) ofType(declared) else heldAs(declared).key

  /** How a value lies in a row, if nothing inside it is looked at. */
  def heldAs(declared: DataType): NativeType = NativeType.stored(declared) match {
    case _: StructType | _: ArrayType | _: MapType | _: StringType => NativeType.BYTES
    case flat                                                      => NativeType.of(flat)
  }

  /** The type, or one nested in it, that native code does not know. */
  def unknownPart(declared: DataType): Option[DataType] = NativeType.stored(declared) match {
    case struct: StructType => struct.flatMap(field => unknownPart(field.dataType)).headOption
    case array: ArrayType   => unknownPart(array.elementType)
    case _                  => Some(declared).filter(NativeType.of(_) == NativeType.UNKNOWN)
  }
}
