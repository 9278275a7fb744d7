package org.apache.spark.sql.tungsten
package plan

import dev.tungsten.spark.sql.input.{JoinFilter, JoinLookups, JoinedRows}
import dev.tungsten.spark.versions.SqlVersions
import org.apache.spark.broadcast.Broadcast
import org.apache.spark.sql.catalyst.expressions.Attribute
import org.apache.spark.sql.catalyst.expressions.codegen._
import org.apache.spark.sql.catalyst.expressions.codegen.Block._
import org.apache.spark.sql.execution.{CodegenSupport, ColumnarToRowExec, SparkPlan}
import org.apache.spark.sql.execution.joins.{BroadcastHashJoinExec, EmptyHashedRelation, HashedRelationWithAllNullKeys}
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}
import org.apache.spark.sql.vectorized.{ColumnVector, ColumnarBatch}

import spec.ScanJoin

/** Replaces each `ColumnarToRow` that could drop rows or prepare lookups for a broadcast join above it. Unlike an
  * `OperatorRule`, it must see a node's ancestors.
  */
object JoinFilterRule {
  def apply(plan: SparkPlan): SparkPlan = if (plan.conf.wholeStageEnabled) replace(plan, Nil) else plan

  /** @param path the ancestors that stream this node's rows, the nearest first */
  private def replace(node: SparkPlan, path: List[SparkPlan]): SparkPlan = node match {
    case toRows: ColumnarToRowExec
        if toRows.getClass == classOf[ColumnarToRowExec] &&
          ScanJoin.along(path, toRows.output).exists(join => join.canFilter || join.canPrepareLookups) =>
      val ours = new TungstenJoinFilterExec(replace(toRows.child, Nil))
      ours.copyTagsFrom(toRows)
      ours
    case _ =>
      val streamed = ScanJoin.streamedChild(node)
      node.mapChildren(child => replace(child, if (streamed.exists(_ eq child)) node :: path else Nil))
  }
}

/** The plan node `TungstenJoinFilter`. It starts a whole-stage pipeline with only those rows of its child's batches
  * that the broadcast joins in that pipeline may keep.
  *
  * The node holds no reference to the joins, and finds them while the pipeline's code is generated. So it serves the
  * very joins that consume its rows, however Spark has copied, cut or reused the plan. Anywhere else it is Spark's
  * node.
  */
final class TungstenJoinFilterExec(child: SparkPlan) extends ColumnarToRowExec(child) with OperatorExec {
  override lazy val metrics: Map[String, SQLMetric] = sparksMetrics ++ Map(
    "droppedRows" -> SQLMetrics.createMetric(sparkContext, "number of rows dropped before joins"),
    "prefetchedKeys" -> SQLMetrics.createMetric(sparkContext, "number of keys prefetched"),
    "replacedKeys" -> SQLMetrics.createMetric(sparkContext, "number of keys replaced by equivalents")
  )

  override def nodeName: String = "TungstenJoinFilter"

  override protected def sparksNode: SparkPlan = super.withNewChildInternal(child)

  override protected def withNewChildInternal(newChild: SparkPlan): ColumnarToRowExec =
    new TungstenJoinFilterExec(newChild)

  override protected def doProduce(code: CodegenContext): String = {
    val path = consumersOf(this)
    val joins = ScanJoin.along(path, output)
    val filters = joins.filter(_.canFilter).map { join =>
      new JoinFilter(relationOf(join.node), join.buildFields.get.toArray, join.columns.map(_._2).toArray)
    }
    val large = joins.filter(join => join.canPrepareLookups && JoinLookups.suits(relationOf(join.node).value)).toVector
    val (keys, fields) = (large.map(_.columns.head._2), large.map(_.replaceableField(path, output)))
    val lookups = large.indices.map { at =>
      val join = large(at).node
      new JoinLookups(relationOf(join), keys(at), fields(at).getOrElse(-1), join.longMetric("numOutputRows"))
    }
    if (filters.isEmpty && lookups.isEmpty) super.doProduce(code)
    else {
      val joined = new JoinedRows(filters.toArray, lookups.toArray, longMetric("droppedRows"),
        longMetric("prefetchedKeys"), longMetric("replacedKeys"))
      loop(code, joined, large.indices.filter(fields(_).isDefined).map(at => keys(at).ordinal -> at).toMap)
    }
  }

  /** The nodes that stream the rows of `node` in its pipeline. They end at a join whose relation has no keys. Spark may
    * generate no code above that, and then neither waits for the broadcasts there nor fails with them.
    */
  private def consumersOf(node: CodegenSupport): List[SparkPlan] = SqlVersions.consumerOf(node) match {
    case other if ScanJoin.streamedChild(other).isEmpty => Nil
    case join: BroadcastHashJoinExec =>
      val relation = relationOf(join).value
      if (relation eq HashedRelationWithAllNullKeys) Nil
      else if (relation eq EmptyHashedRelation) List(join)
      else join :: consumersOf(join)
    case other => other :: consumersOf(other)
  }

  private def relationOf(join: BroadcastHashJoinExec): Broadcast[AnyRef] =
    ScanJoin.buildChild(join).executeBroadcast[AnyRef]()

  /** A loop over the chosen rows. It takes batches, closes them and checks for a limit at the same points as Spark's.
    *
    * @param replaceable for each column whose values may be replaced, the number of its join among the lookups
    */
  private def loop(code: CodegenContext, joined: JoinedRows, replaceable: Map[Int, Int]): String = {
    def field(kind: String, name: String, initially: String) =
      code.addMutableState(kind, name, field => s"$field = $initially;", forceInline = true)
    val (batchClass, chooserClass) = (classOf[ColumnarBatch].getName, classOf[JoinedRows].getName)
    val batches = field("scala.collection.Iterator", "batches", "inputs[0]")
    val chooser = field(chooserClass, "chooser", s"${code.addReferenceObj("chooser", joined, chooserClass)}.open()")
    val batch = field(batchClass, "batch", "null")
    val (count, next) = (field("int", "count", "0"), field("int", "next", "0"))
    val vectorClasses = child.vectorTypes.getOrElse(output.map(_ => classOf[ColumnVector].getName)).toVector
    val vectors = vectorClasses.map(field(_, "vector", "null"))
    val takeVectors = vectors.indices.map(at => s"${vectors(at)} = (${vectorClasses(at)}) $batch.column($at);")
    val name = code.freshName("nextBatch")
    val nextBatch = code.addNewFunction(
      name,
      s"""private void $name() throws java.io.IOException {
         |  if ($batches.hasNext()) {
         |    $batch = ($batchClass) $batches.next();
         |    $count = $chooser.select($batch);
         |    $next = 0;
         |    ${metricTerm(code, "numInputBatches")}.add(1);
         |    ${metricTerm(code, "numOutputRows")}.add($count);
         |    ${takeVectors.mkString("\n")}
         |  }
         |}""".stripMargin
    )
    val (rows, end) = (code.freshName("rows"), code.freshName("end"))
    val (place, row) = (code.freshName("place"), code.freshName("row"))
    code.currentVars = null
    val replacements = replaceable.map { case (column, _) => column -> code.freshName("replacements") }
    val takeReplacements = replaceable.map { case (column, join) =>
      s"long[] ${replacements(column)} = $chooser.replacements($join);"
    }
    val columns = vectors.indices.map(at => read(code, output(at), vectors(at), replacements.get(at), row))
    val stopIfAsked = if (parent.needStopCheck) s"if (shouldStop()) { $next = $place + 1; return; }" else ""
    def closing(source: String) = if (SqlVersions.closesBatches()) source else ""
    s"""if ($batch == null) $nextBatch();
       |while ($limitNotReachedCond $batch != null) {
       |  int[] $rows = $chooser.rows();
       |  while ($next < $count) {
       |    int $end = $chooser.readyFrom($next);
       |    ${takeReplacements.mkString("\n")}
       |    for (int $place = $next; $place < $end; $place++) {
       |      int $row = $rows[$place];
       |      ${consume(code, columns)}
       |      $stopIfAsked
       |    }
       |    $next = $end;
       |  }
       |  ${closing(s"$batch.closeIfFreeable();")}
       |  $batch = null;
       |  $nextBatch();
       |}
       |${closing(s"if ($batch != null) $batch.close();")}""".stripMargin
  }

  /** The source that reads one value. A consumer places it where it first needs that value. */
  private def read(
      context: CodegenContext,
      column: Attribute,
      vector: String,
      replacements: Option[String],
      row: String): ExprCode = {
    val (kind, value) = (CodeGenerator.javaType(column.dataType), context.freshName("value"))
    val own = CodeGenerator.getValueFromVector(vector, column.dataType, row)
    val get = replacements.fold(own)(keys => s"$keys == null ? $own : ($kind) $keys[$row]")
    val result = JavaCode.variable(value, column.dataType)
    if (!column.nullable) ExprCode(code"$kind $value = $get;", FalseLiteral, result)
    else {
      val (isNull, otherwise) = (context.freshName("isNull"), CodeGenerator.defaultValue(column.dataType))
      val source = code"boolean $isNull = $vector.isNullAt($row);\n$kind $value = $isNull ? $otherwise : ($get);"
      ExprCode(source, JavaCode.isNullVariable(isNull), result)
    }
  }
}
