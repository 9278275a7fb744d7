package org.apache.spark.sql.tungsten
package plan

import dev.tungsten.spark.versions.SqlVersions
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Alias, Expression, SortOrder}
import org.apache.spark.sql.catalyst.optimizer.{BuildLeft, BuildRight, BuildSide}
import org.apache.spark.sql.catalyst.plans.JoinType
import org.apache.spark.sql.execution.{InputAdapter, ProjectExec, SortExec, SparkPlan}
import org.apache.spark.sql.execution.adaptive.QueryStageExec
import org.apache.spark.sql.execution.joins.{ShuffledHashJoinExec, ShuffledJoin, SortMergeJoinExec}
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}

import input.{Input, OperatorRDD}
import run.{JoinOperator, JoinStrategy, SparksCode}
import spec.{Expressions, JoinSpec}

/** The plan node `TungstenJoin`, in the place of a merge join or a shuffled hash join. */
sealed trait JoinExec extends ShuffledJoin with PipelinedExec {

  /** The running operator, in a task's copy of this node. */
  @transient private var running: JoinOperator = _

  /** How it finds its pairs, as `EXPLAIN` names that. */
  protected def method: String

  /** The side to hash. With the method `Hash`, a task that knows both sides' sizes may pick the other. */
  protected def likelySmaller: BuildSide

  /** Spark's node over these sides, with the sorts that it needs. */
  protected def sparksOver(left: SparkPlan, right: SparkPlan, condition: Option[Expression]): SparkPlan

  /** Whether the node of `sparksOver` gives the order of `HashInOrder`. If not, a fallback uses `HashOrder`. */
  protected def sparksHasHashOrder: Boolean

  override protected def sparksNode: SparkPlan = sparksOver(left, right, condition)

  override lazy val metrics: Map[String, SQLMetric] = Map(
    "numOutputRows" -> SQLMetrics.createMetric(sparkContext, "number of output rows"),
    "peakMemory" -> SQLMetrics.createSizeMetric(sparkContext, "peak memory"),
    "spillSize" -> SQLMetrics.createSizeMetric(sparkContext, "spill size"),
    nativeRows("joined")
  )

  override def nodeName: String = if (isSkewJoin) "TungstenJoin(skew=true)" else "TungstenJoin"

  override def stringArgs: Iterator[Any] = Iterator[Any](leftKeys, rightKeys, joinType, method, condition)

  /** A join that gives another order than Spark's must not stand in for one that keeps it, where plans are reused. */
  override def doCanonicalize(): SparkPlan = super.doCanonicalize() match {
    case node: SortMergeJoinExec if method != JoinExec.Merge   => JoinExec.like(node, node.left, node.right, method)
    case node: ShuffledHashJoinExec if method == JoinExec.Hash => JoinExec.like(node, node.left, node.right, method)
    case sparks                                                => sparks
  }

  override def equals(other: Any): Boolean = super.equals(other) && other.asInstanceOf[JoinExec].method == method

  override def supportCodegen: Boolean = false

  override protected def doExecute(): RDD[InternalRow] = OperatorExec.rowsOf(operators())

  override protected def operators(): RDD[Input] = operatorsOf(output.indices)

  private def executeFields(fields: Seq[Int]): RDD[Input] = executeQuery(operatorsOf(fields))

  private def operatorsOf(fields: Seq[Int]): RDD[Input] = {
    val (join, shared, report) = (JoinSpec.of(this, fields), metrics, taskReport)
    def held = if (join.holdsRight) BuildRight else likelySmaller
    val how = method match {
      case JoinExec.Hash        => JoinStrategy.Hash(held)
      case JoinExec.HashInOrder => JoinStrategy.HashInOrder(held)
      case JoinExec.HashRight   => JoinStrategy.HashInOrder(BuildRight)
      case _                    => JoinStrategy.Merge
    }
    val sparks = SqlVersions.withSessionOf(
      this,
      () =>
        SparksCode.of(sparkContext, left.output, right.output) { sides =>
          val test = condition.map(Expressions.unshared)
          val joined = how match {
            case JoinStrategy.HashInOrder(side) if !sparksHasHashOrder =>
              HashOrder.of(this, sides(0), sides(1), test, side)
            case _ => sparksOver(sides(0), sides(1), test)
          }
          ProjectExec(fields.toVector.map(field => Alias(Expressions.fieldAt(field, output(field)), "field")()), joined)
        }
    )
    val sides = OperatorExec.inputsFrom(left).zipPartitions(OperatorExec.inputsFrom(right))(_ zip _)
    OperatorRDD.inputs(sides) { (open, partition) =>
      val (ofLeft, ofRight) = open().next()
      running = new JoinOperator(ofLeft, ofRight, partition, join, how, sparks, freeInputs, shared, report)
      running
    }
  }

  /** The nodes below know only the operators that they opened last. A task may have opened this node again since, as
    * when an RDD is zipped with itself, and those are then another join's.
    */
  private def freeInputs(ended: JoinOperator): Unit = if (ended eq running) children.foreach(_.cleanupResources())

  /** A merge join of Spark's calls this in its task, as soon as it needs no more rows. */
  override protected[sql] def cleanupResources(): Unit = {
    if (running != null) running.close()
    super.cleanupResources()
  }
}

object JoinExec {
  final val Hash = "Hash"
  final val HashInOrder = "HashInOrder"
  final val HashRight = "HashRight"
  final val Merge = "Merge"

  /** The rows of a plan that only chooses columns of one of our joins. That join then writes no others. */
  def projected(plan: SparkPlan): Option[RDD[Input]] = {
    def joinIn(child: SparkPlan): Option[JoinExec] = child match {
      case adapter: InputAdapter => joinIn(adapter.child)
      case _                     => Some(child).collect { case join: JoinExec => join }
    }
    for {
      project <- Some(plan).collect { case project: ProjectExec => project }
      join <- joinIn(project.child)
      fields = project.projectList.map(Expressions.unaliased).flatMap(Expressions.field(_, join.output))
      if fields.size == project.projectList.size
    } yield join.executeFields(fields)
  }

  def like(node: SortMergeJoinExec, left: SparkPlan, right: SparkPlan, method: String): SortMergeJoinExec =
    new OfMerge(node.leftKeys, node.rightKeys, node.joinType, node.condition, left, right, node.isSkewJoin)(method)

  def like(node: ShuffledHashJoinExec, left: SparkPlan, right: SparkPlan, method: String): ShuffledHashJoinExec =
    new OfHash(node.leftKeys, node.rightKeys, node.joinType, node.buildSide, node.condition, left, right,
      node.isSkewJoin)(method)

  /** It takes the place of a merge join. If it hashes, it stands for the sorts below that too, and promises no order.
    * `HashRight` stands only for the right side's sort, and keeps the order.
    */
  final class OfMerge(
      leftKeys: Seq[Expression],
      rightKeys: Seq[Expression],
      joinType: JoinType,
      condition: Option[Expression],
      left: SparkPlan,
      right: SparkPlan,
      isSkewJoin: Boolean)(protected val method: String)
      extends SortMergeJoinExec(leftKeys, rightKeys, joinType, condition, left, right, isSkewJoin) with JoinExec {
    private def hashes: Boolean = method == Hash || method == HashInOrder

    /** The side whose leaves have fewer bytes, by their statistics. */
    override protected def likelySmaller: BuildSide = {
      def size(side: SparkPlan): BigInt = side.collectLeaves().flatMap {
        case stage: QueryStageExec => stage.computeStats()
        case leaf                  => leaf.logicalLink.map(_.collectLeaves().head.stats)
      }.map(_.sizeInBytes).sum
      if (size(left) < size(right)) BuildLeft else BuildRight
    }

    override protected def sparksHasHashOrder: Boolean = method == HashRight

    override def outputOrdering: Seq[SortOrder] = if (hashes) Nil else super.outputOrdering

    override def requiredChildOrdering: Seq[Seq[SortOrder]] =
      Seq(if (hashes) Nil else JoinRule.orderOf(leftKeys), if (method == Merge) JoinRule.orderOf(rightKeys) else Nil)

    override protected def sparksOver(left: SparkPlan, right: SparkPlan, condition: Option[Expression]): SparkPlan = {
      def sorted(side: SparkPlan, keys: Seq[Expression], comesSorted: Boolean) =
        if (comesSorted) side else SortExec(JoinRule.orderOf(keys), false, side, 0)
      new SortMergeJoinExec(leftKeys, rightKeys, joinType, condition, sorted(left, leftKeys, !hashes),
        sorted(right, rightKeys, method == Merge), isSkewJoin)
    }

    override protected def otherCopyArgs: Seq[AnyRef] = Seq(method)

    override protected def withNewChildrenInternal(newLeft: SparkPlan, newRight: SparkPlan): SortMergeJoinExec =
      like(this, newLeft, newRight, method)
  }

  /** It takes the place of a shuffled hash join. */
  final class OfHash(
      leftKeys: Seq[Expression],
      rightKeys: Seq[Expression],
      joinType: JoinType,
      buildSide: BuildSide,
      condition: Option[Expression],
      left: SparkPlan,
      right: SparkPlan,
      isSkewJoin: Boolean)(protected val method: String)
      extends ShuffledHashJoinExec(leftKeys, rightKeys, joinType, buildSide, condition, left, right, isSkewJoin)
      with JoinExec {
    override protected def likelySmaller: BuildSide = buildSide

    override protected def sparksHasHashOrder: Boolean = !JoinRule.keepsBuildRows(this)

    override def outputOrdering: Seq[SortOrder] = if (method == HashInOrder) super.outputOrdering else Nil

    override protected def sparksOver(left: SparkPlan, right: SparkPlan, condition: Option[Expression]): SparkPlan =
      new ShuffledHashJoinExec(leftKeys, rightKeys, joinType, buildSide, condition, left, right, isSkewJoin)

    override protected def otherCopyArgs: Seq[AnyRef] = Seq(method)

    override protected def withNewChildrenInternal(newLeft: SparkPlan, newRight: SparkPlan): ShuffledHashJoinExec =
      like(this, newLeft, newRight, method)
  }
}
