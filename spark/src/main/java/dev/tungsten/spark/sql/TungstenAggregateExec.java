package dev.tungsten.spark.sql;

import dev.tungsten.spark.report.Work;
import dev.tungsten.spark.versions.ExchangeVersions;
import dev.tungsten.spark.versions.Scala;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.DeterministicLevel$;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.MutableProjection$;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.WholeStageCodegenExec;
import org.apache.spark.sql.execution.aggregate.HashAggregateExec;
import org.apache.spark.sql.execution.aggregate.TungstenAggregationIterator;
import org.apache.spark.sql.execution.metric.SQLMetric;
import scala.Function2;
import scala.Option;
import scala.collection.Iterator;
import scala.collection.immutable.Map;

/**
 * The plan node `TungstenAggregate`. It extends Spark's, so every rule that looks for an aggregate still finds it.
 *
 * <p>Spark copies a node through its one public constructor, whose parameters differ between Scala's versions. So there
 * is a subclass for each.
 */
public abstract class TungstenAggregateExec extends HashAggregateExec {
  private static final long serialVersionUID = 1;

  /** Those of our nodes that can hide from Spark how a partial aggregate below them has split its groups. */
  enum Parent {
    EXCHANGE,
    FINAL_AGGREGATE
  }

  private Map<String, SQLMetric> metrics;
  /** It is null if the parent is none of those. */
  private transient Parent reader;

  private TungstenAggregateExec(
      Option<?> distribution,
      boolean isStreaming,
      Option<?> partitions,
      scala.collection.Seq<?> keys,
      scala.collection.Seq<?> functions,
      scala.collection.Seq<?> attributes,
      int bufferOffset,
      scala.collection.Seq<?> results,
      SparkPlan child) {
    super(distribution, isStreaming, partitions, keys, functions, attributes, bufferOffset, results, child);
  }

  private TungstenAggregateExec(
      Option<?> distribution,
      boolean isStreaming,
      Option<?> partitions,
      scala.collection.immutable.Seq<?> keys,
      scala.collection.immutable.Seq<?> functions,
      scala.collection.immutable.Seq<?> attributes,
      int bufferOffset,
      scala.collection.immutable.Seq<?> results,
      SparkPlan child) {
    super(distribution, isStreaming, partitions, keys, functions, attributes, bufferOffset, results, child);
  }

  static TungstenAggregateExec of(HashAggregateExec aggregate) {
    FusedAggregate.requireFields();
    return like(aggregate, aggregate.child());
  }

  private static TungstenAggregateExec like(HashAggregateExec aggregate, SparkPlan child) {
    Class<? extends TungstenAggregateExec> type = Scala.IS_2_12 ? Scala212.class : Scala213.class;
    return Nodes.copy(aggregate, type, child);
  }

  /** Call it before executing {@code child}, which need not be an aggregate. */
  static void tellOfParent(SparkPlan child, Parent parent) {
    if (child instanceof TungstenAggregateExec) {
      ((TungstenAggregateExec) child).reader = parent;
    }
  }

  @Override
  public RDD<InternalRow> doExecute() {
    // The metrics must exist on the driver, before a task gets its copy of this node.
    metrics();
    Aggregation aggregation = new Aggregation(this);
    if (!aggregation.isPartial) {
      tellOfParent(child(), Parent.FINAL_AGGREGATE);
    }
    // The rows of a shuffle or of one of our operators come in batches already.
    boolean batched = aggregation.takesRowsAsTheyAre && !(child() instanceof WholeStageCodegenExec);
    boolean fused = (aggregation.isPartial || !batched) && FusedAggregate.isPossible(this);
    RDD<InternalRow> input =
        fused ? Nodes.inSessionOf(this, () -> FusedAggregate.execute(this, aggregation)) : RowSource.execute(child());
    if (aggregation.isPartial && ExchangeVersions.comparesAttempts(conf())) {
      makeAttemptsAgree(aggregation, input);
    }
    return new OperatorRDD<InternalRow, InternalRow>(
        input,
        InternalRow.class,
        (rows, context) ->
            fused
                ? AggregatedRows.ofStage(this, aggregation, rows.get())
                : AggregatedRows.ofRows(this, aggregation, rows.get()));
  }

  /**
   * How our partial aggregate splits a group depends on its memory and on the order of its rows, which may both differ
   * when a task runs again. A Spark that compares the attempts' rows would then roll stages back, or fail the job.
   *
   * <p>Our exchange reports a checksum of the aggregate's input instead. That is enough, because all parts of a group
   * go to one partition, unless another order of that input gives other results. A final aggregate in the same task joins
   * the parts again, but floating sums would still differ.
   */
  private void makeAttemptsAgree(Aggregation aggregation, RDD<InternalRow> input) {
    boolean isUnordered = !input.outputDeterministicLevel().equals(DeterministicLevel$.MODULE$.DETERMINATE());
    if (reader == Parent.EXCHANGE && !(isUnordered && aggregation.dependsOnOrder)) {
      aggregation.checksumsInput = true;
      aggregation.hasUnorderedInput = isUnordered;
    } else if (reader != Parent.FINAL_AGGREGATE || aggregation.hasFloatingBuffers) {
      aggregation.isLeftToSpark = true;
      ReplaceOperators.explain(this, Work.AGGREGATE, "Spark compares a task's attempts, and this partial aggregate's could differ");
    }
  }

  /** Spark's own node, with these keys and functions. */
  HashAggregateExec sparksTwin(SparkPlan child) {
    return super.withNewChildInternal(child);
  }

  /** The output for the child's rows, by the code that Spark uses outside a whole-stage pipeline. */
  Iterator<InternalRow> aggregateInSpark(Iterator<InternalRow> rows) {
    if (!rows.hasNext()) {
      return rows;
    }
    Function2<Object, Object, Object> compile =
        (values, input) -> Scala.call(MutableProjection$.MODULE$, "create", values, input);
    Iterator<? extends InternalRow> groups =
        Scala.construct(
            TungstenAggregationIterator.class,
            TaskContext.getPartitionId(),
            Scala.<Object>call(this, "groupingExpressions"),
            Scala.<Object>call(this, "aggregateExpressions"),
            Scala.<Object>call(this, "aggregateAttributes"),
            initialInputBufferOffset(),
            Scala.<Object>call(this, "resultExpressions"),
            compile,
            Scala.<Object>call(this, "inputAttributes"),
            rows,
            Option.empty(),
            longMetric("numOutputRows"),
            longMetric("peakMemory"),
            longMetric("spillSize"),
            longMetric("avgHashProbe"),
            longMetric("numTasksFallBacked"));
    return groups.map(row -> row);
  }

  /** The output comes in batches from native code. {@link FusedAggregate} generates the code for the input. */
  @Override
  public boolean supportCodegen() {
    return false;
  }

  @Override
  public synchronized Map<String, SQLMetric> metrics() {
    if (metrics == null) {
      metrics = Nodes.withNativeRows(super.metrics(), this, "number of rows aggregated natively");
    }
    return metrics;
  }

  @Override
  public String nodeName() {
    return "TungstenAggregate";
  }

  @Override
  public String simpleString(int maxFields) {
    return super.simpleString(maxFields).replaceFirst("HashAggregate", nodeName());
  }

  @Override
  public String verboseString(int maxFields) {
    return super.verboseString(maxFields).replaceFirst("HashAggregate", nodeName());
  }

  @Override
  public HashAggregateExec withNewChildInternal(SparkPlan child) {
    return like(this, child);
  }

  /** This node gives the result that Spark's gives, so each can stand for the other where plans are reused. */
  @Override
  public SparkPlan doCanonicalize() {
    return sparksTwin(child()).canonicalized();
  }

  /** Spark finds the fields' names by Scala's reflection, which cannot read a Java class. */
  @Override
  @SuppressWarnings({"rawtypes", "unchecked"})
  public scala.collection.immutable.List jsonFields() {
    return sparksTwin(child()).jsonFields();
  }

  /** If this node equalled the one that it replaces, Spark would keep that one in the tree. */
  @Override
  public boolean canEqual(Object other) {
    return other instanceof TungstenAggregateExec;
  }

  @Override
  public boolean equals(Object other) {
    return canEqual(other) && super.equals(other);
  }

  @Override
  public int hashCode() {
    return super.hashCode();
  }

  /** The node under Scala 2.12. */
  public static final class Scala212 extends TungstenAggregateExec {
    private static final long serialVersionUID = 1;

    public Scala212(
        Option<?> distribution,
        boolean isStreaming,
        Option<?> partitions,
        scala.collection.Seq<?> keys,
        scala.collection.Seq<?> functions,
        scala.collection.Seq<?> attributes,
        int bufferOffset,
        scala.collection.Seq<?> results,
        SparkPlan child) {
      super(distribution, isStreaming, partitions, keys, functions, attributes, bufferOffset, results, child);
    }
  }

  /** The node under Scala 2.13. */
  public static final class Scala213 extends TungstenAggregateExec {
    private static final long serialVersionUID = 1;

    public Scala213(
        Option<?> distribution,
        boolean isStreaming,
        Option<?> partitions,
        scala.collection.immutable.Seq<?> keys,
        scala.collection.immutable.Seq<?> functions,
        scala.collection.immutable.Seq<?> attributes,
        int bufferOffset,
        scala.collection.immutable.Seq<?> results,
        SparkPlan child) {
      super(distribution, isStreaming, partitions, keys, functions, attributes, bufferOffset, results, child);
    }
  }
}
