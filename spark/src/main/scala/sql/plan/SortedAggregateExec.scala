package org.apache.spark.sql.tungsten
package plan

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{
  Ascending,
  Attribute,
  Expression,
  NamedExpression,
  SortOrder,
  UnsafeRow
}
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression
import org.apache.spark.sql.catalyst.plans.physical.{RoundRobinPartitioning, UnknownPartitioning}
import org.apache.spark.sql.execution.{SortExec, SparkPlan}
import org.apache.spark.sql.execution.aggregate.{BaseAggregateExec, ObjectHashAggregateExec, SortAggregateExec}

import input.{Input, OperatorRDD}
import run.{FoldedGroups, Groups, SortOperator}
import spec.{AggregateSpec, Effects, Folding, KeySpec, NothingToTake}

/** An aggregate whose buffers are not all of a fixed width. Its groups come in the order that Spark's node gives them.
  *
  * Native code runs its functions if it can run them all. Otherwise it brings each group's rows together, and Spark's
  * functions fold them.
  */
trait SortedAggregateExec extends AggregateExec {

  /** Closes the aggregate that was opened last, in a task's copy of this node. */
  @transient private var closeRunning: () => Unit = _

  /** Fewer groups than this come in the order of their first rows, and any more in that of their keys. */
  protected def few: Int

  /** Whether Spark's node would be asked for all its groups whenever it is asked for one. */
  protected def isReadWhole: Boolean

  /** Whether native code can run the functions with Spark's results. Beyond `obstacleInCalls`, three things prevent
    * that. Spark's decimal totals are unbounded in these nodes. An object hash aggregate adds up its first groups in
    * two parts, which changes some totals. And Spark evaluates a sorted group's arguments only when the group is read,
    * so an argument that could fail is safe only if all groups are read.
    */
  private def runsNatively: Boolean = AggregateSpec.obstacleInCalls(this).isEmpty && AggregateSpec.callsOf(
    this).forall { call =>
    !call.mayOutgrowDigits && (few == 0 || call.isExactInParts) && (isReadWhole || call.merges || !call.function.children.exists(
      Effects.mayFail))
  }

  override protected def operators(): RDD[Input] = if (runsNatively) {
    val (columns, aggregate) = aggregation(child, Groups.Sorted(few))
    withResults(OperatorExec.over(columns) { input =>
      val operator = aggregate(input)
      closeRunning = () => operator.close()
      operator
    })
  } else folded

  /** A merge join calls this in its task, as soon as it needs no more rows. */
  override protected[sql] def cleanupResources(): Unit = {
    if (closeRunning != null) closeRunning()
    super.cleanupResources()
  }

  private def folded: RDD[Input] = {
    val input = inputAttributes.toVector
    val folding = Folding(groupingExpressions, input, aggregateExpressions, aggregateAttributes,
      initialInputBufferOffset, resultExpressions)
    val (inMap, shared, report) = (few, metrics, taskReport)
    OperatorRDD.inputs(OperatorExec.inputsFrom(child)) { (open, partition) =>
      val (rows, sort) = (open().next(), SortOperator.byKeys(folding.keys, folding.input, shared, report) _)
      val groups = new FoldedGroups(folding, partition, inMap, restarts = true, rows, sort, shared("numOutputRows"))
      closeRunning = () => groups.close()
      Input(groups)
    }
  }
}

object SortedAggregateExec {
  def obstacle(node: BaseAggregateExec): Option[String] = AggregateSpec.obstacleInKeys(node)
    .orElse(KeySpec.obstacleToSorting(node.groupingExpressions.map(SortOrder(_, Ascending)), node.child))

  /** What lies below the sort that is there only for this node, or else why the node stays with Spark. */
  def unsortedChild(node: SortAggregateExec): Either[String, SparkPlan] = node.child match {
    case _ if node.groupingExpressions.isEmpty => Left(NothingToTake.NoKeys)
    case sort: SortExec if !sort.global && sort.sortOrder.corresponds(node.requiredChildOrdering.head)(isSameOrder) =>
      val buffers = node.aggregateExpressions.flatMap(_.aggregateFunction.aggBufferAttributes)
      because(buffers.forall(it => UnsafeRow.isMutable(it.dataType)), "Spark chose it over a hash aggregate")
        .toLeft(sort.child)
    case _ => Left(NothingToTake.InputInOrder)
  }

  private def isSameOrder(a: SortOrder, b: SortOrder): Boolean =
    a.child.semanticEquals(b.child) && a.direction == b.direction && a.nullOrdering == b.nullOrdering

  def like(node: ObjectHashAggregateExec, child: SparkPlan): ObjectHashAggregateExec = new OfObjects(
    node.requiredChildDistributionExpressions,
    node.isStreaming,
    node.numShufflePartitions,
    node.groupingExpressions,
    node.aggregateExpressions,
    node.aggregateAttributes,
    node.initialInputBufferOffset,
    node.resultExpressions,
    child
  )

  def like(node: SortAggregateExec, child: SparkPlan): SortAggregateExec = new WithoutSort(
    node.requiredChildDistributionExpressions,
    node.isStreaming,
    node.numShufflePartitions,
    node.groupingExpressions,
    node.aggregateExpressions,
    node.aggregateAttributes,
    node.initialInputBufferOffset,
    node.resultExpressions,
    child
  )

  /** It takes the place of an object hash aggregate. */
  final class OfObjects(
      requiredChildDistributionExpressions: Option[Seq[Expression]],
      isStreaming: Boolean,
      numShufflePartitions: Option[Int],
      groupingExpressions: Seq[NamedExpression],
      aggregateExpressions: Seq[AggregateExpression],
      aggregateAttributes: Seq[Attribute],
      initialInputBufferOffset: Int,
      resultExpressions: Seq[NamedExpression],
      child: SparkPlan)
      extends ObjectHashAggregateExec(
        requiredChildDistributionExpressions,
        isStreaming,
        numShufflePartitions,
        groupingExpressions,
        aggregateExpressions,
        aggregateAttributes,
        initialInputBufferOffset,
        resultExpressions,
        child
      )
      with SortedAggregateExec {
    override protected def few: Int = math.max(conf.objectAggSortBasedFallbackThreshold, 1)

    /** Only a partial aggregate is sure to be read whole, by the object hash aggregate that merges its groups. */
    override protected def isReadWhole: Boolean = requiredChildDistributionExpressions.isEmpty

    override protected def sparksNode: SparkPlan = super.withNewChildInternal(child)

    override protected def withNewChildInternal(newChild: SparkPlan): ObjectHashAggregateExec = like(this, newChild)

    override protected def doExecute(): RDD[InternalRow] = OperatorExec.rowsOf(operators())
  }

  /** It takes the place of a sort aggregate and of the sort below that, and keeps its promise of order. */
  final class WithoutSort(
      requiredChildDistributionExpressions: Option[Seq[Expression]],
      isStreaming: Boolean,
      numShufflePartitions: Option[Int],
      groupingExpressions: Seq[NamedExpression],
      aggregateExpressions: Seq[AggregateExpression],
      aggregateAttributes: Seq[Attribute],
      initialInputBufferOffset: Int,
      resultExpressions: Seq[NamedExpression],
      child: SparkPlan)
      extends SortAggregateExec(
        requiredChildDistributionExpressions,
        isStreaming,
        numShufflePartitions,
        groupingExpressions,
        aggregateExpressions,
        aggregateAttributes,
        initialInputBufferOffset,
        resultExpressions,
        child
      )
      with SortedAggregateExec {
    override protected def few: Int = 0

    /** A partial aggregate whose groups are not yet in their partitions has an exchange above it. */
    override protected def isReadWhole: Boolean = outputPartitioning match {
      case _: UnknownPartitioning | _: RoundRobinPartitioning =>
        requiredChildDistributionExpressions.isEmpty && outputPartitioning.numPartitions != 1
      case _ => false
    }

    override def requiredChildOrdering: Seq[Seq[SortOrder]] = Seq(Nil)

    override def supportCodegen: Boolean = false

    override protected def sparksNode: SparkPlan =
      super.withNewChildInternal(SortExec(super.requiredChildOrdering.head, false, child, 0))

    override protected def withNewChildInternal(newChild: SparkPlan): SortAggregateExec = like(this, newChild)

    override protected def doExecute(): RDD[InternalRow] = OperatorExec.rowsOf(operators())
  }
}
