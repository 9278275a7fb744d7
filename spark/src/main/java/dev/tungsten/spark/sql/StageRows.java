package dev.tungsten.spark.sql;

import static dev.tungsten.spark.sql.CodegenNode.lines;

import java.io.IOException;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenContext;
import org.apache.spark.sql.catalyst.expressions.codegen.ExprCode;
import org.apache.spark.sql.execution.WholeStageCodegenExec;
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
    RDD<InternalRow> stage = Nodes.inSessionOf(shown, () -> CodegenNode.above(shown.child(), new ToOutput()).executeAs(shown));
    return new OperatorRDD<InternalRow, InternalRow>(stage, InternalRow.class, (rows, context) -> new StageRows(rows.get()));
  }

  @Override
  public boolean hasNext() {
    start();
    return first != null || rows.hasNext();
  }

  @Override
  public InternalRow next() {
    start();
    if (first != null) {
      InternalRow row = first;
      first = null;
      return row;
    }
    return rows.next();
  }

  @Override
  void drainTo(RowSink sink) throws IOException {
    start();
    RowBatcher batcher = new RowBatcher(sink);
    if (output != null) {
      output.batcher = batcher;
    }
    while (hasNext()) {
      batcher.add((UnsafeRow) next());
    }
    batcher.flush();
  }

  private void start() {
    if (!started) {
      started = true;
      first = rows.hasNext() ? rows.next() : null;
      output = Signal.senderOf(first, StageOutput.class);
      first = output == null ? first : null;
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
