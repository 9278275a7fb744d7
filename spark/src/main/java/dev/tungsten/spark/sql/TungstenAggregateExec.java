package dev.tungsten.spark.sql;

import dev.tungsten.spark.versions.Scala;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.MutableProjection$;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.PartialMerge$;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenContext;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenFallback;
import org.apache.spark.sql.execution.InputAdapter;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.WholeStageCodegenExec;
import org.apache.spark.sql.execution.WholeStageCodegenExec$;
import org.apache.spark.sql.execution.aggregate.HashAggregateExec;
import org.apache.spark.sql.execution.aggregate.TungstenAggregationIterator;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.functions;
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
  /**
   * In the child's pipeline, all columns are evaluated in one method, and the JIT skips one of over 8,000 bytes. Source of
   * this length stays below that. Longer columns get a projection of their own, which Spark splits into methods.
   */
  private static final int MAX_SOURCE_IN_PIPELINE = 16_000;

  private Map<String, SQLMetric> metrics;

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
    CodegenNode.requireFields();
    return like(aggregate, aggregate.child());
  }

  private static TungstenAggregateExec like(HashAggregateExec aggregate, SparkPlan child) {
    Class<? extends TungstenAggregateExec> type = Scala.IS_2_12 ? Scala212.class : Scala213.class;
    return Nodes.copy(aggregate, type, child);
  }

  @Override
  public RDD<InternalRow> doExecute() {
    RDD<InternalRow> groups = groupsOf(child());
    AggregateResults results = AggregateResults.of(this).orElse(null);
    return results == null
        ? groups
        : new OperatorRDD<InternalRow, InternalRow>(groups, InternalRow.class, (rows, partition) -> results.evaluate(rows.get(), partition));
  }

  /** Results belong in the parent's generated code. Without any, the groups go on in batches, which is quicker. */
  @Override
  public boolean supportCodegen() {
    return super.supportCodegen() && AggregateResults.of(this).isPresent();
  }

  /** This node is the leaf of its pipeline. What Spark has put in the same pipeline below it runs as one of its own. */
  @Override
  public scala.collection.immutable.Seq<RDD<InternalRow>> inputRDDs() {
    SparkPlan input =
        child() instanceof InputAdapter ? ((InputAdapter) child()).child() : Nodes.inSessionOf(this, () -> new WholeStageCodegenExec(child(), 0));
    return Scala.seq(Collections.singletonList(groupsOf(input)));
  }

  @Override
  public String doProduce(CodegenContext code) {
    return AggregateResults.of(this).get().produce(this, code);
  }

  /** The groups of the child's rows, which {@code input} gives. */
  private RDD<InternalRow> groupsOf(SparkPlan input) {
    // The metrics must exist on the driver, before a task gets its copy of this node.
    metrics();
    Aggregation aggregation = new Aggregation(this);
    boolean inPipeline =
        !aggregation.takesRowsAsTheyAre
            && input instanceof WholeStageCodegenExec
            && generatesCodeInSpark()
            && Expressions.sourceLength(aggregation.columns, Expressions.output(input).size()) <= MAX_SOURCE_IN_PIPELINE;
    boolean isEvaluated = aggregation.takesRowsAsTheyAre || inPipeline;
    return new OperatorRDD<InternalRow, InternalRow>(
        inPipeline ? StageRows.evaluate((WholeStageCodegenExec) input, aggregation.columns) : RowSource.execute(input),
        InternalRow.class,
        (rows, partition) ->
            new AggregatedRows(this, aggregation, isEvaluated ? rows.get() : Expressions.evaluate(aggregation.columns, rows.get())));
  }

  /** Whether Spark's own aggregate would have joined its child's pipeline. */
  private boolean generatesCodeInSpark() {
    return !WholeStageCodegenExec$.MODULE$.isTooManyFields(conf(), schema())
        && Scala.<Expression>list(this, "expressions").stream().noneMatch(it -> it.exists(TungstenAggregateExec::isInterpreted));
  }

  private static Object isInterpreted(Expression expression) {
    return expression instanceof CodegenFallback && !Scala.list(expression, "children").isEmpty();
  }

  /** Spark's own node, with these keys and functions. */
  private HashAggregateExec sparksTwin() {
    return super.withNewChildInternal(child());
  }

  /** Has Spark's hash aggregate merge rows of keys and buffers into one such row for each key. */
  Iterator<InternalRow> mergeInSpark(Iterator<InternalRow> parts) {
    if (!parts.hasNext()) {
      return parts;
    }
    List<Attribute> keys = Aggregation.keysOf(this).stream().map(NamedExpression::toAttribute).collect(Collectors.toList());
    List<Attribute> input = new ArrayList<>(keys);
    List<AggregateExpression> merges = new ArrayList<>();
    for (AggregateExpression call : Aggregation.callsOf(this)) {
      merges.add(new AggregateExpression(call.aggregateFunction(), PartialMerge$.MODULE$, false, Option.empty(), call.resultId()));
      input.addAll(Scala.list(call.aggregateFunction(), "inputAggBufferAttributes"));
    }
    Function2<Object, Object, Object> compile = (values, schema) -> Scala.call(MutableProjection$.MODULE$, "create", values, schema);
    Iterator<? extends InternalRow> groups =
        Scala.construct(
            TungstenAggregationIterator.class,
            /* partIndex, which seeds nothing here */ 0,
            /* groupingExpressions */ Scala.seq(keys),
            /* aggregateExpressions */ Scala.seq(merges),
            /* aggregateAttributes */ Scala.seq(Collections.emptyList()),
            /* initialInputBufferOffset */ keys.size(),
            /* resultExpressions */ Scala.seq(keys),
            compile,
            Scala.seq(input),
            parts,
            Option.empty(),
            longMetric("numOutputRows"),
            longMetric("peakMemory"),
            longMetric("spillSize"),
            longMetric("avgHashProbe"),
            longMetric("numTasksFallBacked"));
    return groups.map(row -> row);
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
    return sparksTwin().canonicalized();
  }

  /** Spark finds the fields' names by Scala's reflection, which cannot read a Java class. */
  @Override
  @SuppressWarnings({"rawtypes", "unchecked"})
  public scala.collection.immutable.List jsonFields() {
    return sparksTwin().jsonFields();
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
