package org.apache.spark.sql.tungsten
package input

import dev.tungsten.spark.sql.input.{RowBatch, RowHash}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeRow

/** Passes rows on, and keeps a checksum of them that depends neither on their order nor on how they are read. */
final class ChecksummedInput(input: Input) extends Input {
  private var sum = 0L

  /** It is complete once all rows have been read. */
  def checksum: Long = sum

  override def rows(): Iterator[InternalRow] = input.rows().map { row =>
    add(row.asInstanceOf[UnsafeRow])
    row
  }

  override def batches(): Batches = {
    val (source, unread, row) = (input.batches(), new RowBatch, new UnsafeRow(0))
    batch =>
      source.fill(batch) && {
        unread.borrow(batch.array, batch.offset, batch.length)
        while (!unread.isEmpty) {
          unread.takeInto(row)
          add(row)
        }
        true
      }
  }

  private def add(row: UnsafeRow): Unit = sum += RowHash.of(row)
}
