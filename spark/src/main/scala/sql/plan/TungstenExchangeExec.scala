package org.apache.spark.sql.tungsten
package plan

import dev.tungsten.spark.config.{Names, Settings}
import dev.tungsten.spark.versions.{ExchangeBase, Probe, SqlVersions}
import org.apache.spark.{PartitionIdPassthrough, ShuffleDependency, SparkEnv}
import org.apache.spark.rdd.{RDD, RDDOperationScope}
import org.apache.spark.shuffle.sort.SortShuffleManager.MAX_SHUFFLE_OUTPUT_PARTITIONS_FOR_SERIALIZED_MODE
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.plans.physical._
import org.apache.spark.sql.execution.{SQLExecution, SparkPlan, UnsafeRowSerializer}
import org.apache.spark.sql.execution.exchange.{ShuffleExchangeExec, ShuffleOrigin}
import org.apache.spark.sql.execution.metric.{SQLMetric, SQLMetrics}

import input.{ChecksummedInput, Input, OperatorRDD}
import run._
import spec.{KeySpec, NothingToTake}

object ExchangeRule extends OperatorRule {
  override def replace: PartialFunction[SparkPlan, Either[String, SparkPlan]] = {
    case node: ShuffleExchangeExec if isExactly(node, classOf[ShuffleExchangeExec]) =>
      obstacle(node).toLeft(TungstenExchangeExec.like(node, node.child))
  }

  private def obstacle(node: ShuffleExchangeExec): Option[String] = node.outputPartitioning match {
    case SinglePartition => Some(NothingToTake.OnePartition)
    case _ if SparkEnv.get.shuffleManager.getClass.getName != Names.MANAGER =>
      Some("the shuffle manager is not Tungsten's")
    case _ if TungstenExchangeExec.isPipelined(node).contains(true) => Some("it is pipelined")
    case any if any.numPartitions > MAX_SHUFFLE_OUTPUT_PARTITIONS_FOR_SERIALIZED_MODE =>
      Some(s"it has ${any.numPartitions} partitions")
    case hash: HashPartitioning if isExactly(hash, classOf[HashPartitioning])     => KeySpec.obstacle(hash.expressions)
    case range: RangePartitioning if isExactly(range, classOf[RangePartitioning]) => KeySpec.obstacle(range.ordering)
    case inTurn if isExactly(inTurn, classOf[RoundRobinPartitioning])             => None
    case other => Some(s"its partitioning is ${other.getClass.getSimpleName.replace("$", "")}")
  }
}

/** The plan node `TungstenExchange`. It changes only how the map side gets its rows to the writer. Reading, statistics
  * and all that adaptive execution does with an exchange stay Spark's.
  */
sealed trait TungstenExchangeExec extends ExchangeBase with OperatorExec {
  override lazy val metrics: Map[String, SQLMetric] = inheritedMetrics() + nativeRows("partitioned")

  override def nodeName: String = "TungstenExchange"

  override protected def sparksNode: SparkPlan = super.withNewChildInternal(child)

  override protected def withNewChildInternal(newChild: SparkPlan): ShuffleExchangeExec =
    TungstenExchangeExec.like(this, newChild)

  /** Groups are split only for our writer. Spark's would checksum the aggregate's output, which varies with memory. */
  @transient private lazy val splitting: Option[Splitting] = {
    val application = sparkContext.conf
    val hasOurWriter =
      Settings.isEnabled(application) && !new Settings(application).obstacle().isPresent && !Probe.obstacle().isPresent
    if (hasOurWriter) Splitting.of(child) else None
  }

  /** Each partition's input, and the function that turns it into the child's rows. That function is the partial
    * aggregate if it may split its groups, and otherwise the identity.
    */
  @transient private lazy val source: (RDD[Input], Input => Input) =
    splitting.fold((OperatorExec.inputsFrom(child), identity[Input] _))(_.aggregate.executeInParts())

  @transient override lazy val inputRDD: RDD[InternalRow] = OperatorExec.rowsOf(OperatorExec.over(source._1)(source._2))

  /** The scope names the RDDs after this node in the UI. */
  @transient override lazy val shuffleDependency: ShuffleDependency[Int, InternalRow, InternalRow] =
    RDDOperationScope.withScope(sparkContext, nodeName, allowNesting = false, ignoreParent = true)(prepareShuffle())

  private def prepareShuffle(): ShuffleDependency[Int, InternalRow, InternalRow] = {
    val ((inputs, toRows), report, written) = (source, taskReport, longMetric(Operator.NativeRows))
    val checksumsInput = splitting.exists(_.checksumsInput)
    val placement = outputPartitioning match {
      case hash: HashPartitioning   => new HashPlacement(hash, child.output)
      case range: RangePartitioning => RangePlacement.sample(range, child, OperatorExec.over(inputs)(toRows))
      case inTurn                   => new RoundRobinPlacement(inTurn.numPartitions, child.schema, report)
    }
    val pairs = OperatorRDD.reading(inputs, placement.isOrderSensitive) { (input, _) =>
      val checksummed = if (checksumsInput) Some(new ChecksummedInput(input)) else None
      new ExchangeRows(toRows(checksummed.getOrElse(input)), placement, checksummed, written, report)
    }
    metrics("numPartitions").set(placement.partitions.toLong)
    val execution = sparkContext.getLocalProperty(SQLExecution.EXECUTION_ID_KEY)
    SQLMetrics.postDriverMetricUpdates(sparkContext, execution, Seq(metrics("numPartitions")))
    val (partitioner, serializer) = (new PartitionIdPassthrough(placement.partitions),
      new UnsafeRowSerializer(child.output.size, metrics("dataSize")))
    SqlVersions.dependency(pairs, partitioner, serializer, ShuffleExchangeExec.createShuffleWriteProcessor(metrics))
      .asInstanceOf[ShuffleDependency[Int, InternalRow, InternalRow]]
  }
}

object TungstenExchangeExec {

  /** Spark copies a node through a constructor of all its arguments, and 4.3 gives an exchange a fifth. */
  final class OfFour(
      outputPartitioning: Partitioning,
      child: SparkPlan,
      shuffleOrigin: ShuffleOrigin,
      advisoryPartitionSize: Option[Long])
      extends ExchangeBase(outputPartitioning, child, shuffleOrigin, advisoryPartitionSize.asInstanceOf[Option[AnyRef]])
      with TungstenExchangeExec

  final class OfFive(
      outputPartitioning: Partitioning,
      child: SparkPlan,
      shuffleOrigin: ShuffleOrigin,
      advisoryPartitionSize: Option[Long],
      pipelined: Boolean)
      extends ExchangeBase(outputPartitioning, child, shuffleOrigin, advisoryPartitionSize.asInstanceOf[Option[AnyRef]],
        pipelined) with TungstenExchangeExec

  /** The exchange's `pipelined` argument, or `None` before Spark 4.3. */
  def isPipelined(node: ShuffleExchangeExec): Option[Boolean] =
    node.productIterator.drop(4).collectFirst { case flag: Boolean => flag }

  def like(node: ShuffleExchangeExec, child: SparkPlan): TungstenExchangeExec = isPipelined(node) match {
    case None       => new OfFour(node.outputPartitioning, child, node.shuffleOrigin, node.advisoryPartitionSize)
    case Some(flag) => new OfFive(node.outputPartitioning, child, node.shuffleOrigin, node.advisoryPartitionSize, flag)
  }
}
