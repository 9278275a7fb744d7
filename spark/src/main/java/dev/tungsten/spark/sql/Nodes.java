package dev.tungsten.spark.sql;

import dev.tungsten.spark.versions.Scala;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.execution.metric.SQLMetrics$;
import scala.collection.immutable.Map;

/** What our plan nodes have in common. They cannot inherit it, since each extends one of Spark's. */
final class Nodes {
  /** The metric that tells how much of a node's work was native. A task that falls back adds nothing to it. */
  static final String NATIVE_ROWS = "nativeRows";

  private Nodes() {}

  /** Spark's metrics of a node, and {@link #NATIVE_ROWS} under the given title. */
  static Map<String, SQLMetric> withNativeRows(Map<String, SQLMetric> metrics, SparkPlan node, String title) {
    return Scala.call(metrics, "updated", NATIVE_ROWS, SQLMetrics$.MODULE$.createMetric(node.sparkContext(), title));
  }
}
