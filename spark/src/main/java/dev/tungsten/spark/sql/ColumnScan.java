package dev.tungsten.spark.sql;

import dev.tungsten.spark.versions.Scala;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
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
import org.apache.spark.sql.execution.datasources.orc.OrcFileFormat;
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/**
 * A file scan that gives column batches, with at most a {@link NullFilter} and a choice of columns above it. Spark would turn each
 * row into an `UnsafeRow` a field at a time. {@link ColumnBatchRows} makes the same bytes a column at a time.
 */
final class ColumnScan implements Serializable {
  private static final long serialVersionUID = 1;

  /** The output's fields, each as a column of the scan. In a {@link #narrowedTo} scan, some are null. */
  final BoundReference[] columns;
  final NullFilter filter;

  private final transient SparkPlan scan;
  private final transient List<Expression> output;
  /** It is null if there is no filter. */
  private final transient Expression condition;
  /** The nodes that we stand in for do not run, so we keep their metrics. They are null where there is no node. */
  private SQLMetric batchesIn;
  private SQLMetric rowsIn;
  private SQLMetric rowsKept;

  private ColumnScan(SparkPlan scan, Expression condition, List<Expression> output) {
    this.scan = scan;
    this.condition = condition;
    this.output = output;
    List<Attribute> scanned = Expressions.output(scan);
    filter = new NullFilter(condition, scanned);
    columns = new BoundReference[output.size()];
    for (int field = 0; field < columns.length; field++) {
      int column = Expressions.field(output.get(field), scanned);
      if (column >= 0) {
        columns[field] = new BoundReference(column, scanned.get(column).dataType(), scanned.get(column).nullable());
      }
    }
  }

  /** The scan that {@code plan} is, if it has that shape and all its output is of flat types. */
  static Optional<ColumnScan> of(SparkPlan plan) {
    SparkPlan node = plan instanceof WholeStageCodegenExec ? ((WholeStageCodegenExec) plan).child() : plan;
    List<Expression> output = new ArrayList<>(Expressions.output(node));
    if (node instanceof ProjectExec) {
      output = Scala.list(node, "projectList");
      output.replaceAll(Expressions::unaliased);
      node = ((ProjectExec) node).child();
    }
    FilterExec filter = node instanceof FilterExec ? (FilterExec) node : null;
    SparkPlan toRows = filter == null ? node : filter.child();
    SparkPlan source = toRows instanceof ColumnarToRowExec ? ((ColumnarToRowExec) toRows).child() : null;
    source = source instanceof InputAdapter ? ((InputAdapter) source).child() : source;
    // A file scan's reader owns its batches. Other sources may expect their consumer to close each one.
    if (!(source instanceof FileSourceScanExec)
        || filter != null && !NullFilter.takes(filter.condition(), Expressions.output(source))
        || !output.stream().allMatch(column -> column instanceof Attribute && ColumnWriter.takes(column.dataType()))) {
      return Optional.empty();
    }
    ColumnScan scan = new ColumnScan(source, filter == null ? null : filter.condition(), output);
    scan.batchesIn = toRows.longMetric("numInputBatches");
    scan.rowsIn = toRows.longMetric("numOutputRows");
    scan.rowsKept = filter == null ? null : filter.longMetric("numOutputRows");
    return Optional.of(scan);
  }

  /**
   * A scan of the same rows that reads no more columns than the filter and these fields of the output need. Its rows
   * serve only to {@link RowSource#evaluate} expressions of those fields.
   */
  ColumnScan narrowedTo(IntPredicate isNeeded) {
    FileSourceScanExec wide = (FileSourceScanExec) scan;
    Class<?> format = wide.relation().fileFormat().getClass();
    // A table format's reader may rely on columns that it has added by itself.
    if (format != ParquetFileFormat.class && format != OrcFileFormat.class) {
      return this;
    }
    List<Expression> users = Scala.list(wide, "dataFilters");
    IntStream.range(0, output.size()).filter(isNeeded).mapToObj(output::get).forEach(users::add);
    Optional.ofNullable(condition).ifPresent(users::add);
    List<Attribute> kept = Expressions.output(wide);
    List<StructField> read = new ArrayList<>(Arrays.asList(wide.requiredSchema().fields()));
    // The output starts with the columns that are read from the files. Partition values follow, and cost nothing.
    for (int column = read.size() - 1; column >= 0; column--) {
      Attribute attribute = kept.get(column);
      if (attribute.name().equals(read.get(column).name())
          && users.stream().noneMatch(user -> user.references().contains(attribute))) {
        kept.remove(column);
        read.remove(column);
      }
    }
    Object wideOutput = Scala.call(wide, "output");
    Object[] arguments = new Object[wide.productArity()];
    Arrays.setAll(arguments, wide::productElement);
    // The arguments differ between Spark's lines, so the two that change are found by value.
    arguments[Arrays.asList(arguments).indexOf(wideOutput)] = Scala.seq(kept);
    arguments[Arrays.asList(arguments).indexOf(wide.requiredSchema())] = new StructType(read.toArray(new StructField[0]));
    return new ColumnScan(scan.makeCopy(arguments), condition, output);
  }

  RDD<InternalRow> execute() {
    return new OperatorRDD<ColumnarBatch, InternalRow>(
        scan.executeColumnar(), InternalRow.class, (batches, partition) -> new ColumnBatchRows(batches.get(), this));
  }

  void count(int rows, int kept) {
    if (rowsIn != null) {
      batchesIn.add(1);
      rowsIn.add(rows);
    }
    if (rowsKept != null) {
      rowsKept.add(kept);
    }
  }
}
