package org.apache.spark.sql.tungsten
package plan

import java.util.function.Consumer

import dev.tungsten.spark.config.{Names, OperatorKind}
import dev.tungsten.spark.report.{DriverReport, Startup, Work}
import dev.tungsten.spark.versions.{Linkage, Scala, SqlVersions}
import org.apache.spark.{SparkContext, SparkEnv}
import org.apache.spark.sql.SparkSessionExtensions
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution.{ColumnarRule, SparkPlan}
import org.apache.spark.sql.internal.SQLConf
import org.slf4j.LoggerFactory

/** Adds `ReplaceOperators` to every session. The columnar hook is the only one that Spark runs with and without
  * adaptive execution, after its last rule that adds or removes a sort or an exchange.
  */
object Extensions extends Consumer[SparkSessionExtensions] {
  override def accept(extensions: SparkSessionExtensions): Unit = {
    extensions.injectQueryStagePrepRule(_ => MarkOrderNeeds)
    extensions.injectColumnar { _ =>
      new ColumnarRule {
        override def postColumnarTransitions: Rule[SparkPlan] = ReplaceOperators
      }
    }
  }
}

/** Under adaptive execution, this is the last rule that sees the whole plan. It changes no node. */
object MarkOrderNeeds extends Rule[SparkPlan] {
  override def apply(plan: SparkPlan): SparkPlan = {
    if (ReplaceOperators.isActive) OrderNeeds.mark(plan)
    plan
  }
}

/** Puts our nodes in the place of Spark's, and notes on each that stays why it does. */
object ReplaceOperators extends Rule[SparkPlan] {
  private val logger = LoggerFactory.getLogger("dev.tungsten.spark.sql.ReplaceOperators")
  private lazy val rules = OperatorKind.values.toSeq.map(kind => kind -> Scala.instance[OperatorRule](kind.rule))

  /** Whether this Spark has all that the operators use. A member that is missing would otherwise fail a task. */
  private lazy val knowsSpark: Boolean =
    try {
      SqlVersions.resolve()
      Linkage.requireOfUntestedSpark()
      rules.nonEmpty
    } catch {
      case missing: LinkageError =>
        logger.warn(s"Tungsten's operators are off, because it does not know this version of Spark ($missing)")
        false
    }

  def isActive: Boolean = isOn(Names.ENABLED) && knowsSpark

  override def apply(plan: SparkPlan): SparkPlan = if (!isActive) plan
  else {
    SQLConf.get.getAllConfs.foreach { case (key, value) => Startup.checkSessionSetting(key, value, SparkEnv.get.conf) }
    val replaced = replace(plan)
    // Counting comes last, because a join, a top-N or an aggregate may drop the sort below it.
    replaced.foreachUp(record)
    replaced
  }

  /** The plan with our nodes. Nothing is logged or counted. */
  def replace(plan: SparkPlan): SparkPlan = {
    OrderNeeds.mark(plan)
    replaceFromLeavesUp(if (isOn(OperatorKind.JOIN.setting) && isOn(Names.JOIN_FILTER)) JoinFilterRule(plan) else plan)
  }

  private def replaceFromLeavesUp(plan: SparkPlan): SparkPlan = {
    val node = plan.mapChildren(replaceFromLeavesUp)
    rules.find(_._2.replace.isDefinedAt(node)).fold(node) { case (kind, rule) =>
      (if (isOn(kind.setting)) rule.replace(node) else Left(s"${kind.setting} is false")) match {
        case Right(ours) =>
          // Adaptive execution finds a node's logical plan by a tag.
          ours.copyTagsFrom(node)
          Decision.note(ours, kind, None)
          ours
        case Left(reason) =>
          Decision.note(node, kind, Some(reason))
          node
      }
    }
  }

  private def record(node: SparkPlan): Unit = {
    def report = DriverReport.of(SparkContext.getActive.get)
    if (node.isInstanceOf[TungstenJoinFilterExec]) report.took(Work.JOIN_FILTER)
    Decision.of(node).foreach { decision =>
      decision.reason.fold(report.took(Work.nodesOf(decision.kind))) { reason =>
        logger.info(s"${node.nodeName} stays with Spark: $reason")
        if (decision.isFallback) report.left(Work.nodesOf(decision.kind), reason)
      }
    }
  }

  def isOn(setting: String): Boolean = SQLConf.get.getConfString(setting, "true").trim match {
    case value if value.equalsIgnoreCase("true") || value.equalsIgnoreCase("false") => value.toBoolean
    case value => throw new IllegalArgumentException(s"$setting must be true or false, not $value")
  }
}
