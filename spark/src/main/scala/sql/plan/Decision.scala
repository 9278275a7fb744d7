package org.apache.spark.sql.tungsten
package plan

import dev.tungsten.spark.config.OperatorKind
import org.apache.spark.sql.catalyst.trees.TreeNodeTag
import org.apache.spark.sql.execution.SparkPlan

import spec.NothingToTake

/** What an operator's rule decided for a node. It is kept in a tag, which Spark's later rules copy with the node.
  *
  * @param reason why the node stays with Spark, if it does
  */
final case class Decision(kind: OperatorKind, reason: Option[String]) {
  def isFallback: Boolean = reason.exists(!NothingToTake.reasons(_))
}

object Decision {
  private val Tag = TreeNodeTag[Decision]("tungsten.decision")

  def of(node: SparkPlan): Option[Decision] = node.getTagValue(Tag)

  def note(node: SparkPlan, kind: OperatorKind, reason: Option[String]): Unit =
    node.setTagValue(Tag, Decision(kind, reason.map(printable)))

  /** Replaces control characters, since a user's names in a reason or a node could break a line or control a terminal.
    */
  def printable(text: String): String = text.replaceAll("\\p{Cc}", "?")
}
