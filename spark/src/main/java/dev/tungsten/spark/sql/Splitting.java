package dev.tungsten.spark.sql;

import dev.tungsten.spark.versions.ExchangeVersions;
import dev.tungsten.spark.versions.Scala;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.execution.ColumnarToRowExec;
import org.apache.spark.sql.execution.ExpandExec;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.FilterExec;
import org.apache.spark.sql.execution.GenerateExec;
import org.apache.spark.sql.execution.InputAdapter;
import org.apache.spark.sql.execution.LocalTableScanExec;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.RangeExec;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.UnionExec;
import org.apache.spark.sql.execution.WholeStageCodegenExec;
import org.apache.spark.sql.execution.adaptive.AQEShuffleReadExec;
import org.apache.spark.sql.execution.adaptive.ExchangeQueryStageExec;
import org.apache.spark.sql.execution.exchange.Exchange;
import org.apache.spark.sql.execution.exchange.ReusedExchangeExec;
import org.apache.spark.sql.execution.joins.BaseJoinExec;

/**
 * Whether the partial aggregate below an exchange may give a group in several parts. That saves it from spilling, and
 * from hashing keys that never repeat. But where it splits depends on its memory, so nothing must be able to tell.
 */
enum Splitting {
  /** Each group comes out once, as from Spark's aggregate. */
  FORBIDDEN,
  /** The final aggregate gets the same totals from any parts, and Spark does not look at the parts themselves. */
  ALLOWED,
  /**
   * The same, but Spark compares a checksum of the rows between a task's attempts. The task reports one of the
   * aggregate's input instead. That is enough, because all parts of a group go to one partition.
   */
  ALLOWED_WITH_INPUT_CHECKSUM;

  /** Nodes that give the same rows whenever their children do, in whatever order, if their expressions are deterministic. */
  private static final List<Class<?>> REPEATABLE =
      Arrays.asList(
          FileSourceScanExec.class, RangeExec.class, LocalTableScanExec.class,
          WholeStageCodegenExec.class, InputAdapter.class, ColumnarToRowExec.class,
          ProjectExec.class, FilterExec.class, ExpandExec.class, GenerateExec.class, UnionExec.class,
          SortExec.class, BaseJoinExec.class, TungstenAggregateExec.class);

  /** Nodes that read the result of an earlier stage. If that changes, Spark learns so from that stage. */
  private static final List<Class<?>> STAGE_RESULTS =
      Arrays.asList(Exchange.class, ReusedExchangeExec.class, ExchangeQueryStageExec.class, AQEShuffleReadExec.class);

  /** The rule for {@code child}, whose parent is our exchange with our writer. */
  static Splitting of(SparkPlan child) {
    if (!(child instanceof TungstenAggregateExec) || !Aggregation.isExactInParts((TungstenAggregateExec) child)) {
      return FORBIDDEN;
    } else if (!ExchangeVersions.checksumsRows(child.conf())) {
      return ALLOWED;
    }
    // Other input could give the same groups, and then Spark's checksums would agree where ours did not.
    return isRepeatable(child) ? ALLOWED_WITH_INPUT_CHECKSUM : FORBIDDEN;
  }

  /** Whether every attempt of a task gets the same rows from this plan. */
  private static boolean isRepeatable(SparkPlan plan) {
    if (STAGE_RESULTS.stream().anyMatch(kind -> kind.isInstance(plan))) {
      return true;
    }
    return REPEATABLE.stream().anyMatch(kind -> kind.isInstance(plan))
        && !(plan instanceof TungstenAggregateExec && Aggregation.dependsOnOrder((TungstenAggregateExec) plan))
        && Scala.<Expression>list(plan, "expressions").stream().allMatch(Expression::deterministic)
        && Scala.<SparkPlan>list(plan, "children").stream().allMatch(Splitting::isRepeatable);
  }
}
