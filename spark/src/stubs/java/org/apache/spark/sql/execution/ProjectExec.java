package org.apache.spark.sql.execution;

import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenContext;
import org.apache.spark.sql.catalyst.expressions.codegen.ExprCode;

@SuppressWarnings("serial")
public class ProjectExec extends StubPlan {
  /** With Scala 2.12. */
  public ProjectExec(scala.collection.Seq<?> columns, SparkPlan child) {}

  /** With Scala 2.13. */
  public ProjectExec(scala.collection.immutable.Seq<?> columns, SparkPlan child) {}

  public native CodegenSupport parent();

  public native void parent_$eq(CodegenSupport parent);

  public native AttributeSet usedInputs();

  public native boolean needStopCheck();

  public native String doProduce(CodegenContext code);

  /** With Scala 2.12. */
  public native String doConsume(CodegenContext code, scala.collection.Seq<ExprCode> columns, ExprCode row);

  /** With Scala 2.13. */
  public native String doConsume(CodegenContext code, scala.collection.immutable.Seq<ExprCode> columns, ExprCode row);
}
