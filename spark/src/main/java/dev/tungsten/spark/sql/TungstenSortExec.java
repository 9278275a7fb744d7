package dev.tungsten.spark.sql;

import dev.tungsten.spark.report.TaskReport;
import dev.tungsten.spark.versions.Scala;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.UnsafeExternalRowSorter;
import org.apache.spark.sql.execution.exchange.BroadcastExchangeLike;
import org.apache.spark.sql.execution.metric.SQLMetric;
import scala.collection.Iterator;
import scala.collection.immutable.Map;

/**
 * The plan node `TungstenSort`. It extends Spark's, so every rule that looks for a sort still finds it.
 *
 * <p>Spark copies a node through its one public constructor, whose first parameter differs between Scala's versions.
 * So there is a subclass for each.
 */
public abstract class TungstenSortExec extends SortExec {
  private static final long serialVersionUID = 1;

  private Map<String, SQLMetric> metrics;
  private transient volatile RDD<InternalRow> executed;
  /** The running sort, in a task's copy of this node. */
  private transient SortedRows rows;

  private TungstenSortExec(scala.collection.Seq<SortOrder> order, boolean global, SparkPlan child, int spillEvery) {
    super(order, global, child, spillEvery);
  }

  private TungstenSortExec(
      scala.collection.immutable.Seq<SortOrder> order, boolean global, SparkPlan child, int spillEvery) {
    super(order, global, child, spillEvery);
  }

  /** Why a sort must stay with Spark, if it must. */
  static Optional<String> obstacle(SortExec sort) {
    return Keys.obstacleToSorting(orderOf(sort), sort.child());
  }

  static TungstenSortExec of(SortExec sort) {
    CodegenNode.requireFields();
    return like(sort, sort.child());
  }

  private static TungstenSortExec like(SortExec sort, SparkPlan child) {
    Class<? extends TungstenSortExec> type = Scala.IS_2_12 ? Scala212.class : Scala213.class;
    return Nodes.copy(sort, type, child);
  }

  private static List<SortOrder> orderOf(SortExec sort) {
    return Scala.list(sort, "sortOrder");
  }

  @Override
  public RDD<InternalRow> doExecute() {
    if (executed == null) {
      executeSortsBelow();
      executed = sortedRows();
    }
    return executed;
  }

  /**
   * Executing a plan recurses, and takes more of the stack for each of our sorts than for each of Spark's. So the sorts
   * further down go first, from the bottom up, and each recursion ends at the next of them.
   */
  private void executeSortsBelow() {
    List<SparkPlan> below = new ArrayList<>(Collections.singletonList(child()));
    for (int next = 0; next < below.size(); next++) {
      SparkPlan node = below.get(next);
      // Another thread executes what is below a broadcast.
      if (!(node instanceof BroadcastExchangeLike || node instanceof TungstenSortExec && ((TungstenSortExec) node).executed != null)) {
        below.addAll(Scala.list(node, "children"));
      }
    }
    Collections.reverse(below);
    below.stream().filter(TungstenSortExec.class::isInstance).forEach(SparkPlan::execute);
  }

  private RDD<InternalRow> sortedRows() {
    // The metrics must exist on the driver, before a task gets its copy of this node.
    metrics();
    Keys keys = Keys.ofSort(orderOf(this), Expressions.output(child()));
    int fields = Expressions.output(child()).size();
    TaskReport report = Nodes.report(this).tasks;
    return new OperatorRDD<InternalRow, InternalRow>(
        RowSource.execute(child()), InternalRow.class, (input, partition) -> sort(input.get(), keys, fields, report));
  }

  private SortedRows sort(Iterator<InternalRow> input, Keys keys, int fields, TaskReport report) {
    TaskContext context = TaskContext.get();
    SortedRows.Order order =
        new SortedRows.Order() {
          @Override
          public Keys sortKeys() {
            return keys;
          }

          @Override
          public UnsafeExternalRowSorter sparksSorter() {
            return stableSorter();
          }

          @Override
          public TaskReport report() {
            return report;
          }
        };
    long spillAfter = testSpillFrequency() > 0 ? testSpillFrequency() : Long.MAX_VALUE;
    rows = new SortedRows(input, fields, order, spillAfter, figures -> record(figures, context));
    return rows;
  }

  /** Spark radix-sorts a single key, and then moves a row among its ties for each null. Naming the key twice avoids that. */
  private UnsafeExternalRowSorter stableSorter() {
    List<SortOrder> order = orderOf(this);
    if (order.size() == 1 && order.get(0).nullable()) {
      order.add(order.get(0));
    }
    return Scala.construct(SortExec.class, Scala.seq(order), global(), child(), testSpillFrequency()).createSorter();
  }

  private void record(SortedRows.Metrics figures, TaskContext context) {
    longMetric(Nodes.NATIVE_ROWS).add(figures.nativeRows);
    longMetric("sortTime").add(figures.sortMillis);
    longMetric("peakMemory").add(figures.peakMemory);
    longMetric("spillSize").add(figures.spillSize);
    context.taskMetrics().incPeakExecutionMemory(figures.peakMemory);
  }

  /** A merge join calls this in its task, as soon as it needs no more rows. */
  @Override
  public void cleanupResources() {
    if (rows != null) {
      rows.close();
    }
    super.cleanupResources();
  }

  /** The rows come in batches from native code, so generated code would gain nothing by including this node. */
  @Override
  public boolean supportCodegen() {
    return false;
  }

  @Override
  public synchronized Map<String, SQLMetric> metrics() {
    if (metrics == null) {
      metrics = Nodes.withNativeRows(super.metrics(), this, "number of rows sorted natively");
    }
    return metrics;
  }

  @Override
  public String nodeName() {
    return "TungstenSort";
  }

  @Override
  public SortExec withNewChildInternal(SparkPlan child) {
    return like(this, child);
  }

  /** This node gives the result that Spark's gives, so each can stand for the other where plans are reused. */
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
    return other instanceof TungstenSortExec;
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
  public static final class Scala212 extends TungstenSortExec {
    private static final long serialVersionUID = 1;

    public Scala212(scala.collection.Seq<SortOrder> order, boolean global, SparkPlan child, int spillEvery) {
      super(order, global, child, spillEvery);
    }
  }

  /** The node under Scala 2.13. */
  public static final class Scala213 extends TungstenSortExec {
    private static final long serialVersionUID = 1;

    public Scala213(scala.collection.immutable.Seq<SortOrder> order, boolean global, SparkPlan child, int spillEvery) {
      super(order, global, child, spillEvery);
    }
  }
}
