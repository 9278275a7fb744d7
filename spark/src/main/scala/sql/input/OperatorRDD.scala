package org.apache.spark.sql.tungsten
package input

import java.io.{ObjectInputStream, ObjectOutputStream}

import scala.collection.mutable
import scala.reflect.ClassTag

import org.apache.spark.{Dependency, NarrowDependency, Partition, TaskContext}
import org.apache.spark.rdd.{DeterministicLevel, RDD}

/** Maps each partition of its parent. Between our operators, a partition's one element is an `Input`.
  *
  * @param step is given a function that opens the parent's partition, and its number, which under a union or a coalesce
  *   is not the task's
  * @param isOrderSensitive whether the same input in another order gives other output, which a retry must know
  */
final class OperatorRDD[T: ClassTag, U: ClassTag](
    @transient private val source: RDD[T],
    step: (() => Iterator[T], Int) => Iterator[U],
    isOrderSensitive: Boolean = false)
    extends RDD[U](source.context, Nil) {

  /** Spark caches the dependencies in a field that it serializes, so a task does not need the transient `source`. */
  override protected def getDependencies: Seq[Dependency[_]] = List(new LineageDependency(source))

  override protected def getPartitions: Array[Partition] = firstParent[T].partitions

  override def compute(split: Partition, context: TaskContext): Iterator[U] =
    step(() => firstParent[T].iterator(split, context), split.index)

  override protected def getOutputDeterministicLevel: DeterministicLevel.Value =
    if (isOrderSensitive && firstParent[T].outputDeterministicLevel == DeterministicLevel.UNORDERED)
      DeterministicLevel.INDETERMINATE
    else super.getOutputDeterministicLevel
}

object OperatorRDD {

  /** An input for each partition of `parent`. */
  def inputs[T: ClassTag](parent: RDD[T])(open: (() => Iterator[T], Int) => Input): RDD[Input] =
    new OperatorRDD[T, Input](parent, (rows, partition) => Iterator.single(open(rows, partition)))

  /** What `read` makes of each partition's input and its number. */
  def reading[U: ClassTag](
      inputs: RDD[Input],
      isOrderSensitive: Boolean = false)(read: (Input, Int) => Iterator[U]): RDD[U] =
    new OperatorRDD[Input, U](inputs, (open, partition) => read(open().next(), partition), isOrderSensitive)
}

/** An `OperatorRDD`'s dependency on its parent, partition for partition.
  *
  * Java serialization recurses along a task's chain of RDDs, and our operators make that chain longer than Spark's
  * would be. So this writes our RDDs further down first, from the bottom up. Each is then only a reference when the
  * chain reaches it, and the stack stays shallow however many operators a stage has. The parent is kept here, because
  * the superclass's field would be written before anything of ours.
  */
private final class LineageDependency[T](@transient private var parent: RDD[T]) extends NarrowDependency[T](null) {
  override def rdd: RDD[T] = parent

  override def getParents(partition: Int): Seq[Int] = List(partition)

  private def writeObject(out: ObjectOutputStream): Unit = {
    out.writeObject(oursBottomUp)
    out.writeObject(parent)
  }

  private def readObject(in: ObjectInputStream): Unit = {
    in.readObject()
    parent = in.readObject().asInstanceOf[RDD[T]]
  }

  /** Our RDDs among the parent's ancestors in this stage, the furthest first. */
  private def oursBottomUp: Array[RDD[_]] = {
    val (seen, unvisited) = (mutable.Set[RDD[_]](parent), mutable.Queue[RDD[_]](parent))
    while (unvisited.nonEmpty) unvisited.dequeue().dependencies.foreach {
      case narrow: NarrowDependency[_] if seen.add(narrow.rdd) => unvisited += narrow.rdd
      case _                                                   =>
    }
    // An RDD is made after its parents, so its number is higher.
    seen.toArray.filter(_.isInstanceOf[OperatorRDD[_, _]]).sortBy(_.id)
  }
}
