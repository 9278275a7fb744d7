package org.apache.spark.sql.tungsten
package input

import scala.collection.AbstractIterator

import dev.tungsten.spark.sql.input.RowBatch
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeRow

/** An input whose first rows may be read one by one, and the rest in batches. */
final class ResumableInput(source: Batches, fields: Int) extends Input {
  private val unread = new RowBatch
  private var ended = false

  override def rows(): Iterator[InternalRow] = new AbstractIterator[InternalRow] {
    private[this] val row = new UnsafeRow(fields)

    override def hasNext: Boolean = !unread.isEmpty || fill(unread)

    override def next(): InternalRow = if (!hasNext) Iterator.empty.next()
    else {
      unread.takeInto(row)
      row
    }
  }

  override def batches(): Batches = batch =>
    if (unread.isEmpty) fill(batch)
    else {
      batch.borrow(unread.array, unread.offset, unread.length)
      unread.clear()
      true
    }

  private def fill(batch: RowBatch): Boolean = {
    ended = ended || !source.fill(batch)
    !ended
  }
}
