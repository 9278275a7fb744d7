package org.apache.spark.sql.tungsten
package input

import scala.collection.AbstractIterator
import scala.util.control.NonFatal

import dev.tungsten.spark.sql.input.{RowBatch, StageOutput}
import dev.tungsten.spark.versions.SqlVersions
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Alias, AttributeSet, Expression}
import org.apache.spark.sql.catalyst.expressions.codegen.{CodeAndComment, CodeGenerator, CodegenContext, ExprCode}
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.metric.SQLMetric

/** The rows of a whole-stage pipeline. For batches, the generated loop writes each row into one and goes on until that
  * is full. Otherwise it queues the row and returns, as Spark's does.
  */
final class StageInput private (generated: BufferedRowIterator, output: StageOutput, duration: SQLMetric)
    extends Input {
  override def rows(): Iterator[InternalRow] = new AbstractIterator[InternalRow] {
    override def hasNext: Boolean = generated.hasNext || { duration.add(generated.durationMs()); false }
    override def next(): InternalRow = generated.next()
  }

  override def batches(): Batches = new CopiedBatches(rows()) {

    /** The generated loop runs only while no row is queued, so none is overtaken. */
    override protected def hasNext(batch: RowBatch): Boolean = {
      output.batch = batch
      try super.hasNext(batch)
      finally output.batch = null
    }
  }
}

object StageInput {

  /** The rows of a pipeline, or `None` if its code does not compile or exceeds `spark.sql.codegen.hugeMethodLimit`. */
  def of(shown: WholeStageCodegenExec): Option[RDD[Input]] = run(shown, shown.child)

  /** The values of bound expressions for each of a pipeline's rows, evaluated in its own loop. */
  def evaluating(shown: WholeStageCodegenExec, bound: Seq[Expression]): Option[RDD[Input]] =
    run(shown, new ProjectAll(bound, shown.child))

  private def run(shown: WholeStageCodegenExec, top: => SparkPlan): Option[RDD[Input]] =
    SqlVersions.withSessionOf(shown, () => new OfferingStage(top, shown.codegenStageId)).inputs(
      shown.longMetric("pipelineTime"))

  /** Has every column of the child evaluated for every row, as Spark's aggregate does. A projection would skip some. */
  private final class ProjectAll(bound: Seq[Expression], input: SparkPlan)
      extends ProjectExec(bound.map(Alias(_, "column")()), input) {
    override def usedInputs: AttributeSet = inputSet
  }

  /** Runs in the place of a stage in the user's plan. It offers each row to a `StageOutput` before it queues it. */
  private final class OfferingStage(top: SparkPlan, id: Int) extends WholeStageCodegenExec(top)(id) {

    /** Where the generated code finds the output among its references. */
    private var outputAt = -1
    private var outputField = ""

    override def doConsume(code: CodegenContext, columns: Seq[ExprCode], row: ExprCode): String = {
      if (outputAt < 0) {
        outputAt = code.references.size
        val name = classOf[StageOutput].getName
        val reference = code.addReferenceObj("output", "each task has its own", name)
        outputField = code.addMutableState(name, "output", field => s"$field = $reference;", forceInline = true)
      }
      val kept = if (needCopyResult) s"${row.value}.copy()" else row.value.toString
      s"${row.code}\nif (!$outputField.takes(${row.value})) append($kept);"
    }

    def inputs(duration: SQLMetric): Option[RDD[Input]] = executeQuery {
      val (code, source) = doCodeGen()
      val fits =
        try CodeGenerator.compile(source)._2.maxMethodCodeSize <= conf.hugeMethodLimit
        catch { case NonFatal(_) => false }
      if (!fits) None
      else {
        val stage = Compiled(source, code.references.toArray, outputAt, duration)
        Some(child.asInstanceOf[CodegenSupport].inputRDDs() match {
          case Seq(only) => OperatorRDD.inputs(only)((open, partition) => stage.start(partition, Array(open())))
          case Seq(left, right) =>
            val zipped = left.zipPartitions(right)((left, right) => Iterator(Array(left, right)))
            OperatorRDD.inputs(zipped)((open, partition) => stage.start(partition, open().next()))
          case more => throw new IllegalStateException(s"a pipeline has ${more.size} inputs")
        })
      }
    }
  }

  private final case class Compiled(
      source: CodeAndComment,
      references: Array[Any],
      outputAt: Int,
      duration: SQLMetric) {
    def start(partition: Int, inputs: Array[Iterator[InternalRow]]): Input = {
      val (own, output) = (references.clone(), new StageOutput)
      // A pipeline that can give no row has no code that offers one.
      if (outputAt >= 0) own(outputAt) = output
      val generated = CodeGenerator.compile(source)._1.generate(own).asInstanceOf[BufferedRowIterator]
      generated.init(partition, inputs)
      new StageInput(generated, output, duration)
    }
  }
}
