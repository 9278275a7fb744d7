package org.apache.spark.sql.execution;

import org.apache.spark.sql.catalyst.expressions.SortOrder;

@SuppressWarnings("serial")
public class SortExec extends StubPlan {
  /** With Scala 2.12. */
  public SortExec(scala.collection.Seq<SortOrder> order, boolean global, SparkPlan child, int testSpillFrequency) {}

  /** With Scala 2.13. */
  public SortExec(
      scala.collection.immutable.Seq<SortOrder> order, boolean global, SparkPlan child, int testSpillFrequency) {}

  public native boolean global();

  public native int testSpillFrequency();

  public native boolean supportCodegen();

  public native UnsafeExternalRowSorter createSorter();

  public native SortExec withNewChildInternal(SparkPlan child);
}
