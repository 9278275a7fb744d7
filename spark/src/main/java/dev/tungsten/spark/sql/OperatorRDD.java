package dev.tungsten.spark.sql;

import dev.tungsten.spark.versions.Scala;
import java.io.Serializable;
import java.util.Collections;
import java.util.function.Supplier;
import org.apache.spark.Dependency;
import org.apache.spark.Partition;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.DeterministicLevel$;
import org.apache.spark.rdd.RDD;
import scala.Enumeration;
import scala.collection.Iterator;

/** Maps each partition of its parent. The iterators pass in and out unwrapped, so a {@link RowSource} stays one. */
final class OperatorRDD<T, U> extends RDD<U> {
  interface Step<T, U> extends Serializable {
    /** Getting {@code input} opens the parent's partition. Under a union or a coalesce, its number is not the task's. */
    Iterator<U> compute(Supplier<Iterator<T>> input, int partition);
  }

  private static final long serialVersionUID = 1;

  /** Spark keeps what {@link #getDependencies} returns in a field of its own, and a task gets that. */
  private transient LineageDependency<T> dependency;
  private final Step<T, U> step;
  private final boolean orderSensitive;

  OperatorRDD(RDD<T> parent, Class<? super U> type, Step<T, U> step) {
    this(parent, type, false, step);
  }

  /** It is {@code orderSensitive} if the same input in another order gives other output, which a retry must know. */
  OperatorRDD(RDD<T> parent, Class<? super U> type, boolean orderSensitive, Step<T, U> step) {
    super(parent, Scala.<U>tag(type));
    dependency = new LineageDependency<>(parent);
    this.step = step;
    this.orderSensitive = orderSensitive;
  }

  @Override
  public scala.collection.immutable.Seq<Dependency<?>> getDependencies() {
    return Scala.seq(Collections.singletonList(dependency));
  }

  @Override
  public Partition[] getPartitions() {
    return input().partitions();
  }

  @Override
  public Iterator<U> compute(Partition split, TaskContext context) {
    return step.compute(() -> input().iterator(split, context), split.index());
  }

  @Override
  public Enumeration.Value getOutputDeterministicLevel() {
    boolean unordered = input().outputDeterministicLevel().equals(DeterministicLevel$.MODULE$.UNORDERED());
    return orderSensitive && unordered ? DeterministicLevel$.MODULE$.INDETERMINATE() : super.getOutputDeterministicLevel();
  }

  private RDD<T> input() {
    return firstParent(Scala.<T>tag(Object.class));
  }
}
