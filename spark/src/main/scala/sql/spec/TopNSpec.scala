package org.apache.spark.sql.tungsten
package spec

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.execution.window.WindowGroupLimitExec

/** What a top-N keeps: the rows of each partition for which a ranking function is at most `limit`.
  *
  * @param ranking is that function's name in native code
  */
final case class TopNSpec(
    partitionBy: Seq[SortOrder],
    orderBy: Seq[SortOrder],
    ranking: String,
    limit: Int,
    input: Seq[Attribute]) {

  def description: Description.Fields = {
    def columns(keys: Seq[SortOrder]) =
      Description.list(keys.flatMap(key => KeySpec.plainField(key.child, input).map(KeySpec.column(key, _))))
    Description(
      "fields" -> input.size,
      "partitionBy" -> columns(partitionBy),
      "orderBy" -> columns(orderBy),
      "limit" -> Description(ranking -> limit))
  }

  /** Why native code cannot run it, if it cannot. A constant key decides nothing, and is left out. */
  def obstacle: Option[String] = {
    val keys = (partitionBy ++ orderBy).map(_.child).filterNot(_.isInstanceOf[Literal])
    because(keys.exists(KeySpec.plainField(_, input).isEmpty), "a key is not a plain column")
      .orElse(because(limit < 1, "it keeps no rows"))
  }
}

object TopNSpec {
  val RowNumber = "RowNumber"
  val Rank = "Rank"
  val DenseRank = "DenseRank"

  def of(node: WindowGroupLimitExec): TopNSpec = {
    val ranking = node.rankLikeFunction match {
      case _: Rank      => Rank
      case _: DenseRank => DenseRank
      case _            => RowNumber
    }
    val partitionBy = node.partitionSpec.toVector.map(SortOrder(_, Ascending, NullsFirst, Nil))
    TopNSpec(partitionBy, node.orderSpec.toVector, ranking, node.limit, node.child.output.toVector)
  }
}
