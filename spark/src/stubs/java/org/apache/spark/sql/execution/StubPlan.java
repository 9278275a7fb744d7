package org.apache.spark.sql.execution;

import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import scala.collection.IndexedSeq;
import scala.collection.Seq;

/** What every stub inherits, so that a subclass of it is not abstract. Spark has no class of this name. */
@SuppressWarnings("serial")
public abstract class StubPlan extends SparkPlan {
  public native SparkPlan child();

  @Override
  public native Seq<Attribute> output();

  @Override
  public native Seq<SparkPlan> children();

  @Override
  public native SparkPlan withNewChildrenInternal(IndexedSeq<SparkPlan> children);

  @Override
  public native RDD<InternalRow> doExecute();

  @Override
  public native Object productElement(int index);

  @Override
  public native int productArity();

  @Override
  public native boolean canEqual(Object other);
}
