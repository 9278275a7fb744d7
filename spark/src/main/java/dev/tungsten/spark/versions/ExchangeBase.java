package dev.tungsten.spark.versions;

import org.apache.spark.sql.catalyst.plans.physical.Partitioning;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec;
import org.apache.spark.sql.execution.exchange.ShuffleOrigin;
import org.apache.spark.sql.execution.metric.SQLMetric;
import scala.Option;
import scala.collection.immutable.Map;

/** Spark's exchange, with the constructors of all supported Spark versions. See `spark/src/stubs/README.md`. */
public abstract class ExchangeBase extends ShuffleExchangeExec {
    /** Up to Spark 4.2. */
    protected ExchangeBase(Partitioning partitioning, SparkPlan child, ShuffleOrigin origin, Option<Object> size) {
        super(partitioning, child, origin, size);
    }

    /** From Spark 4.3. */
    protected ExchangeBase(
            Partitioning partitioning, SparkPlan child, ShuffleOrigin origin, Option<Object> size, boolean pipelined) {
        super(partitioning, child, origin, size, pipelined);
    }

    /** The metrics that Spark's reading side counts into. Scala cannot reach a lazy value that it has overridden. */
    public final Map<String, SQLMetric> inheritedMetrics() {
        return super.metrics();
    }
}
