package org.apache.spark.sql.tungsten
package plan

import org.apache.spark.sql.execution.SparkPlan

/** Which of Spark's nodes one operator takes. `OperatorKind` lists the rules. */
trait OperatorRule {

  /** For each node that is this operator's work: why it must stay with Spark, or else ours to put in its place. */
  def replace: PartialFunction[SparkPlan, Either[String, SparkPlan]]

  /** Whether a node is of this very class. A subclass is ours already, or another plug-in's. */
  protected final def isExactly(node: AnyRef, kind: Class[_]): Boolean = node.getClass == kind
}
