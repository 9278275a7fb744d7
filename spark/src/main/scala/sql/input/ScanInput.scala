package org.apache.spark.sql.tungsten
package input

import scala.collection.AbstractIterator

import dev.tungsten.spark.sql.input.{ColumnRows, NullFilter}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{BoundReference, Expression}
import org.apache.spark.sql.vectorized.ColumnarBatch

import spec.Expressions

/** The rows of a `ColumnScan`. Batches are built a column at a time, and single rows by Spark's own projection.
  *
  * @param notNull the scan's columns in which a null drops the row
  * @param columns the fields of a row, each as a column of the scan. In a narrowed scan, those that are not read are
  *   null
  */
final class ScanInput(
    scanned: Iterator[ColumnarBatch],
    notNull: Array[Int],
    columns: Array[BoundReference],
    counts: ScanCounts)
    extends Input {
  private var batch: ColumnarBatch = _

  /** The rows of `batch` that pass the filter are the first `kept` here. */
  private var selected = Array.emptyIntArray
  private var kept = 0

  override def rows(): Iterator[InternalRow] = Expressions.evaluate(columns.toVector, selectedRows)

  /** Only the columns that the expressions use are read. */
  override def evaluate(bound: Seq[Expression]): Iterator[InternalRow] =
    Expressions.evaluate(bound.map(_.transformUp { case field: BoundReference => columns(field.ordinal) }),
      selectedRows)

  override def batches(): Batches = {
    val built = new ColumnRows(columns)
    out => {
      while (!built.hasMore && nextBatch()) built.load(batch, selected, kept)
      built.hasMore && { built.fill(out); true }
    }
  }

  private def selectedRows: Iterator[InternalRow] = new AbstractIterator[InternalRow] {
    private var at = 0

    override def hasNext: Boolean = {
      while (at == kept && nextBatch()) at = 0
      at < kept
    }

    override def next(): InternalRow = if (!hasNext) Iterator.empty.next()
    else {
      at += 1
      batch.getRow(selected(at - 1))
    }
  }

  private def nextBatch(): Boolean = scanned.hasNext && {
    batch = scanned.next()
    if (selected.length < batch.numRows) selected = new Array[Int](batch.numRows)
    kept = NullFilter.select(batch, notNull, selected)
    counts.batchesIn.foreach(_.add(1L))
    counts.rowsIn.foreach(_.add(batch.numRows.toLong))
    counts.rowsKept.foreach(_.add(kept.toLong))
    true
  }
}
