package org.apache.spark.sql.execution.exchange;

import org.apache.spark.sql.catalyst.plans.physical.Partitioning;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.metric.SQLMetric;
import scala.Option;
import scala.collection.immutable.Map;

public class ShuffleExchangeExec {
    /** Up to Spark 4.2. */
    public ShuffleExchangeExec(Partitioning partitioning, SparkPlan child, ShuffleOrigin origin, Option<Object> size) {}

    /** From Spark 4.3. */
    public ShuffleExchangeExec(
            Partitioning partitioning, SparkPlan child, ShuffleOrigin origin, Option<Object> size, boolean pipelined) {}

    public native Map<String, SQLMetric> metrics();
}
