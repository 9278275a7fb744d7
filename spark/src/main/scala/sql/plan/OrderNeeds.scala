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

import spec.{Description, Expressions}

/** Works out what relies on the order of each join's rows. Only a join whose order is unneeded may give any order.
  *
  * A need starts at the node that has it, and goes down the plan until it meets a node that makes an order of its own
  * or promises none. A node that is not known here has the strongest need. Adaptive execution shows the planner one
  * stage at a time, so the need below each exchange is noted on that exchange while the whole plan is in view.
  */
object OrderNeeds extends AdaptiveSparkPlanHelper {
  final val Unneeded = 0

  /** Spark has left out a sort because the rows come sorted. A sort ends this need. */
  final val ForKeys = 1

  /** Rows are written to files in this order. A shuffle ends this need too, since its blocks come in any order. */
  final val ForFiles = 2

  /** The query's caller sees the order, and may cache it. Below a hash aggregate, the order need only be repeatable:
    * see `Need.repeated`.
    */
  final val ForResult = 3

  /** The order decides values, or which rows there are. Only a node that leaves one possible order ends this need. */
  final val ForValues = 4

  /** @param repeated the strongest need that came down to a hash aggregate. Its groups come in the order of their first
    *   rows, so until that need ends the order must be the same with any memory, though it need not be Spark's
    * @param isUnmixed whether no shuffle comes between here and the result that could mix the rows of several tasks.
    *   Spark's order in the result then does not depend on which blocks arrive first above this node
    */
  final case class Need(level: Int, repeated: Int, isUnmixed: Boolean) {
    def repeats: Boolean = repeated != Unneeded

    def and(other: Need): Need =
      Need(math.max(level, other.level), math.max(repeated, other.repeated), isUnmixed || other.isUnmixed)
  }

  private val NoNeed = Need(Unneeded, Unneeded, isUnmixed = false)
  private val OfResult = Need(ForResult, Unneeded, isUnmixed = true)
  private val Above = TreeNodeTag[Need]("tungsten.orderNeededAbove")
  private val Below = TreeNodeTag[Need]("tungsten.orderNeededBelow")
  private val Hashes = TreeNodeTag[Boolean]("tungsten.hashes")

  /** What relies on the order of a join in a marked plan. */
  def of(join: ShuffledJoin): Need = join.getTagValue(Above).getOrElse(Need(ForValues, ForValues, isUnmixed = true))

  /** Whether a merge join in a marked plan is to be hashed. The joins below it then need not give their keys' order. */
  def hashes(join: SortMergeJoinExec): Boolean = join.getTagValue(Hashes).contains(true)

  /** Marks the joins and exchanges of a whole plan, or of a stage of one that has been marked. */
  def mark(plan: SparkPlan): Unit = if (plan.exists(_.isInstanceOf[ShuffledJoin]) || subqueriesAll(plan).nonEmpty) {
    JoinRule.markLeftToSpark(plan)
    // Partition pruning plans a broadcast again as a query of its own, whose need is that of a result. The broadcast
    // gets that need here too, because Spark reuses it only if the two plans are equal.
    prunedBy(plan).foreach(broadcast => broadcast.setTagValue(Below, noted(broadcast).and(OfResult)))
    val own = mutable.ArrayBuffer.empty[(SparkPlan, Need)]
    visit(plan, plan.getTagValue(Below).getOrElse(OfResult), own)
    // Spark runs only one of several equal exchanges, also across subqueries, so all get the strongest need of any.
    val all = own.toVector ++ markedInSubqueries(plan)
    val groups = if (all.map(_._2).distinct.size > 1) all.groupBy(_._1.canonicalized).values else Seq(all)
    val raised = groups.toVector.flatMap { group =>
      val strongest = group.map(_._2).fold(NoNeed)(_ and _)
      for ((exchange, _) <- group if !exchange.getTagValue(Below).contains(strongest))
        exchange.setTagValue(Below, strongest)
      group.collect { case (exchange, need) if need != strongest => exchange }
    }
    raised.foreach(markForGood)
  }

  /** Marks the joins below an exchange whose need came from an equal one. Adaptive execution plans a query and each of
    * its subqueries again at different times, with new nodes. The two exchanges then differ for a while, or are not
    * both in view, so the need is noted on the logical joins, which last.
    */
  private def markForGood(exchange: SparkPlan): Unit = {
    visit(exchange, NoNeed, mutable.ArrayBuffer.empty)
    exchange.foreach {
      case join: ShuffledJoin => join.logicalLink.foreach(_.setTagValue(Above, of(join)))
      case _                  =>
    }
  }

  /** The broadcasts whose keys choose the partitions of a scan. */
  private def prunedBy(plan: SparkPlan): Seq[SparkPlan] = {
    val keys = subqueriesAll(plan).collect {
      case pruning: SubqueryBroadcastExec         => AttributeSet(pruning.buildKeys)
      case pruning: SubqueryAdaptiveBroadcastExec => AttributeSet(pruning.buildKeys)
    }
    plan.collect { case broadcast: BroadcastExchangeExec if keys.exists(_.subsetOf(broadcast.outputSet)) => broadcast }
  }

  private def noted(node: SparkPlan): Need = node.getTagValue(Below).getOrElse(NoNeed)

  private def markedInSubqueries(plan: SparkPlan): Seq[(SparkPlan, Need)] =
    subqueriesAll(plan).flatMap(flatMap(_)(node => node.getTagValue(Below).map(node -> _)))

  private def visit(node: SparkPlan, ofParent: Need, exchanges: mutable.Buffer[(SparkPlan, Need)]): Unit = {
    val isJoin = node.isInstanceOf[ShuffledJoin]
    val above = node.logicalLink.filter(_ => isJoin).flatMap(_.getTagValue(Above)).fold(ofParent)(ofParent.and)
    if (isJoin) node.setTagValue(Above, above)
    val (own, ended) = node match {
      case _ if !node.expressions.forall(_.deterministic) => (ForValues, Unneeded)
      case join: SortMergeJoinExec =>
        join.setTagValue(Hashes, allowsArrivalOrder(join, above) && JoinRule.canHash(join, above.repeats))
        (if (hashes(join)) Unneeded else ForKeys, Unneeded)
      case _ => effectOf(node)
    }
    def unlessEnded(level: Int) = if (level > ended) level else Unneeded
    // `ended == ForResult` means a hash aggregate. The need above it becomes a need for a repeatable order.
    val repeated = if (ended == ForResult) math.max(above.repeated, above.level) else unlessEnded(above.repeated)
    // A join that stops at a row's first match may or may not come to a candidate for which its condition fails.
    val ofTests = Some(node).collect { case join: BaseJoinExec if JoinRule.showsOrderOfTests(join) => ForValues }
    val isUnmixed = node match {
      case _: ShuffleExchangeExec | _: TakeOrderedAndProjectExec | _: WriteFilesExec => false
      // A coalesce may leave one task, whatever number it names.
      case _ => above.isUnmixed || node.isInstanceOf[CoalesceExec]
    }
    val level = math.max(unlessEnded(above.level), ofTests.getOrElse(own))
    val below = Need(level, repeated, isUnmixed).and(noted(node))
    if (node.isInstanceOf[Exchange]) exchanges += node -> below
    node.children.foreach(visit(_, below, exchanges))
  }

  /** Whether a merge join may give its rows in the order of their arrival. Its sorts undo that order, which differs
    * between executors. Two jobs on the result's RDD, such as the halves of a random split, may rely on that unless a
    * later shuffle mixes the rows of several tasks.
    */
  private def allowsArrivalOrder(join: SortMergeJoinExec, need: Need): Boolean =
    need.level == Unneeded && !(need.repeats && (need.isUnmixed || join.outputPartitioning.numPartitions == 1))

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
    case sort: SortExec =>
      (Unneeded, if (leavesNoTies(sort.sortOrder, sort.child, sort.outputSet)) ForValues else ForKeys)
    case top: TakeOrderedAndProjectExec if leavesNoTies(top.sortOrder, top.child, AttributeSet(top.projectList)) =>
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

  /** Whether rows of `input` that tie in this order are alike in all these columns. */
  private def leavesNoTies(order: Seq[SortOrder], input: SparkPlan, columns: AttributeSet): Boolean = {
    val keys = order.map(_.child).collect { case key: Attribute if isKnown(key) && !isFloating(key.dataType) => key }
    columns.subsetOf(AttributeSet(keys)) || areUnique(AttributeSet(keys), input)
  }

  /** Whether these columns of a node hold all the keys of an aggregate's groups. */
  private def areUnique(columns: AttributeSet, node: SparkPlan): Boolean = {
    def copiedBy(results: Seq[NamedExpression]) = AttributeSet(
      results.filter(it => columns.contains(it.toAttribute)).map(Expressions.unaliased).filter(
        _.isInstanceOf[Attribute]))
    node match {
      // A partial aggregate requires no distribution, and gives a group once in each task.
      case aggregate: BaseAggregateExec =>
        aggregate.requiredChildDistributionExpressions.isDefined &&
        AttributeSet(aggregate.groupingExpressions.map(_.toAttribute)).subsetOf(copiedBy(aggregate.resultExpressions))
      case project: ProjectExec                   => areUnique(copiedBy(project.projectList), project.child)
      case _: FilterExec | _: ShuffleExchangeExec => areUnique(columns, node.children.head)
      case _                                      => false
    }
  }

  private def ignoresOrder(node: BaseAggregateExec): Boolean =
    node.groupingExpressions.forall(isKnown) && node.aggregateExpressions.map(_.aggregateFunction).forall(ignoresOrder)

  /** Whether a function's result is the same in any order. These are the functions below which Spark's optimizer drops
    * a sort, except over floats, and also `approx_count_distinct`.
    */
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

  /** Whether native code knows the type. Values of other types, such as collated strings, may be equal yet differ. */
  private def isKnown(value: Expression): Boolean = Description.unknownPart(value.dataType).isEmpty

  private def isFloating(of: DataType): Boolean = of.existsRecursively(part => part == FloatType || part == DoubleType)
}
