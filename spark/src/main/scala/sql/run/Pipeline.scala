package org.apache.spark.sql.tungsten
package run

import java.io.IOException

import scala.annotation.tailrec
import scala.collection.mutable

import com.fasterxml.jackson.databind.ObjectMapper
import dev.tungsten.spark.config.OperatorKind
import dev.tungsten.spark.memory.{NativeExecutor, NativeTask}
import dev.tungsten.spark.report.Work
import dev.tungsten.spark.sql.input.RowBatch
import dev.tungsten.spark.sql.run.NativePipeline
import dev.tungsten.spark.sql.run.NativePipeline.{DONE, MAX_PORTS, ROWS}

import input.{Batches, CopiedBatches}
import spec.Description

/** A tree of operators in native code. It feeds the leaves, and gives the root's rows.
  *
  * An input that is itself an operator joins the tree when its parent first asks for rows, and those rows then never
  * come into the JVM. The pipeline closes after its last row, or at the latest with its task.
  */
final class Pipeline private (task: NativeTask) extends Batches {
  private val operators = mutable.ArrayBuffer.empty[Operator]

  /** For each port that the JVM feeds: where its rows come from, and those that native code has not yet taken. */
  private val leaves = mutable.Map.empty[Int, (Batches, RowBatch)]
  @volatile private var isClosed = false

  private val native = new NativePipeline(task) {
    override protected def overflowed(operator: Int, function: Int, total: Long, addend: Long): Unit = {
      operators(operator).overflowed(function, total, addend)
      throw new ArithmeticException(s"the sum of $total and $addend overflows")
    }

    override protected def test(operator: Int, batch: Array[Byte], size: Int, count: Int): Int =
      operators(operator).condition.get.test(batch, size, count)
  }

  @tailrec override def fill(out: RowBatch): Boolean = (if (isClosed) DONE else poll(out)) match {
    case ROWS => true
    case DONE =>
      close()
      false
    case port =>
      feed(port)
      fill(out)
  }

  /** Native code knows only that a condition has failed, and not what that threw. */
  private def poll(out: RowBatch): Int =
    try native.poll(out)
    catch {
      case error: IOException => throw operators.flatMap(_.condition).flatMap(_.failure).headOption.getOrElse(error)
    }

  private def feed(port: Int): Unit = leaves.get(port) match {
    case Some((source, batch)) if !batch.isEmpty || source.fill(batch) => native.push(port, batch)
    case Some(_) =>
      leaves -= port
      native.end(port)
    case None =>
      val parent = operators(port / MAX_PORTS)
      def read(batches: Batches): Unit = leaves(port) = (parent.reading(batches), new RowBatch)
      parent.inputs(port % MAX_PORTS) match {
        case child: Operator => if (!add(child, port)) read(new CopiedBatches(child.inSpark()))
        case leaf            => read(leaf.batches())
      }
  }

  /** Opens an operator in native code. If the task has too many open, it reports that, and returns false. */
  private def add(operator: Operator, port: Int): Boolean = {
    val isAdmitted = !Pipeline.counts(operator) || task.admitOperator()
    if (isAdmitted) {
      val afterRecords = NativeExecutor.get().settings.spillAfterRecords
      val spill = Description("folders" -> task.spillFolders(), "afterRecords" -> afterRecords)
      val request =
        Description("operator" -> Description(operator.description), "number" -> operators.size, "spill" -> spill)
      native.open(port, Pipeline.Json.writeValueAsString(request))
      operators += operator
      operator.report.took(Work.tasksOf(operator.kind))
    } else operator.report.left(Work.tasksOf(operator.kind), NativeExecutor.TOO_LITTLE_MEMORY)
    isAdmitted
  }

  /** Frees all memory and files, ends the rows, and adds to the metrics. */
  def close(): Unit = synchronized {
    if (!isClosed) {
      isClosed = true
      task.releaseOperators(operators.count(Pipeline.counts))
      for ((figures, operator) <- native.close().zip(operators)) {
        task.countSpill(figures.spilledBytes, figures.spilledBytes)
        operator.report.spilled(figures.spilledBytes)
        operator.record(figures)
      }
      // The task keeps this object until it completes, and a coalesced task may read thousands of partitions.
      operators.clear()
      leaves.clear()
    }
  }
}

object Pipeline {
  private val Json = new ObjectMapper

  /** Whether an operator counts against its task's limit. An exchange uses only the memory of its writer. */
  private def counts(operator: Operator): Boolean = operator.kind != OperatorKind.EXCHANGE

  /** A pipeline with this root. There is none, and the report says why, if the root cannot open natively. */
  def open(root: Operator): Option[Pipeline] = Option(NativeExecutor.obstacle().orElse(null)) match {
    case Some(obstacle) =>
      root.report.left(Work.tasksOf(root.kind), obstacle)
      None
    case None =>
      val task = NativeTask.of(root.context)
      val opened = Some(new Pipeline(task)).filter(_.add(root, 0))
      opened.foreach(pipeline => task.onClose(() => pipeline.close()))
      opened
  }
}
