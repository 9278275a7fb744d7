package org.apache.spark.sql.execution.aggregate;

import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenContext;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.StubPlan;
import org.apache.spark.sql.functions;
import scala.Option;

@SuppressWarnings("serial")
public class HashAggregateExec extends StubPlan {
  /** With Scala 2.12. */
  public HashAggregateExec(
      Option<?> distribution,
      boolean isStreaming,
      Option<?> numShufflePartitions,
      scala.collection.Seq<?> keys,
      scala.collection.Seq<?> functions,
      scala.collection.Seq<?> attributes,
      int initialInputBufferOffset,
      scala.collection.Seq<?> results,
      SparkPlan child) {}

  /** With Scala 2.13. */
  public HashAggregateExec(
      Option<?> distribution,
      boolean isStreaming,
      Option<?> numShufflePartitions,
      scala.collection.immutable.Seq<?> keys,
      scala.collection.immutable.Seq<?> functions,
      scala.collection.immutable.Seq<?> attributes,
      int initialInputBufferOffset,
      scala.collection.immutable.Seq<?> results,
      SparkPlan child) {}

  public native Option<scala.collection.Seq<Expression>> requiredChildDistributionExpressions();

  public native int initialInputBufferOffset();

  public native boolean supportCodegen();

  public native scala.collection.Seq<RDD<InternalRow>> inputRDDs();

  public native String doProduce(CodegenContext code);

  public native HashAggregateExec withNewChildInternal(SparkPlan child);
}
