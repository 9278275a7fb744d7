package dev.tungsten.spark.sql;

import dev.tungsten.spark.jni.Native;
import dev.tungsten.spark.memory.NativeExecutor;
import dev.tungsten.spark.report.DriverReport;
import dev.tungsten.spark.report.TaskReport;
import dev.tungsten.spark.report.Work;
import dev.tungsten.spark.versions.Fields;
import dev.tungsten.spark.versions.Scala;
import java.io.IOException;
import java.util.Optional;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.execution.metric.SQLMetrics$;
import scala.Function0;
import scala.collection.immutable.Map;

/** What our plan nodes have in common. They cannot inherit it, since each extends one of Spark's. */
final class Nodes {
  /** The metric that tells how much of a node's work was native. A task that falls back adds nothing to it. */
  static final String NATIVE_ROWS = "nativeRows";

  /** Opens a native operator. */
  interface Opener<T> {
    T open() throws IOException;
  }

  private Nodes() {}

  /** A node of another class with the same arguments, but for its one child. */
  static <T> T copy(SparkPlan node, Class<T> type, SparkPlan child) {
    Object[] arguments = new Object[node.productArity()];
    for (int i = 0; i < arguments.length; i++) {
      arguments[i] = node.productElement(i) instanceof SparkPlan ? child : node.productElement(i);
    }
    return Scala.construct(type, arguments);
  }

  /** Call it on the driver. */
  static DriverReport report(SparkPlan node) {
    return DriverReport.of(node.sparkContext());
  }

  /** Call it in a task. It gives nothing, and reports why, if the task lacks the library or the minimum memory. */
  static <T> Optional<T> tryNatively(Work work, TaskReport report, Opener<T> operator) throws IOException {
    Optional<String> obstacle = NativeExecutor.obstacle();
    if (obstacle.isPresent()) {
      report.left(work, obstacle.get());
      return Optional.empty();
    }
    try {
      Optional<T> opened = Optional.of(operator.open());
      report.took(work);
      return opened;
    } catch (Native.BudgetTooSmall e) {
      report.left(work, NativeExecutor.TOO_LITTLE_MEMORY);
      return Optional.empty();
    }
  }

  /** Spark's metrics of a node, and {@link #NATIVE_ROWS} under the given title. */
  static Map<String, SQLMetric> withNativeRows(Map<String, SQLMetric> metrics, SparkPlan node, String title) {
    return Scala.call(metrics, "updated", NATIVE_ROWS, SQLMetrics$.MODULE$.createMetric(node.sparkContext(), title));
  }

  /**
   * Runs {@code work} with the session of {@code node} active. A new node takes the active session for its own, and the
   * thread that executes a plan may have none, or another.
   */
  static <T> T inSessionOf(SparkPlan node, Function0<T> work) {
    return Scala.call(Scala.call(node, "session"), "withActive", work);
  }

  /** The UI knows only the nodes in the user's plan, so their hidden twins must count into those. */
  static void shareMetrics(SparkPlan shown, SparkPlan twin, Class<?> declarer) {
    // The field is lazy, and would be overwritten at its first use.
    twin.metrics();
    Fields.set(twin, declarer, "metrics", shown.metrics());
  }
}
