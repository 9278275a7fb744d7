package dev.tungsten.spark.sql;

import dev.tungsten.spark.versions.Scala;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.execution.ColumnarToRowExec;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.FilterExec;
import org.apache.spark.sql.execution.InputAdapter;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.WholeStageCodegenExec;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/**
 * A file scan that gives column batches, with at most a filter and a choice of columns above it. Spark would turn each
 * row into an `UnsafeRow` a field at a time. {@link ColumnBatchRows} makes the same bytes a column at a time.
 */
final class ColumnScan implements Serializable {
  private static final long serialVersionUID = 1;

  /** The output's fields, each as a column of the scan. */
  final BoundReference[] columns;
  final BatchFilter filter;

  private final transient SparkPlan scan;
  /** The nodes that we stand in for do not run, so we keep their metrics. */
  private final SQLMetric batchesIn;
  private final SQLMetric rowsIn;
  private final SQLMetric rowsKept;

  private ColumnScan(BoundReference[] columns, FilterExec filterNode, ColumnarToRowExec toRows) {
    this.columns = columns;
    scan = toRows.child();
    filter = new BatchFilter(filterNode == null ? null : filterNode.condition(), Expressions.output(scan));
    batchesIn = toRows.longMetric("numInputBatches");
    rowsIn = toRows.longMetric("numOutputRows");
    rowsKept = filterNode == null ? null : filterNode.longMetric("numOutputRows");
  }

  /** The scan that {@code plan} is, if it has that shape and all its output is of flat types. */
  static Optional<ColumnScan> of(SparkPlan plan) {
    SparkPlan node = plan instanceof WholeStageCodegenExec ? ((WholeStageCodegenExec) plan).child() : plan;
    List<Expression> output = new ArrayList<>(Expressions.output(node));
    if (node instanceof ProjectExec) {
      output = Scala.list(node, "projectList");
      output.replaceAll(column -> column instanceof Alias ? ((Alias) column).child() : column);
      node = ((ProjectExec) node).child();
    }
    FilterExec filter = node instanceof FilterExec ? (FilterExec) node : null;
    node = filter == null ? node : filter.child();
    if (!(node instanceof ColumnarToRowExec && isFileScan(((ColumnarToRowExec) node).child()))
        || filter != null && !BatchFilter.takes(filter.condition())) {
      return Optional.empty();
    }
    List<Attribute> scanned = Expressions.output(node);
    int[] fields = output.stream().mapToInt(column -> Expressions.field(column, scanned)).toArray();
    if (IntStream.of(fields).anyMatch(field -> field < 0 || !ColumnWriter.takes(scanned.get(field).dataType()))) {
      return Optional.empty();
    }
    BoundReference[] columns =
        IntStream.of(fields)
            .mapToObj(field -> new BoundReference(field, scanned.get(field).dataType(), scanned.get(field).nullable()))
            .toArray(BoundReference[]::new);
    return Optional.of(new ColumnScan(columns, filter, (ColumnarToRowExec) node));
  }

  /** A file scan's reader owns its batches. Other sources may expect their consumer to close each one. */
  private static boolean isFileScan(SparkPlan plan) {
    return (plan instanceof InputAdapter ? ((InputAdapter) plan).child() : plan) instanceof FileSourceScanExec;
  }

  RDD<InternalRow> execute() {
    return new OperatorRDD<ColumnarBatch, InternalRow>(
        scan.executeColumnar(), InternalRow.class, (batches, context) -> new ColumnBatchRows(batches.get(), this));
  }

  void count(int rows, int kept) {
    batchesIn.add(1);
    rowsIn.add(rows);
    if (rowsKept != null) {
      rowsKept.add(kept);
    }
  }
}
