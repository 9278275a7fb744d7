package org.apache.spark.sql.tungsten
package plan

import dev.tungsten.spark.config.{Names, Settings}
import dev.tungsten.spark.versions.SqlVersions
import org.apache.spark.SparkEnv
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.adaptive.{AdaptiveSparkPlanExec, QueryStageExec}
import org.apache.spark.sql.execution.columnar.InMemoryTableScanExec

/** Prints a plan as a tree, with a line for each node that says whether Tungsten or Spark runs it, and why. */
object Explanation extends java.util.function.Function[QueryExecution, String] {
  private final case class Line(depth: Int, node: SparkPlan)

  /** Explains a query without running it. If adaptive execution has no final plan yet, our rules are applied to a copy
    * of the current one.
    */
  override def apply(query: QueryExecution): String =
    SqlVersions.withSessionOf(query.executedPlan, () => withForecasts(query.executedPlan))

  /** The tree of a plan that has run, if any of its nodes is a fallback. */
  def ofFallbacks(plan: SparkPlan): Option[String] = {
    val lines = linesOf(plan, _.executedPlan)
    because(lines.exists(line => Decision.of(line.node).exists(_.isFallback)), text(lines))
  }

  private def withForecasts(plan: SparkPlan): String = {
    val isOn = Settings.lists(SparkEnv.get.conf, "spark.sql.extensions", Names.EXTENSIONS) && ReplaceOperators.isActive
    var isForecast = false
    def planOf(adaptive: AdaptiveSparkPlanExec) = if (!isOn || isFinal(adaptive)) adaptive.executedPlan
    else {
      isForecast = true
      ReplaceOperators.replace(ApplyColumnarRulesAndInsertTransitions(Nil, false)(adaptive.executedPlan.clone()))
    }
    val tree = text(linesOf(plan, planOf))
    val heading = because(!isOn, "Tungsten's operators are off.\n")
      .orElse(because(isForecast, "Not all of this plan has run, and adaptive execution may still change it.\n"))
    heading.getOrElse("") + tree
  }

  /** Spark 3.5 shows this flag only in the node's text. */
  private def isFinal(adaptive: AdaptiveSparkPlanExec): Boolean =
    adaptive.simpleString(Int.MaxValue).contains("isFinalPlan=true")

  /** This is a loop, because a stack overflow on a listener's thread would stop the application. */
  private def linesOf(root: SparkPlan, planOf: AdaptiveSparkPlanExec => SparkPlan): Vector[Line] = {
    var (lines, unvisited) = (Vector.empty[Line], List(Line(0, root)))
    while (unvisited.nonEmpty) {
      val line = unvisited.head
      val (isShown, below) = line.node match {
        case adaptive: AdaptiveSparkPlanExec            => (false, List(planOf(adaptive)))
        case stage: QueryStageExec                      => (false, List(stage.plan))
        case _: WholeStageCodegenExec | _: InputAdapter => (false, line.node.children.toList)
        case cache: InMemoryTableScanExec               => (true, List(cache.relation.cachedPlan))
        case command: CommandResultExec                 => (true, List(command.commandPhysicalPlan))
        case node                                       => (true, node.children.toList ++ node.subqueries)
      }
      if (isShown) lines :+= line
      unvisited = below.map(Line(if (isShown) line.depth + 1 else line.depth, _)) ::: unvisited.tail
    }
    lines
  }

  private def text(lines: Seq[Line]): String = lines.map { line =>
    s"${"  " * line.depth}${Decision.printable(line.node.nodeName.trim)} [${whose(line.node)}]"
  }.mkString("\n")

  private def whose(node: SparkPlan): String = (node, Decision.of(node)) match {
    case (_: OperatorExec, _) => "Tungsten"
    case (_, Some(decision @ Decision(_, Some(reason)))) =>
      s"Spark, ${if (decision.isFallback) "a fallback" else "nothing to take"}: $reason"
    case _ => "Spark"
  }
}
