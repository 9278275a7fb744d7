package org.apache.spark.sql.tungsten
package spec

/** The reasons for which a node stays with Spark and is no fallback, since it has no work that an operator could take.
  */
object NothingToTake {
  val NoKeys = "it has no keys, and so needs no hash table"
  val OnePartition = "it has a single partition, so no row needs placing"
  val InputInOrder = "its input is in order already, so it holds no rows"
  val InputsInOrder = "its inputs are in order already, so it holds no rows"

  val reasons: Set[String] = Set(NoKeys, OnePartition, InputInOrder, InputsInOrder)
}
