package org.apache.spark.sql.execution.exchange;

import org.apache.spark.ShuffleDependency;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.plans.physical.Partitioning;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.StubPlan;
import scala.Option;

@SuppressWarnings("serial")
public class ShuffleExchangeExec extends StubPlan {
  /** Up to Spark 4.2. */
  public ShuffleExchangeExec(Partitioning partitioning, SparkPlan child, ShuffleOrigin origin, Option<Object> size) {}

  /** From Spark 4.3. */
  public ShuffleExchangeExec(
      Partitioning partitioning, SparkPlan child, ShuffleOrigin origin, Option<Object> size, boolean pipelined) {}

  public native ShuffleOrigin shuffleOrigin();

  public native Option<Object> advisoryPartitionSize();

  /** From Spark 4.3. */
  public native boolean pipelined();

  public native RDD<InternalRow> inputRDD();

  public native ShuffleDependency<Object, InternalRow, InternalRow> shuffleDependency();

  public native ShuffleExchangeExec withNewChildInternal(SparkPlan child);
}
