package org.apache.spark.sql.tungsten
package input

import dev.tungsten.spark.sql.input.ColumnRows
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.expressions.{And, Attribute, AttributeSet, Expression, IsNotNull}
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.datasources.orc.OrcFileFormat
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.sql.types.StructType

import spec.Expressions

/** A file scan that gives column batches, with at most a test for nulls and a choice of columns above it. Spark would
  * turn each row into an `UnsafeRow` a field at a time, and `ScanInput` makes the same bytes a column at a time.
  *
  * Any other condition runs in Spark's generated code, which alone knows its order and its short circuits.
  */
final case class ColumnScan(
    scan: FileSourceScanExec,
    notNull: Seq[Attribute],
    output: Seq[Attribute],
    counts: ScanCounts) {

  /** A scan of the same rows that reads no more columns than the filter and these fields of the output need. Its rows
    * serve only to evaluate expressions of those fields. It counts into no metric.
    */
  def narrowedTo(isNeeded: Int => Boolean): ColumnScan = {
    val format: Class[_] = scan.relation.fileFormat.getClass
    // A table format's reader may rely on columns that it has added by itself.
    if (format != classOf[ParquetFileFormat] && format != classOf[OrcFileFormat]) this
    else {
      val used = AttributeSet(scan.dataFilters ++ notNull ++ output.indices.filter(isNeeded).map(output))
      // The output starts with the columns that are read from the files. Partition values follow, and cost nothing.
      val (unused, read) = scan.output.zip(scan.requiredSchema.fields).partition { case (column, field) =>
        column.name == field.name && !used.contains(column)
      }
      // The constructor differs between Spark's versions, so the two arguments to replace are found by identity.
      val arguments = scan.productIterator.map(_.asInstanceOf[AnyRef]).toArray
      arguments(arguments.indexWhere(_ eq scan.output)) = scan.output.diff(unused.map(_._1))
      arguments(arguments.indexWhere(_ eq scan.requiredSchema)) = StructType(read.map(_._2))
      copy(scan = scan.makeCopy(arguments).asInstanceOf[FileSourceScanExec], counts = ScanCounts(None, None, None))
    }
  }

  def inputs: RDD[Input] = {
    val tested = notNull.flatMap(Expressions.field(_, scan.output)).toArray
    val columns =
      output.map(Expressions.field(_, scan.output).map(at => Expressions.fieldAt(at, scan.output(at))).orNull).toArray
    val metrics = counts
    OperatorRDD.inputs(scan.executeColumnar())((open, _) => new ScanInput(open(), tested, columns, metrics))
  }
}

/** The metrics of the nodes that a `ColumnScan` stands in for, which do not run. */
final case class ScanCounts(batchesIn: Option[SQLMetric], rowsIn: Option[SQLMetric], rowsKept: Option[SQLMetric])

object ColumnScan {

  /** The scan that `plan` is, if it has that shape and all its output is of flat types. */
  def of(plan: SparkPlan): Option[ColumnScan] = plan match {
    case stage: WholeStageCodegenExec => of(stage.child)
    case project: ProjectExec         => filtered(project.child, project.projectList.map(Expressions.unaliased))
    case _                            => filtered(plan, plan.output)
  }

  private def filtered(plan: SparkPlan, output: Seq[Expression]): Option[ColumnScan] = {
    val filter = Some(plan).collect { case filter: FilterExec => filter }
    val columns = output.collect { case column: Attribute if ColumnRows.takes(column.dataType) => column }
    for {
      toRows <- Some(filter.fold(plan)(_.child)).collect { case toRows: ColumnarToRowExec => toRows }
      scan <- fileScan(toRows.child) if columns.size == output.size
      notNull <- filter.fold(Option(Seq.empty[Attribute]))(filter => testedForNull(filter.condition))
    } yield {
      val (batchesIn, rowsIn) = (toRows.longMetric("numInputBatches"), toRows.longMetric("numOutputRows"))
      ColumnScan(scan, notNull, columns,
        ScanCounts(Some(batchesIn), Some(rowsIn), filter.map(_.longMetric("numOutputRows"))))
    }
  }

  /** A file scan's reader owns its batches. Other sources may expect their consumer to close each one. */
  private def fileScan(plan: SparkPlan): Option[FileSourceScanExec] = plan match {
    case adapter: InputAdapter    => fileScan(adapter.child)
    case scan: FileSourceScanExec => Some(scan)
    case _                        => None
  }

  /** The columns that a condition tests for null, if it does nothing else. */
  private def testedForNull(condition: Expression): Option[Seq[Attribute]] = condition match {
    case And(left, right)             => testedForNull(left).flatMap(first => testedForNull(right).map(first ++ _))
    case IsNotNull(column: Attribute) => Some(Seq(column))
    case _                            => None
  }
}
