package org.apache.spark.sql.tungsten
package run

import dev.tungsten.spark.report.TaskReport
import dev.tungsten.spark.versions.SqlVersions
import org.apache.spark.{RangePartitioner, SparkEnv, TaskContext}
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Attribute, SortOrder, UnsafeProjection}
import org.apache.spark.sql.catalyst.expressions.codegen.LazilyGeneratedOrdering
import org.apache.spark.sql.catalyst.plans.physical.{HashPartitioning, RangePartitioning}
import org.apache.spark.sql.execution.{RecordBinaryComparator, SparkPlan, UnsafeExternalRowSorter}
import org.apache.spark.sql.execution.UnsafeExternalRowSorter.PrefixComputer
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.types.StructType
import org.apache.spark.util.MutablePair
import org.apache.spark.util.collection.unsafe.sort.PrefixComparators
import org.apache.spark.util.random.XORShiftRandom

import input.{ColumnScan, Input, OperatorRDD}
import spec.{Description, Expressions, KeySpec}

/** How an exchange assigns rows to partitions, in native code and in Spark's. The two always agree. */
sealed trait Placement extends Serializable {
  def partitions: Int

  /** Its name in native code, and its settings for the running task. */
  def description: (String, Description.Fields)

  /** What the native exchange reads, by port. */
  def inputs(rows: Input): Seq[Input]

  /** Gives the partition of each of the running task's rows in turn. */
  def inSpark(): InternalRow => Int

  /** The rows in the order in which they are placed. */
  def ordered(rows: Input): Input = rows

  /** Whether a row's partition depends on the order in which the rows came. */
  def isOrderSensitive: Boolean = false
}

/** Places a row by the Murmur3 hash of its keys. */
final class HashPlacement(partitioning: HashPartitioning, columns: Seq[Attribute]) extends Placement {
  override val partitions: Int = partitioning.numPartitions
  private val keys = KeySpec.of(partitioning.expressions, columns)

  /** Spark's hash, bound to a row of just the keys. */
  private val partitionId = HashPartitioning(Expressions.fields(keys.bound), partitions).partitionIdExpression

  override def description: (String, Description.Fields) =
    "Hash" -> Description("key" -> keys.description, "partitions" -> partitions)

  override def inputs(rows: Input): Seq[Input] = Seq(Input.keyed(rows, keys))

  override def inSpark(): InternalRow => Int = {
    val (keysOf, idOf) = (UnsafeProjection.create(keys.bound), UnsafeProjection.create(Seq(partitionId)))
    row => idOf(keysOf(row)).getInt(0)
  }
}

/** Places a row in a range of keys. Spark's own partitioner samples the input and chooses the bounds. */
final class RangePlacement private (keys: KeySpec, ranges: RangePartitioner[InternalRow, Null]) extends Placement {

  /** There are fewer than were asked for if the sample had few distinct keys. */
  override def partitions: Int = ranges.numPartitions

  override def description: (String, Description.Fields) = "Range" -> Description("key" -> keys.description)

  override def inputs(rows: Input): Seq[Input] =
    Seq(Input.keyed(rows, keys), Input(SqlVersions.bounds(ranges).iterator))

  override def inSpark(): InternalRow => Int = {
    val keysOf = UnsafeProjection.create(keys.bound)
    row => ranges.getPartition(keysOf(row))
  }
}

object RangePlacement {

  /** Runs the job that samples `child`, whose rows are `inputs`. */
  def sample(partitioning: RangePartitioning, child: SparkPlan, inputs: RDD[Input]): RangePlacement = {
    val (order, keys) = (partitioning.ordering, KeySpec.of(partitioning.ordering, child.output))
    // Spark's sample decodes every column of a scan, though it needs only the keys.
    val narrowed =
      ColumnScan.of(child).map(_.narrowedTo(field => order.exists(_.references.contains(child.output(field)))).inputs)
    val keyRows = OperatorRDD.reading(narrowed.getOrElse(inputs)) { (input, _) =>
      val pair = new MutablePair[InternalRow, Null]
      // The keys are copied, because the sample keeps some.
      input.evaluate(keys.bound).map(row => pair.update(row.copy(), null))
    }
    implicit val byKeys: Ordering[InternalRow] = new LazilyGeneratedOrdering(order.zip(Expressions.fields(order)).map {
      case (key, field) => SortOrder(field, key.direction, key.nullOrdering, Nil)
    })
    val samples = SQLConf.get.rangeExchangeSampleSizePerPartition
    new RangePlacement(keys, new RangePartitioner(partitioning.numPartitions, keyRows, true, samples))
  }
}

/** Deals rows out in turn. They are first sorted by content, so that a task which runs again deals them out alike. */
final class RoundRobinPlacement(override val partitions: Int, schema: StructType, report: TaskReport)
    extends Placement {
  private val sorts = SQLConf.get.sortBeforeRepartition

  /** The first row goes to the partition after this one. */
  private def start: Int = new XORShiftRandom(TaskContext.getPartitionId().toLong).nextInt(partitions)

  override def description: (String, Description.Fields) =
    "RoundRobin" -> Description("partitions" -> partitions, "position" -> start)

  override def inputs(rows: Input): Seq[Input] = Seq(rows)

  override def inSpark(): InternalRow => Int = {
    var position = start
    _ => {
      position += 1
      Math.floorMod(position, partitions)
    }
  }

  override def ordered(rows: Input): Input =
    if (sorts && partitions > 1)
      new SortOperator(rows, schema.length, None, () => sparksSorter(), Long.MaxValue, Map.empty, report)
    else rows

  override def isOrderSensitive: Boolean = !sorts && partitions > 1

  private def sparksSorter(): UnsafeExternalRowSorter = {
    val byHash = new PrefixComputer {
      private val prefix = new PrefixComputer.Prefix

      override def computePrefix(row: InternalRow): PrefixComputer.Prefix = {
        prefix.value = row.hashCode().toLong
        prefix
      }
    }
    val pageSize = SparkEnv.get.memoryManager.pageSizeBytes
    UnsafeExternalRowSorter.createWithRecordComparator(schema, () => new RecordBinaryComparator, PrefixComparators.LONG,
      byHash, pageSize, false)
  }
}
