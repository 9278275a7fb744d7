package dev.tungsten.spark.sql;

import static dev.tungsten.spark.sql.CodegenNode.lines;

import dev.tungsten.spark.versions.Scala;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.function.Supplier;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression$;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenContext;
import org.apache.spark.sql.catalyst.expressions.codegen.ExprCode;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.WholeStageCodegenExec;
import scala.Option;
import scala.collection.Iterator;

/**
 * The rows of a whole-stage pipeline. For a sink, the generated loop writes each row into a batch and goes on. As an
 * iterator it queues the row and returns, as Spark's does.
 */
final class StageRows extends RowSource {
  private final Iterator<InternalRow> rows;
  private boolean started;
  private StageOutput output;
  /** The first row, if the pipeline did not compile and so has no {@link #output}. */
  private InternalRow first;

  private StageRows(Iterator<InternalRow> rows) {
    this.rows = rows;
  }

  static RDD<InternalRow> execute(WholeStageCodegenExec shown) {
    return execute(shown, shown::child);
  }

  /** The values of bound expressions for each of a pipeline's rows, evaluated in its own loop. */
  static RDD<InternalRow> evaluate(WholeStageCodegenExec shown, Expression[] bound) {
    Object none = Scala.seq(Collections.emptyList());
    List<Alias> named = new ArrayList<>();
    for (Expression value : bound) {
      named.add(Scala.construct(Alias.class, value, "column", NamedExpression$.MODULE$.newExprId(), none, Option.empty(), none));
    }
    return execute(shown, () -> Scala.construct(ProjectExec.class, Scala.seq(named), CodegenNode.above(shown.child(), new AllColumns())));
  }

  private static RDD<InternalRow> execute(WholeStageCodegenExec shown, Supplier<SparkPlan> top) {
    RDD<InternalRow> stage = Nodes.inSessionOf(shown, () -> CodegenNode.above(top.get(), new ToOutput()).executeAs(shown));
    return new OperatorRDD<InternalRow, InternalRow>(stage, InternalRow.class, (rows, partition) -> new StageRows(rows.get()));
  }

  @Override
  public boolean hasNext() {
    start();
    return first != null || rows.hasNext();
  }

  @Override
  public InternalRow next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    InternalRow row = first == null ? rows.next() : first;
    first = null;
    return row;
  }

  @Override
  UnsafeRow drainTo(RowSink sink) throws IOException {
    start();
    if (output == null) {
      return super.drainTo(sink);
    }
    RowBatcher batches = batcherFor(sink);
    while (fillsUntilRowIsQueued(batches)) {
      UnsafeRow queued = (UnsafeRow) rows.next();
      if (!batches.add(queued)) {
        return queued;
      }
    }
    batches.flush();
    return null;
  }

  /** Returns false at the end. The generated loop runs only while no row is queued, so none is overtaken. */
  private boolean fillsUntilRowIsQueued(RowBatcher batches) {
    output.batcher = batches;
    boolean isQueued = rows.hasNext();
    output.batcher = null;
    return isQueued;
  }

  private void start() {
    if (!started) {
      started = true;
      first = rows.hasNext() ? rows.next() : null;
      output = StageOutput.signalledBy(first);
      first = output == null ? first : null;
    }
  }

  /** Has every column of the child evaluated for every row, as Spark's aggregate does. A projection would skip some. */
  private static final class AllColumns implements CodegenNode.Source {
    @Override
    public boolean readsColumns() {
      return true;
    }
  }

  private static final class ToOutput implements CodegenNode.Source {
    /** The generated class's field that holds the {@link StageOutput}. */
    private String output;

    @Override
    public String produce(CodegenNode node, CodegenContext code) {
      String type = StageOutput.class.getName();
      output = code.addMutableState(type, "output", name -> name + " = new " + type + "();", true, true);
      return lines("if (" + output + ".starts()) {", "append(" + output + ".signal);", "return;", "}", node.childsLoop(code));
    }

    @Override
    public String consume(CodegenNode node, CodegenContext code, Object columns, ExprCode row) {
      String kept = row.value() + (node.asParent().needCopyResult() ? ".copy()" : "");
      return lines(row.code().toString(), "if (!" + output + ".takes(" + row.value() + ")) append(" + kept + ");");
    }
  }
}
