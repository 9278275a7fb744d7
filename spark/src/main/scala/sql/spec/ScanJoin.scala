package org.apache.spark.sql.tungsten
package spec

import dev.tungsten.spark.sql.input.KeyColumn
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.optimizer.BuildRight
import org.apache.spark.sql.catalyst.plans._
import org.apache.spark.sql.execution.{FilterExec, ProjectExec, SparkPlan}
import org.apache.spark.sql.execution.joins.{BroadcastHashJoinExec, HashJoin}
import org.apache.spark.sql.types.{DataType, IntegralType, LongType}

/** A broadcast hash join whose streamed rows come from a scan, and whose key has columns of that scan in it.
  *
  * @param columns each such field of the key, by its number, with its column
  * @param isReachedUnseen whether no expression from the scan up to the join's lookup could fail or has observable
  *   calls, so that a row may be dropped early
  */
final case class ScanJoin(node: BroadcastHashJoinExec, columns: Seq[(Int, KeyColumn)], isReachedUnseen: Boolean) {
  private val keys = ScanJoin.streamedKeys(node)

  /** Whether the scan may drop the rows that have no match. */
  def canFilter: Boolean = isReachedUnseen && buildFields.isDefined && (node.joinType match {
    case _: InnerLike | LeftSemi => true
    case _                       => false
  })

  /** Whether the join looks up one integer, and gives the row that it finds. */
  def canPrepareLookups: Boolean = keys.size == 1 && areIntegers && (node.joinType match {
    case _: InnerLike | LeftOuter | RightOuter => true
    case _                                     => false
  })

  /** The fields that `columns` names, bound to a key of the relation. Spark packs integers into one long if they fit.
    */
  def buildFields: Option[Seq[Expression]] = {
    val stored = HashJoin.rewriteKeyExpr(keys)
    val fields = columns.map(_._1)
    if (stored == keys || keys.size == 1 && areIntegers) Some(fields.map(at => Expressions.fieldAt(at, stored(at))))
    else if (areIntegers && stored.map(_.dataType) == Seq(LongType))
      Some(fields.map(HashJoin.extractKeyExprAt(keys, _)))
    else None
  }

  /** The field of the build rows that holds the key, if the scan may replace a key by another whose build row is
    * otherwise equal. It may if `path` uses both sides' keys only for this lookup and in tests for null, and then drops
    * them.
    */
  def replaceableField(path: Seq[SparkPlan], scanned: Seq[Attribute]): Option[Int] = {
    val (column, built) = (scanned(columns.head._2.ordinal), ScanJoin.buildChild(node).output)
    val buildKey = ScanJoin.sourceOf((if (node.buildSide == BuildRight) node.rightKeys else node.leftKeys).head)
    // A narrower column could not hold every key of the relation.
    val field = Some(built.indexWhere(it => buildKey.contains(it.exprId)))
      .filter(_ >= 0 && column.dataType == keys.head.dataType)
    field.filter { at =>
      var changed = Set(column.exprId)
      def isChanged(value: Expression) = ScanJoin.sourceOf(Expressions.unaliased(value)).exists(changed)
      def canTell(value: Expression): Boolean = value match {
        case IsNotNull(_: Attribute) => false
        case column: Attribute       => changed(column.exprId)
        case _                       => value.children.exists(canTell)
      }
      val isNeverRead = path.forall {
        case join if join eq node =>
          changed += built(at).exprId
          !node.condition.exists(canTell)
        case project: ProjectExec =>
          val (copies, others) = project.projectList.partition(isChanged)
          val areSame = !others.exists(canTell)
          changed = copies.map(_.exprId).toSet
          areSame
        case other => !other.expressions.exists(canTell)
      }
      isNeverRead && changed.isEmpty
    }
  }

  private def areIntegers: Boolean = keys.forall(key => ScanJoin.isInteger(key.dataType))
}

object ScanJoin {

  /** The streamed child of a filter, a projection or a broadcast hash join. What these nodes make of a row does not
    * depend on the other rows, unlike a limit, a sample or an aggregate.
    */
  def streamedChild(node: SparkPlan): Option[SparkPlan] = node match {
    case filter: FilterExec if node.getClass == classOf[FilterExec]    => Some(filter.child)
    case project: ProjectExec if node.getClass == classOf[ProjectExec] => Some(project.child)
    case join: BroadcastHashJoinExec if node.getClass == classOf[BroadcastHashJoinExec] =>
      Some(if (join.buildSide == BuildRight) join.left else join.right)
    case _ => None
  }

  def buildChild(join: BroadcastHashJoinExec): SparkPlan = if (join.buildSide == BuildRight) join.right else join.left

  /** The joins among `path`, whose nodes each have a `streamedChild`, from the lowest up. The first reads `scanned`. */
  def along(path: Seq[SparkPlan], scanned: Seq[Attribute]): Seq[ScanJoin] = {
    var columns = scanned.zipWithIndex.collect {
      case (column, at) if KeyColumn.takes(column.dataType) => column.exprId -> new KeyColumn(at, column.dataType)
    }.toMap
    var isUnseen = true
    path.toList.flatMap { node =>
      val found = node match {
        case join: BroadcastHashJoinExec =>
          val keys = streamedKeys(join)
          val inKey = keys.indices.flatMap(at => sourceOf(keys(at)).flatMap(columns.get).map(at -> _))
          // A row without a match never comes to the join's condition.
          if (inKey.isEmpty) None else Some(ScanJoin(join, inKey, isUnseen && keys.forall(hasNoEffects)))
        case project: ProjectExec =>
          columns = project.projectList.flatMap { named =>
            sourceOf(Expressions.unaliased(named)).flatMap(columns.get).map(named.exprId -> _)
          }.toMap
          None
        case _ => None
      }
      isUnseen &&= leavesNoTrace(node)
      found
    }
  }

  private def streamedKeys(join: BroadcastHashJoinExec): Seq[Expression] =
    if (join.buildSide == BuildRight) join.leftKeys else join.rightKeys

  /** The column whose value an expression has. An integer keeps its value when it is made wider. */
  private def sourceOf(expression: Expression): Option[ExprId] = expression match {
    case column: Attribute => Some(column.exprId)
    case cast: Cast
        if isInteger(cast.child.dataType) && isInteger(cast.dataType) &&
          cast.child.dataType.defaultSize <= cast.dataType.defaultSize =>
      sourceOf(cast.child)
    case _ => None
  }

  private def isInteger(of: DataType): Boolean = of.isInstanceOf[IntegralType]

  /** Whether a row that passes through a node can show only in the node's output. */
  private def leavesNoTrace(node: SparkPlan): Boolean = node match {
    case join: BroadcastHashJoinExec =>
      (streamedKeys(join) ++ join.condition).forall(hasNoEffects) && (join.joinType match {
        case _: InnerLike | LeftOuter | RightOuter | LeftSemi | LeftAnti | _: ExistenceJoin => true
        // The join of a scalar subquery fails at a row's second match.
        case _ => false
      })
    case _ => node.expressions.forall(hasNoEffects)
  }

  private def hasNoEffects(expression: Expression): Boolean =
    !Effects.countsCalls(expression) && !Effects.mayFail(expression)
}
