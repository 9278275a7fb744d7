package org.apache.spark.sql.tungsten
package plan

import dev.tungsten.spark.config.OperatorKind
import org.apache.spark.sql.catalyst.expressions.{Ascending, Expression, SortOrder}
import org.apache.spark.sql.catalyst.optimizer.BuildLeft
import org.apache.spark.sql.catalyst.plans.{FullOuter, Inner, LeftExistence, LeftOuter, RightOuter}
import org.apache.spark.sql.catalyst.trees.TreeNodeTag
import org.apache.spark.sql.execution.{FilterExec, ProjectExec, SortExec, SparkPlan}
import org.apache.spark.sql.execution.joins._

import spec.{Effects, JoinSpec, KeySpec, NothingToTake}

/** Takes merge joins and shuffled hash joins. `OrderNeeds` has marked each with what relies on its order. */
object JoinRule extends OperatorRule {
  private val FeedsBroadcastJoin = TreeNodeTag[Unit]("tungsten.feedsBroadcastJoin")

  override def replace: PartialFunction[SparkPlan, Either[String, SparkPlan]] = {
    case node: SortMergeJoinExec if isExactly(node, classOf[SortMergeJoinExec]) && OrderNeeds.hashes(node) =>
      val Seq(left, right) = sidesOf(node).map { case (side, keys) => unsorted(side, keys).getOrElse(side) }: @unchecked
      Right(JoinExec.like(node, left, right, if (OrderNeeds.of(node).repeats) JoinExec.HashInOrder else JoinExec.Hash))
    case node: SortMergeJoinExec if isExactly(node, classOf[SortMergeJoinExec]) =>
      because(!node.children.exists(_.isInstanceOf[SortExec]), NothingToTake.InputsInOrder)
        .orElse(obstacle(node))
        .orElse(obstacleToReadingAhead(node))
        .toLeft(keysToHash(node) match {
          case Some(right) => JoinExec.like(node, node.left, right, JoinExec.HashRight)
          case None        => JoinExec.like(node, node.left, node.right, JoinExec.Merge)
        })
    case node: ShuffledHashJoinExec if isExactly(node, classOf[ShuffledHashJoinExec]) =>
      val keepsOrder = OrderNeeds.of(node).level != OrderNeeds.Unneeded || OrderNeeds.of(node).repeats
      obstacle(node)
        .orElse(if (keepsOrder) obstacleToReadingAhead(node).orElse(obstacleToReordering(node)) else None)
        .orElse(obstacleInTable(node))
        .toLeft(JoinExec.like(node, node.left, node.right, if (keepsOrder) JoinExec.HashInOrder else JoinExec.Hash))
  }

  /** Marks the inner merge joins with a condition whose rows go on to a broadcast join. Such a join often has hundreds
    * of pairs for each row. Spark's generated code tests them and probes with them in place, where we would copy each
    * twice.
    */
  def markLeftToSpark(plan: SparkPlan): Unit = {
    def mark(side: SparkPlan): Unit = side match {
      case _: ProjectExec | _: FilterExec => mark(side.children.head)
      case join: SortMergeJoinExec if join.joinType == Inner && join.condition.isDefined =>
        join.setTagValue(FeedsBroadcastJoin, ())
      case _ =>
    }
    plan.collect { case join: BroadcastHashJoinExec => join.children }.flatten.foreach(mark)
  }

  /** Whether a merge join may hash, provided that nothing needs its output's order. With `repeats` it would run as
    * `HashInOrder`, which tests a row's candidates from the last to the first, so that order must not be observable.
    */
  def canHash(node: SortMergeJoinExec, repeats: Boolean): Boolean =
    isExactly(node, classOf[SortMergeJoinExec]) && ReplaceOperators.isOn(OperatorKind.JOIN.setting) &&
      obstacle(node).isEmpty && !(repeats && showsOrderOfTests(node)) && sidesOf(node).forall { case (side, keys) =>
        unsorted(side, keys).isDefined || isJoined(side)
      }

  /** The order that a merge join needs of the side with these keys. */
  def orderOf(keys: Seq[Expression]): Seq[SortOrder] = keys.map(SortOrder(_, Ascending))

  private def sidesOf(node: BaseJoinExec): Seq[(SparkPlan, Seq[Expression])] =
    Seq(node.left -> node.leftKeys, node.right -> node.rightKeys)

  /** What lies below a sort that is there only for the join. */
  private def unsorted(side: SparkPlan, keys: Seq[Expression]): Option[SparkPlan] = Some(side).collect {
    case sort: SortExec
        if !sort.global && sort.sortOrder.corresponds(orderOf(keys))((a, b) => a.semanticEquals(b)) => sort.child
  }

  /** The right side without its sort, if the join only asks whether that side has a key. Hashing it keeps the left
    * side's order. Hashing may read more of either side than a merge would, so neither may have an expression that
    * could fail or whose calls are observable.
    */
  private def keysToHash(node: SortMergeJoinExec): Option[SparkPlan] =
    unsorted(node.right, node.rightKeys).filter { right =>
      LeftExistence.unapply(node.joinType).isDefined && node.condition.isEmpty && !node.rightKeys.exists(shows) &&
      !Seq(node.left, right).exists(ReadingAhead.evaluates(_, shows))
    }

  /** Whether a side has its order from another join that can be hashed. Rows that are in order for any other reason, as
    * a bucketed table's are, should be merged, since that stores none of them.
    *
    * A merge join may stop before such a side's end, while a hash join reads it all. So no expression on the way may be
    * able to fail, call a UDF or be nondeterministic.
    */
  private def isJoined(side: SparkPlan): Boolean = !side.expressions.exists(shows) && (side match {
    case join: SortMergeJoinExec        => canHash(join, repeats = false)
    case join: BroadcastHashJoinExec    => isJoined(if (join.buildSide == BuildLeft) join.right else join.left)
    case _: ProjectExec | _: FilterExec => isJoined(side.children.head)
    case _                              => false
  })

  private def shows(expression: Expression): Boolean = Effects.mayFail(expression) || Effects.countsCalls(expression)

  /** Whether the order in which a row's candidates are tested is observable: the join stops at the first match, and its
    * condition could fail, calls a UDF or is not deterministic.
    */
  def showsOrderOfTests(node: BaseJoinExec): Boolean =
    LeftExistence.unapply(node.joinType).isDefined && node.condition.exists(shows)

  /** Why no method can run this join, if none can. Keys follow a sort's rules, since each is evaluated once per row. */
  private def obstacle(node: BaseJoinExec): Option[String] =
    because(!JoinSpec.isKnown(node.joinType), s"its type is ${node.joinType}")
      .orElse(because(node.leftKeys.isEmpty, "it has no keys"))
      .orElse(because(node.getTagValue(FeedsBroadcastJoin).isDefined, "it has a condition, and feeds a broadcast join"))
      .orElse(sidesOf(node).flatMap { case (side, keys) => KeySpec.obstacleToSorting(orderOf(keys), side) }.headOption)

  /** We read and test a batch of rows where Spark takes one. If not all of the join's rows are read, a UDF or a
    * nondeterministic expression is then evaluated more often.
    */
  private def obstacleToReadingAhead(node: ShuffledJoin): Option[String] =
    because(
      OrderNeeds.of(node).level != OrderNeeds.Unneeded && node.condition.exists(Effects.countsCalls),
      "its condition calls a UDF, and its rows may not all be read"
    )
      .orElse(because(node.children.exists(ReadingAhead.shows),
          "an input calls a UDF or is not deterministic, with no sort between"))

  /** A hash join that has spilled reads all its input before it gives a row in order. So it could raise an error for a
    * row that Spark, under a LIMIT, would never reach.
    */
  private def obstacleToReordering(node: ShuffledHashJoinExec): Option[String] = {
    val streamed = if (node.buildSide == BuildLeft) node.right else node.left
    val mayFail = node.condition.exists(Effects.mayFail) || ReadingAhead.evaluates(streamed, Effects.mayFail)
    because(OrderNeeds.of(node).level != OrderNeeds.Unneeded && mayFail,
      "its condition or its input could raise an error, and its rows may not all be read")
  }

  /** Whether a join gives the unmatched rows of the side that it hashes. Spark gives those in the order of its table.
    */
  def keepsBuildRows(node: ShuffledHashJoinExec): Boolean =
    node.joinType == FullOuter || node.joinType == (if (node.buildSide == BuildLeft) LeftOuter else RightOuter)

  /** The layout of Spark's hash table decides the order of unmatched build rows, and the order in which candidates are
    * tested. The join stays with Spark if either could change the result.
    */
  private def obstacleInTable(node: ShuffledHashJoinExec): Option[String] =
    because(keepsBuildRows(node) && OrderNeeds.of(node).level == OrderNeeds.ForValues,
      "values above it depend on the order of its unmatched rows")
      .orElse(because(showsOrderOfTests(node),
          "its condition could raise an error or calls a UDF, and only some pairs are tested"))
}
