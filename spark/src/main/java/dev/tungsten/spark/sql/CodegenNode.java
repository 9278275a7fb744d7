package dev.tungsten.spark.sql;

import dev.tungsten.spark.versions.Fields;
import dev.tungsten.spark.versions.Scala;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.AttributeSet$;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenContext;
import org.apache.spark.sql.catalyst.expressions.codegen.ExprCode;
import org.apache.spark.sql.execution.CodegenSupport;
import org.apache.spark.sql.execution.ProjectExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.WholeStageCodegenExec;

/**
 * A node that adds Java source to a whole-stage pipeline, and that no user's plan shows. It is a projection that changes
 * nothing, which is all that remains of it if the pipeline does not compile.
 */
public class CodegenNode extends ProjectExec {
  /** The source that a node adds. By default it is a projection's. */
  interface Source {
    /** The loop that gives this node's rows. */
    default String produce(CodegenNode node, CodegenContext code) {
      return node.childsLoop(code);
    }

    /** What happens to one row of the child, whose {@code columns} are a {@code Seq} of variables. */
    default String consume(CodegenNode node, CodegenContext code, Object columns, ExprCode row) {
      return node.toParent(code, columns);
    }

    /** Whether {@link #consume} reads the columns, so that all are evaluated before it, rather than the row. */
    default boolean readsColumns() {
      return false;
    }
  }

  private static final long serialVersionUID = 1;

  /** Source is generated on the driver. */
  private final transient Source source;

  private CodegenNode(scala.collection.Seq<?> columns, SparkPlan child, Source source) {
    super(columns, child);
    this.source = source;
  }

  private CodegenNode(scala.collection.immutable.Seq<?> columns, SparkPlan child, Source source) {
    super(columns, child);
    this.source = source;
  }

  static CodegenNode above(SparkPlan child, Source source) {
    scala.collection.immutable.Seq<?> columns = Scala.seq(Expressions.output(child));
    return Scala.IS_2_12
        ? new CodegenNode((scala.collection.Seq<?>) columns, child, source)
        : new CodegenNode(columns, child, source);
  }

  /** Fails while there is still time to leave a node to Spark, if this version lacks the field that a stage uses. */
  static void requireFields() {
    Fields.require(WholeStageCodegenExec.class, "metrics");
  }

  static String lines(String... lines) {
    return String.join("\n", lines) + "\n";
  }

  /** Runs the pipeline that ends in this node, in the place of one in the user's plan. */
  RDD<InternalRow> executeAs(WholeStageCodegenExec shown) {
    SparkPlan stage = new WholeStageCodegenExec(this, shown.codegenStageId());
    Nodes.shareMetrics(shown, stage, WholeStageCodegenExec.class);
    return stage.execute();
  }

  /** The child's loop, with this node's source inside it. */
  String childsLoop(CodegenContext code) {
    return super.doProduce(code);
  }

  /** The parent's source for one row. */
  String toParent(CodegenContext code, Object columns) {
    return Scala.call(this, "consume", code, columns, null);
  }

  CodegenSupport asParent() {
    return (CodegenSupport) (Object) this;
  }

  @Override
  public String doProduce(CodegenContext code) {
    return source.produce(this, code);
  }

  @Override
  public String doConsume(CodegenContext code, scala.collection.Seq<ExprCode> columns, ExprCode row) {
    return source.consume(this, code, columns, row);
  }

  @Override
  public String doConsume(CodegenContext code, scala.collection.immutable.Seq<ExprCode> columns, ExprCode row) {
    return source.consume(this, code, columns, row);
  }

  @Override
  public AttributeSet usedInputs() {
    return source.readsColumns() ? inputSet() : AttributeSet$.MODULE$.empty();
  }

  /** The child's loop returns once the stage has a row to give, even where the parent would not ask for that. */
  @Override
  public boolean needStopCheck() {
    return true;
  }
}
