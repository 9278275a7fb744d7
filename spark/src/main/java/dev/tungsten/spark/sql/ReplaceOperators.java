package dev.tungsten.spark.sql;

import dev.tungsten.spark.config.Names;
import dev.tungsten.spark.report.Startup;
import dev.tungsten.spark.report.Work;
import dev.tungsten.spark.versions.Scala;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Supplier;
import org.apache.spark.SparkEnv;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.aggregate.HashAggregateExec;
import org.apache.spark.sql.execution.aggregate.ObjectHashAggregateExec;
import org.apache.spark.sql.execution.aggregate.SortAggregateExec;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec;
import org.apache.spark.sql.internal.SQLConf;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.Tuple2;
import scala.collection.Iterator;
import scala.runtime.AbstractFunction1;

/** Puts our nodes in the place of Spark's, and logs the reason for each that stays. */
final class ReplaceOperators extends Rule<SparkPlan> {
  private static final Logger LOG = LoggerFactory.getLogger(ReplaceOperators.class);

  @Override
  public SparkPlan apply(SparkPlan plan) {
    if (!isOn(Names.ENABLED)) {
      return plan;
    }
    for (Iterator<Tuple2<String, String>> settings = Scala.call(SQLConf.get().getAllConfs(), "iterator"); settings.hasNext(); ) {
      Tuple2<String, String> setting = settings.next();
      Startup.checkSessionSetting(setting._1(), setting._2(), SparkEnv.get().conf());
    }
    return replaceFromLeavesUp(plan);
  }

  /** Logs and counts a node whose work stays with Spark. */
  private static void explain(SparkPlan node, Work work, String reason) {
    LOG.info("{} stays with Spark: {}", node.nodeName(), reason);
    Nodes.report(node).left(work, reason);
  }

  private static SparkPlan replaceFromLeavesUp(SparkPlan plan) {
    SparkPlan node =
        plan.mapChildren(
            new AbstractFunction1<SparkPlan, SparkPlan>() {
              @Override
              public SparkPlan apply(SparkPlan child) {
                return replaceFromLeavesUp(child);
              }
            });
    // A subclass is ours already, or another plug-in's.
    if (node.getClass() == SortExec.class) {
      SortExec sort = (SortExec) node;
      return replace(node, Work.SORT, () -> TungstenSortExec.obstacle(sort), () -> TungstenSortExec.of(sort));
    } else if (node.getClass() == ShuffleExchangeExec.class) {
      ShuffleExchangeExec exchange = (ShuffleExchangeExec) node;
      return replace(
          node, Work.EXCHANGE, () -> TungstenExchangeExec.obstacle(exchange), () -> TungstenExchangeExec.of(exchange));
    } else if (node.getClass() == HashAggregateExec.class) {
      HashAggregateExec aggregate = (HashAggregateExec) node;
      return replace(node, Work.AGGREGATE, () -> Aggregation.obstacle(aggregate), () -> TungstenAggregateExec.of(aggregate));
    } else if (node instanceof ObjectHashAggregateExec) {
      explain(node, Work.AGGREGATE, "a function keeps its state in an object, as collect_list does");
    } else if (node instanceof SortAggregateExec) {
      explain(node, Work.AGGREGATE, "Spark aggregates it by sorting");
    }
    return node;
  }

  private static SparkPlan replace(
      SparkPlan node, Work operator, Supplier<Optional<String>> obstacle, Supplier<SparkPlan> ours) {
    String setting = Names.switchOf(operator.name().toLowerCase(Locale.ROOT));
    try {
      Optional<String> reason = isOn(setting) ? obstacle.get() : Optional.of(setting + " is false");
      if (!reason.isPresent()) {
        SparkPlan replacement = ours.get();
        // Adaptive execution finds a node's logical plan by a tag.
        replacement.copyTagsFrom(node);
        Nodes.report(node).took(operator);
        return replacement;
      }
      explain(node, operator, reason.get());
    } catch (LinkageError e) {
      LOG.warn("{} stays with Spark: Tungsten does not know this version of it ({})", node.nodeName(), e.toString());
      Nodes.report(node).left(operator, "Tungsten does not know this version of Spark");
    }
    return node;
  }

  private static boolean isOn(String setting) {
    String value = SQLConf.get().getConfString(setting, "true").trim();
    if (!value.equalsIgnoreCase("true") && !value.equalsIgnoreCase("false")) {
      throw new IllegalArgumentException(setting + " must be true or false, not " + value);
    }
    return Boolean.parseBoolean(value);
  }
}
