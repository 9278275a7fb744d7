package org.apache.spark.sql.tungsten
package input

import dev.tungsten.spark.read.{DecodedBlocks, RowCursor}
import dev.tungsten.spark.sql.input.RowBatch
import dev.tungsten.spark.sql.input.RowBatch.{CAPACITY, PREFIX}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.execution.ShuffledRowRDD

/** The rows of a shuffle's partition. Decoded bytes are batches already, so they go to an operator as they are. Only a
  * row that lies across two pieces of them is copied.
  */
final class ShuffleInput private (reader: Iterator[InternalRow], blocks: DecodedBlocks) extends Input with Batches {
  private val cursor = new RowCursor(blocks)

  override def rows(): Iterator[InternalRow] = reader

  override def plannedBytes: Option[Long] = Some(blocks.plannedBytes)

  override def batches(): Batches = this

  override def fill(batch: RowBatch): Boolean = cursor.hasMore && {
    val start = cursor.next
    val count = skipWholeRows(math.min(cursor.end, start + CAPACITY))
    if (count > 0) {
      batch.borrow(cursor.piece, start, cursor.next - start)
    } else {
      val size = cursor.joinRow()
      batch.borrow(cursor.joined, 0, PREFIX + size)
    }
    blocks.addRecordsRead(math.max(count, 1).toLong)
    true
  }

  /** Moves past the rows that end by `limit`, and returns their count. */
  private def skipWholeRows(limit: Int): Int = {
    val piece = cursor.piece
    var at = cursor.next
    var count = 0
    var size = 0
    while (limit - at >= PREFIX && { size = RowCursor.lengthAt(piece, at); size >= 0 && size <= limit - at - PREFIX }) {
      at += PREFIX + size
      count += 1
    }
    cursor.next = at
    count
  }
}

object ShuffleInput {

  /** A partition that Spark's own reader reads has no decoded blocks, and is read row by row. */
  def of(shuffled: ShuffledRowRDD): RDD[Input] = OperatorRDD.inputs(shuffled) { (open, _) =>
    val opened = DecodedBlocks.capture(() => open())
    if (opened.blocks == null) Input(opened.result) else new ShuffleInput(opened.result, opened.blocks)
  }
}
