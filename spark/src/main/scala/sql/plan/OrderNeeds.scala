package org.apache.spark.sql.tungsten
package plan

import scala.collection.mutable

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate._
import org.apache.spark.sql.catalyst.plans.physical.RoundRobinPartitioning
import org.apache.spark.sql.catalyst.trees.TreeNodeTag
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanHelper
import org.apache.spark.sql.execution.aggregate.{BaseAggregateExec, SortAggregateExec}
import org.apache.spark.sql.execution.datasources.WriteFilesExec
import org.apache.spark.sql.execution.exchange.{BroadcastExchangeExec, Exchange, ShuffleExchangeExec}
import org.apache.spark.sql.execution.joins._
import org.apache.spark.sql.execution.window.{WindowExec, WindowGroupLimitExec}
import org.apache.spark.sql.types.{DataType, DoubleType, FloatType, LongType}

import spec.Description

/** Works out what relies on the order of each join's rows. Only a join whose order is unneeded may give any order.
  *
  * A need starts at the node that has it, and goes down the plan until it meets a node that makes an order of its own or
  * promises none. A node that is not known here has the strongest need. Adaptive execution shows the planner one stage at
  * a time, so the need below each exchange is noted on that exchange while the whole plan is in view.
  */
object OrderNeeds extends AdaptiveSparkPlanHelper {
  final val Unneeded = 0

  /** Spark has left out a sort because the rows come sorted. A sort ends this need. */
  final val ForKeys = 1

  /** Rows are written to files in this order. A shuffle ends this need too, since its blocks come in any order. */
  final val ForFiles = 2

  /** The query's caller sees the order, and may cache it. A hash aggregate ends this need too. */
  final val ForResult = 3

  /** The order decides values, or which rows there are. Only a node that leaves one possible order ends this need. */
  final val ForValues = 4

  /** @param repeats whether the order must be the same with any memory, though it need not be Spark's. That is so below a
    *   top-N with ties, since the order of a hash aggregate's groups then decides which rows there are
    */
  final case class Need(level: Int, repeats: Boolean) {
    def and(other: Need): Need = Need(math.max(level, other.level), repeats || other.repeats)
  }

  private val NoNeed = Need(Unneeded, repeats = false)
  private val Above = TreeNodeTag[Need]("tungsten.orderNeededAbove")
  private val Below = TreeNodeTag[Need]("tungsten.orderNeededBelow")
  private val Hashes = TreeNodeTag[Boolean]("tungsten.hashes")

  /** What relies on the order of a join in a marked plan. */
  def of(join: ShuffledJoin): Need = join.getTagValue(Above).getOrElse(Need(ForValues, repeats = true))

  /** Whether a merge join in a marked plan is to be hashed. The joins below it then need not give their keys' order. */
  def hashes(join: SortMergeJoinExec): Boolean = join.getTagValue(Hashes).contains(true)

  /** Marks the joins and exchanges of a whole plan, or of a stage of one that has been marked. */
  def mark(plan: SparkPlan): Unit = {
    def visitAll(): Seq[(SparkPlan, Need)] = {
      val exchanges = mutable.ArrayBuffer.empty[(SparkPlan, Need)]
      visit(plan, plan.getTagValue(Below).getOrElse(Need(ForResult, repeats = false)), exchanges)
      exchanges.toVector
    }
    val own = if (plan.exists(_.isInstanceOf[ShuffledJoin])) visitAll() else Nil
    // Spark runs one of several equal exchanges for all of them, also across subqueries.
    val all = own ++ markedInSubqueries(plan)
    val groups = if (all.map(_._2).distinct.size > 1) all.groupBy(_._1.canonicalized).values else Seq(all)
    for (group <- groups; (exchange, _) <- group) {
      val strongest = group.map(_._2).reduce(_ and _)
      if (!exchange.getTagValue(Below).contains(strongest)) exchange.setTagValue(Below, strongest)
    }
    if (own.exists { case (exchange, need) => !exchange.getTagValue(Below).contains(need) }) visitAll()
  }

  private def markedInSubqueries(plan: SparkPlan): Seq[(SparkPlan, Need)] =
    subqueriesAll(plan).flatMap(flatMap(_)(node => node.getTagValue(Below).map(node -> _)))

  private def visit(node: SparkPlan, above: Need, exchanges: mutable.Buffer[(SparkPlan, Need)]): Unit = {
    if (node.isInstanceOf[ShuffledJoin]) node.setTagValue(Above, above)
    val (own, ended) = node match {
      case _ if !node.expressions.forall(_.deterministic) => (ForValues, Unneeded)
      case join: SortMergeJoinExec =>
        join.setTagValue(Hashes, above.level == Unneeded && JoinRule.canHash(join, above.repeats))
        (if (hashes(join)) Unneeded else ForKeys, Unneeded)
      case _ => effectOf(node)
    }
    val passed = Need(if (above.level > ended) above.level else Unneeded, above.repeats && ended < ForValues)
    // A join that stops at a row's first match may or may not come to a candidate for which its condition fails.
    val ofTests = Some(node).collect { case join: BaseJoinExec if JoinRule.showsOrderOfTests(join) => ForValues }
    val below = passed
      .and(Need(ofTests.getOrElse(own), repeats = own == ForResult))
      .and(node.getTagValue(Below).getOrElse(NoNeed))
    if (node.isInstanceOf[Exchange]) exchanges += node -> below
    node.children.foreach(visit(_, below, exchanges))
  }

  /** A node's own need, and the strongest need that it ends. */
  private def effectOf(node: SparkPlan): (Int, Int) = node match {
    case _: ProjectExec | _: FilterExec | _: ExpandExec | _: GenerateExec => (Unneeded, Unneeded)
    case _: BroadcastHashJoinExec | _: ShuffledHashJoinExec               => (Unneeded, Unneeded)
    case _: BroadcastNestedLoopJoinExec | _: CartesianProductExec         => (Unneeded, Unneeded)
    case _: UnionExec | _: CoalesceExec | _: ColumnarToRowExec            => (Unneeded, Unneeded)
    case _: BroadcastExchangeExec                                         => (Unneeded, ForKeys)
    case _: WriteFilesExec                                                => (ForFiles, ForValues)
    case shuffle: ShuffleExchangeExec
        if shuffle.outputPartitioning.isInstanceOf[
          RoundRobinPartitioning] && shuffle.outputPartitioning.numPartitions > 1 =>
      (if (node.conf.sortBeforeRepartition) Unneeded else ForValues, ForValues)
    case _: ShuffleExchangeExec => (Unneeded, ForFiles)
    case sort: SortExec         => (Unneeded, if (leavesNoTies(sort.sortOrder, sort.outputSet)) ForValues else ForKeys)
    case top: TakeOrderedAndProjectExec if leavesNoTies(top.sortOrder, AttributeSet(top.projectList)) =>
      (Unneeded, ForValues)
    case _: TakeOrderedAndProjectExec => (ForResult, Unneeded)
    case aggregate: BaseAggregateExec if ignoresOrder(aggregate) =>
      if (aggregate.groupingExpressions.isEmpty) (Unneeded, ForValues)
      else if (aggregate.isInstanceOf[SortAggregateExec]) (ForKeys, ForValues)
      else (Unneeded, ForResult)
    case window: WindowExec if window.windowExpression.forall(ignoresTies)            => (ForKeys, Unneeded)
    case limit: WindowGroupLimitExec if limit.rankLikeFunction.isInstanceOf[RankLike] => (ForKeys, Unneeded)
    case _                                                                            => (ForValues, Unneeded)
  }

  /** Whether rows that tie in this order are alike in all these columns. */
  private def leavesNoTies(order: Seq[SortOrder], columns: AttributeSet): Boolean = {
    val keys = order.map(_.child).collect { case key: Attribute if isKnown(key) && !isFloating(key.dataType) => key }
    columns.subsetOf(AttributeSet(keys))
  }

  private def ignoresOrder(node: BaseAggregateExec): Boolean =
    node.groupingExpressions.forall(isKnown) && node.aggregateExpressions.map(_.aggregateFunction).forall(ignoresOrder)

  /** These are the functions below which Spark's optimizer drops a sort, less those of floats, and its one sketch. */
  private def ignoresOrder(function: AggregateFunction): Boolean = function match {
    case _: Count | _: BitAggregate | _: HyperLogLogPlusPlus => true
    case _: Min | _: Max                                     => isKnown(function) && !isFloating(function.dataType)
    case sum: Sum                                            => !isFloating(sum.dataType)
    case mean: Average =>
      !isFloating(mean.child.dataType) && (mean.child.dataType != LongType || mean.child.isInstanceOf[UnscaledValue])
    case _ => false
  }

  /** Whether rows that tie in a window's order get the same values in any order. */
  private def ignoresTies(expression: Expression): Boolean = !expression.exists {
    case WindowExpression(_: RankLike | _: CumeDist, _) => false
    case WindowExpression(call: AggregateExpression, window) if ignoresOrder(call.aggregateFunction) =>
      window.frameSpecification match {
        case frame: SpecifiedWindowFrame => frame.frameType == RowFrame && !frame.isUnbounded
        case _                           => true
      }
    case other => other.isInstanceOf[WindowExpression]
  }

  /** Values of any other type, such as strings under a collation, may be equal and not alike. */
  private def isKnown(value: Expression): Boolean = Description.unknownPart(value.dataType).isEmpty

  private def isFloating(of: DataType): Boolean = of.existsRecursively(part => part == FloatType || part == DoubleType)
}
