package org.apache.spark.sql.tungsten
package run

import java.util.OptionalLong

import scala.collection.AbstractIterator

import dev.tungsten.spark.config.OperatorKind
import dev.tungsten.spark.report.{TaskReport, Work}
import dev.tungsten.spark.sql.run.Figures
import dev.tungsten.spark.write.{NativeWriter, SelfWritingRows}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.execution.metric.SQLMetric
import org.apache.spark.util.MutablePair

import input.{ChecksummedInput, Input}
import spec.Description

/** A map task's rows. Our writer has them partitioned natively. Spark's writer iterates over them, each with its
  * partition.
  *
  * @param checksummed is the input of the aggregate below, if attempts must be compared by that
  */
final class ExchangeRows(
    child: Input,
    placement: Placement,
    checksummed: Option[ChecksummedInput],
    nativeRows: SQLMetric,
    report: TaskReport)
    extends AbstractIterator[Product2[Int, InternalRow]] with SelfWritingRows {

  /** The pair and the row are reused. Spark's exchange does the same under a sort shuffle manager, which ours is. */
  private lazy val inSpark: Iterator[Product2[Int, InternalRow]] = {
    report.left(Work.tasksOf(OperatorKind.EXCHANGE), "the writer took the rows one by one")
    val (pair, partitionOf) = (new MutablePair[Int, InternalRow], placement.inSpark())
    placement.ordered(child).rows().map(row => pair.update(partitionOf(row), row))
  }

  override def hasNext: Boolean = inSpark.hasNext

  override def next(): Product2[Int, InternalRow] = inSpark.next()

  override def writeTo(writer: NativeWriter): Long = {
    val exchange = new ExchangeOperator(placement.ordered(child), placement, writer, report)
    // An exchange gives no rows, so asking for one runs it to its end.
    try exchange.rows().hasNext
    finally exchange.close()
    nativeRows.add(exchange.written)
    exchange.written
  }

  override def checksumOfInput(): OptionalLong =
    checksummed.fold(OptionalLong.empty())(input => OptionalLong.of(input.checksum))
}

/** Partitions rows straight into a map task's writer. */
private final class ExchangeOperator(child: Input, placement: Placement, writer: NativeWriter, taskReport: TaskReport)
    extends Operator(OperatorKind.EXCHANGE, taskReport, 0) {
  var written = 0L

  override def inputs: Seq[Input] = placement.inputs(child)

  override def description: (String, Description.Fields) =
    "Exchange" -> Description("writer" -> writer.handle, "placement" -> Description(placement.description))

  override def record(figures: Figures): Unit = written = figures.rowsIn

  override def inSpark(): Iterator[InternalRow] =
    throw new IllegalStateException("an exchange needs nothing that its writer does not have already")
}
