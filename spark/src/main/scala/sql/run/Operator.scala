package org.apache.spark.sql.tungsten
package run

import scala.collection.AbstractIterator

import dev.tungsten.spark.config.OperatorKind
import dev.tungsten.spark.report.TaskReport
import dev.tungsten.spark.sql.input.RowBatch
import dev.tungsten.spark.sql.run.Figures
import org.apache.spark.TaskContext
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeRow

import input.{Batches, CopiedBatches, Input}
import spec.Description

/** One operator's work on one partition. When its first row is asked for, it opens natively if it can, and otherwise
  * Spark's code does all the work. As the input of another operator, it becomes part of that one's `Pipeline`.
  *
  * @param fields how many fields its rows have
  */
abstract class Operator(val kind: OperatorKind, val report: TaskReport, fields: Int) extends Input {
  val context: TaskContext = TaskContext.get()

  /** The pipeline of which it is the root, once that is open. */
  private var pipeline: Option[Pipeline] = None
  private var hasStarted = false
  @volatile private var isClosed = false

  /** Its inputs, by port. */
  def inputs: Seq[Input]

  /** How it reads an input whose rows come through the JVM. */
  def reading(batches: Batches): Batches = batches

  /** Its name in native code, and its settings. */
  def description: (String, Description.Fields)

  /** The same rows by Spark's code. */
  def inSpark(): Iterator[InternalRow]

  /** Counts what native code did, once that is closed. */
  def record(figures: Figures): Unit

  /** Throws Spark's error for a checked sum of this operator that has overflowed. */
  def overflowed(function: Int, total: Long, addend: Long): Unit = ()

  /** What tests its candidates, if it is a join with a further condition. */
  def condition: Option[JoinCondition] = None

  /** Frees its memory and files before its rows are all read, and ends them. One that has not started holds nothing,
    * and stays readable: Spark's merge join closes the operators that were opened last, which may not be its own.
    */
  def close(): Unit = {
    isClosed = hasStarted
    pipeline.foreach(_.close())
  }

  private def open(): Option[Pipeline] = {
    hasStarted = true
    pipeline = Pipeline.open(this)
    pipeline
  }

  override final def batches(): Batches = open().getOrElse(new CopiedBatches(inSpark()))

  /** As in Spark, a row is valid until `hasNext`. */
  override final def rows(): Iterator[InternalRow] = new AbstractIterator[InternalRow] {
    private[this] val batch = new RowBatch
    private[this] val row = new UnsafeRow(fields)
    private[this] lazy val sparks: Option[Iterator[InternalRow]] = if (open().isEmpty) Some(inSpark()) else None

    override def hasNext: Boolean = !batch.isEmpty || !isClosed && sparks.fold(pipeline.get.fill(batch))(_.hasNext)

    override def next(): InternalRow =
      if (batch.isEmpty && (!hasNext || sparks.isDefined)) sparks.getOrElse(Iterator.empty).next()
      else {
        batch.takeInto(row)
        row
      }
  }
}

object Operator {

  /** The metric that tells how much of a node's work was native. A task that falls back adds nothing to it. */
  val NativeRows = "nativeRows"
}
