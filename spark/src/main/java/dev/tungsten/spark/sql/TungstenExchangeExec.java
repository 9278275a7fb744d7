package dev.tungsten.spark.sql;

import dev.tungsten.spark.config.Names;
import dev.tungsten.spark.config.Settings;
import dev.tungsten.spark.versions.ExchangeVersions;
import dev.tungsten.spark.versions.Probe;
import dev.tungsten.spark.versions.Scala;
import java.util.Collections;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.rdd.RDD;
import org.apache.spark.rdd.RDDOperationScope$;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.plans.physical.HashPartitioning;
import org.apache.spark.sql.catalyst.plans.physical.Partitioning;
import org.apache.spark.sql.catalyst.plans.physical.RangePartitioning;
import org.apache.spark.sql.catalyst.plans.physical.RoundRobinPartitioning;
import org.apache.spark.sql.execution.SQLExecution$;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.UnsafeRowSerializer;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec$;
import org.apache.spark.sql.execution.exchange.ShuffleOrigin;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.execution.metric.SQLMetrics$;
import scala.Option;
import scala.Product2;
import scala.collection.immutable.Map;

/**
 * The plan node `TungstenExchange`. It extends Spark's, and changes only how the map side gets its rows to the writer.
 * Reading, statistics and all that adaptive execution does with an exchange stay Spark's.
 */
public final class TungstenExchangeExec extends ShuffleExchangeExec {
  private static final long serialVersionUID = 1;
  /** Spark 4.3 gives an exchange a fifth argument. */
  private static final int ARGUMENTS_WITH_PIPELINED = 5;

  private final AtomicReference<Map<String, SQLMetric>> metrics = new AtomicReference<>();
  private transient RDD<InternalRow> input;
  private transient ShuffleDependency<Object, InternalRow, InternalRow> dependency;

  public TungstenExchangeExec(Partitioning partitioning, SparkPlan child, ShuffleOrigin origin, Option<Object> size) {
    super(partitioning, child, origin, size);
  }

  public TungstenExchangeExec(
      Partitioning partitioning, SparkPlan child, ShuffleOrigin origin, Option<Object> size, boolean pipelined) {
    super(partitioning, child, origin, size, pipelined);
  }

  /** Why an exchange must stay with Spark, if it must. */
  static Optional<String> obstacle(ShuffleExchangeExec exchange) {
    Partitioning partitioning = exchange.outputPartitioning();
    if (!SparkEnv.get().shuffleManager().getClass().getName().equals(Names.MANAGER)) {
      return Optional.of("the shuffle manager is not Tungsten's");
    } else if (!ExchangeVersions.KNOWN) {
      return Optional.of("Tungsten does not know this version of Spark's exchange");
    } else if (exchange.productArity() == ARGUMENTS_WITH_PIPELINED && exchange.pipelined()) {
      return Optional.of("it is pipelined");
    } else if (partitioning.numPartitions() > SortShuffleManager.MAX_SHUFFLE_OUTPUT_PARTITIONS_FOR_SERIALIZED_MODE()) {
      return Optional.of("it has " + partitioning.numPartitions() + " partitions");
    } else if (partitioning.getClass() == HashPartitioning.class) {
      return Keys.obstacle(HashPlacement.keysOf((HashPartitioning) partitioning));
    } else if (partitioning.getClass() == RangePartitioning.class) {
      return Keys.obstacle(RangePlacement.keysOf((RangePartitioning) partitioning));
    } else if (partitioning.getClass() == RoundRobinPartitioning.class) {
      return Optional.empty();
    }
    return Optional.of("its partitioning is " + partitioning.getClass().getSimpleName().replace("$", ""));
  }

  static TungstenExchangeExec of(ShuffleExchangeExec exchange) {
    CodegenNode.requireFields();
    return Nodes.copy(exchange, TungstenExchangeExec.class, exchange.child());
  }

  @Override
  public synchronized RDD<InternalRow> inputRDD() {
    if (input == null) {
      input = RowSource.execute(child());
    }
    return input;
  }

  @Override
  public synchronized ShuffleDependency<Object, InternalRow, InternalRow> shuffleDependency() {
    if (dependency == null) {
      // The scope names the RDDs after this node in the UI.
      dependency = RDDOperationScope$.MODULE$.withScope(sparkContext(), nodeName(), false, true, this::prepareShuffle);
    }
    return dependency;
  }

  /** Where the driver leaves a shuffle to Spark's writer, that would checksum an aggregate's output and not its input. */
  private boolean hasOurWriter() {
    SparkConf conf = sparkContext().conf();
    return Settings.isEnabled(conf) && !new Settings(conf).obstacle().isPresent() && !Probe.obstacle().isPresent();
  }

  private ShuffleDependency<Object, InternalRow, InternalRow> prepareShuffle() {
    Placement placement = placement();
    Splitting splitting = hasOurWriter() ? Splitting.of(child()) : Splitting.FORBIDDEN;
    SQLMetric nativeRows = longMetric(Nodes.NATIVE_ROWS);
    RDD<?> pairs =
        new OperatorRDD<InternalRow, Product2<Object, InternalRow>>(
            inputRDD(),
            Product2.class,
            placement.isOrderSensitive(),
            (rows, partition) -> new ExchangeRows(rows.get(), placement, splitting, nativeRows));
    reportPartitions(placement.partitions());
    return ExchangeVersions.dependency(
        pairs,
        placement.partitions(),
        new UnsafeRowSerializer(Expressions.output(child()).size(), longMetric("dataSize")),
        ShuffleExchangeExec$.MODULE$.createShuffleWriteProcessor(metrics()));
  }

  private Placement placement() {
    Partitioning partitioning = outputPartitioning();
    if (partitioning instanceof HashPartitioning) {
      return new HashPlacement((HashPartitioning) partitioning, Expressions.output(child()));
    } else if (partitioning instanceof RangePartitioning) {
      return new RangePlacement((RangePartitioning) partitioning, child(), inputRDD());
    }
    return new RoundRobinPlacement(partitioning.numPartitions(), child().schema(), Nodes.report(this).tasks);
  }

  private void reportPartitions(int partitions) {
    SQLMetric metric = longMetric("numPartitions");
    metric.set(partitions);
    String execution = sparkContext().getLocalProperty(SQLExecution$.MODULE$.EXECUTION_ID_KEY());
    Object updated = Scala.seq(Collections.singletonList(metric));
    Scala.call(SQLMetrics$.MODULE$, "postDriverMetricUpdates", sparkContext(), execution, updated);
  }

  /** It does not take this node's lock, which a range exchange holds for as long as it samples. */
  @Override
  public Map<String, SQLMetric> metrics() {
    return metrics.updateAndGet(
        known -> known != null ? known : Nodes.withNativeRows(super.metrics(), this, "number of rows partitioned natively"));
  }

  @Override
  public String nodeName() {
    return "TungstenExchange";
  }

  @Override
  public ShuffleExchangeExec withNewChildInternal(SparkPlan child) {
    return Nodes.copy(this, TungstenExchangeExec.class, child);
  }

  /** This node gives the result that Spark's gives, so each can stand for the other where exchanges are reused. */
  @Override
  public SparkPlan doCanonicalize() {
    return super.withNewChildInternal(child()).canonicalized();
  }

  /** Spark finds the fields' names by Scala's reflection, which cannot read a Java class. */
  @Override
  @SuppressWarnings({"rawtypes", "unchecked"})
  public scala.collection.immutable.List jsonFields() {
    return super.withNewChildInternal(child()).jsonFields();
  }

  /** If this node equalled the one that it replaces, Spark would keep that one in the tree. */
  @Override
  public boolean canEqual(Object other) {
    return other instanceof TungstenExchangeExec;
  }

  @Override
  public boolean equals(Object other) {
    return canEqual(other) && super.equals(other);
  }

  @Override
  public int hashCode() {
    return super.hashCode();
  }
}
