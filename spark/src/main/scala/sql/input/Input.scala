package org.apache.spark.sql.tungsten
package input

import dev.tungsten.spark.sql.input.RowBatch
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Expression, UnsafeProjection, UnsafeRow}

import spec.{Expressions, KeySpec}

/** One partition's rows. They are read once, in one of these ways. */
trait Input {

  /** For Spark's code. */
  def rows(): Iterator[InternalRow]

  /** For a native operator. Most inputs have a quicker way than this one, which copies the rows one by one. */
  def batches(): Batches = new CopiedBatches(rows())

  /** The size that the planner has for these rows, if they are a shuffle's. */
  def plannedBytes: Option[Long] = None

  /** The values of bound expressions for each row, in place of the rows. */
  def evaluate(bound: Seq[Expression]): Iterator[InternalRow] = Expressions.evaluate(bound, rows())
}

object Input {

  /** An input over an iterator of rows. `open` is evaluated only when the rows are read. */
  def apply(open: => Iterator[InternalRow]): Input = () => open

  /** The same rows. If `keys` needs key rows, each row in a batch follows its key row. */
  def keyed(input: Input, keys: KeySpec): Input = if (!keys.inKeyRows) input
  else new Input {
    override def rows(): Iterator[InternalRow] = input.rows()

    override def batches(): Batches = new CopiedBatches(rows()) {
      private val projection = UnsafeProjection.create(keys.bound)
      private var key: UnsafeRow = _

      override protected def next(): UnsafeRow = {
        val row = super.next()
        key = projection(row)
        row
      }

      override protected def add(row: UnsafeRow, batch: RowBatch): Boolean = batch.add(key, row)
    }
  }
}

trait Batches {

  /** Replaces the rows of `batch` by the next ones, which are valid until the next call. Returns false at the end. */
  def fill(batch: RowBatch): Boolean
}

/** Gathers single rows into batches. */
class CopiedBatches(rows: Iterator[InternalRow]) extends Batches {

  /** The row for which the last batch had no room. */
  private var waiting: UnsafeRow = _
  private var ended = false

  protected def hasNext(batch: RowBatch): Boolean = rows.hasNext
  protected def next(): UnsafeRow = rows.next().asInstanceOf[UnsafeRow]
  protected def add(row: UnsafeRow, batch: RowBatch): Boolean = batch.add(row)

  override final def fill(batch: RowBatch): Boolean = {
    batch.clear()
    var row = waiting
    while (!ended && (row == null || add(row, batch))) {
      ended = !hasNext(batch)
      row = if (ended) null else next()
    }
    waiting = row
    !batch.isEmpty
  }
}
