package org.apache.spark.sql.tungsten
package run

import java.util.{ArrayDeque, ArrayList, LinkedHashMap}
import java.util.Map.Entry

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate._
import org.apache.spark.sql.catalyst.expressions.codegen.GenerateOrdering
import org.apache.spark.sql.execution.aggregate.AggregationIterator
import org.apache.spark.sql.execution.metric.SQLMetric

import input.{Input, ResumableInput}
import spec.{Expressions, Folding}

/** Has Spark's own functions fold each group of rows, which a sort by the keys has brought together.
  *
  * As in Spark's object hash aggregate, the first `few` groups are folded in a map, and nothing is sorted unless there
  * are more. Fewer groups come in the order of their first rows, and more in the order of their keys.
  *
  * @param restarts whether the later rows of those first groups start new buffers, into which the first ones are merged
  *   at the end. Spark does so, and a sketch's digits depend on it. Otherwise each group gets its rows in order
  */
final class FoldedGroups(
    folding: Folding,
    partition: Int,
    few: Int,
    restarts: Boolean,
    child: Input,
    sort: Input => Operator,
    outputRows: SQLMetric)
    extends AggregationIterator(
      partition,
      folding.keys,
      folding.input,
      folding.calls,
      folding.values,
      folding.firstBuffer,
      folding.outputs,
      MutableProjection.create(_, _)) {
  private val keyOrder = GenerateOrdering.generate(Expressions.fields(groupingAttributes).map(SortOrder(_, Ascending)))
  private val buffer = newBuffer()

  /** The groups of the map that have not been given, in their final order. */
  private val mapped = new ArrayDeque[Entry[UnsafeRow, InternalRow]]
  private var sorted: Iterator[InternalRow] = _
  private var sorter: Option[Operator] = None

  /** The first row of the next group that was sorted. It is null at the end. */
  private var nextRow: InternalRow = _

  private def newBuffer(): InternalRow = {
    val made = new SpecificInternalRow(aggregateFunctions.toVector.flatMap(_.aggBufferAttributes).map(_.dataType))
    initializeBuffer(made)
    made
  }

  private def start(): Unit = {
    val map = new LinkedHashMap[UnsafeRow, InternalRow]
    lazy val rest = new ResumableInput(child.batches(), folding.input.size)
    lazy val rows = rest.rows()
    while (map.size < few && rows.hasNext) {
      val row = rows.next()
      val key = groupingProjection(row)
      var known = map.get(key)
      if (known == null) {
        known = newBuffer()
        map.put(key.copy(), known)
      }
      processRow(known, row)
    }
    def isOfNewGroup(row: InternalRow) = Option(map.get(groupingProjection(row))).map(processRow(_, row)).isEmpty
    sorter = if (few == 0) Some(sort(child))
    else if (rows.hasNext) Some(sort(if (restarts) rest else Input(rows.filter(isOfNewGroup))))
    else None
    sorted = sorter.fold(Iterator[InternalRow]())(_.rows())
    advance()
    val groups = new ArrayList(map.entrySet)
    if (wasSorted) groups.sort((a, b) => keyOrder.compare(a.getKey, b.getKey))
    mapped.addAll(groups)
  }

  private def wasSorted: Boolean = sorter.isDefined

  /** Frees the sort before its rows are all read. */
  def close(): Unit = sorter.foreach(_.close())

  private def advance(): Unit = nextRow = if (sorted.hasNext) sorted.next() else null

  override def hasNext: Boolean = {
    if (sorted == null) start()
    nextRow != null || !mapped.isEmpty
  }

  override def next(): UnsafeRow = {
    if (!hasNext) Iterator.empty.next()
    val order = if (mapped.isEmpty) 1
    else if (nextRow == null) -1
    else keyOrder.compare(mapped.peek.getKey, groupingProjection(nextRow))
    val first = if (order <= 0) mapped.pop() else null
    initializeBuffer(buffer)
    val key = if (order < 0) first.getKey else foldSorted()
    val restarted = first != null && restarts && wasSorted
    if (restarted) merge(buffer, serialized(first.getValue))
    outputRows.add(1L)
    generateOutput(key, if (first == null || restarted) buffer else first.getValue)
  }

  /** Folds the next sorted group into `buffer`, and returns its key. */
  private def foldSorted(): UnsafeRow = {
    val key = groupingProjection(nextRow).copy()
    while (nextRow != null && groupingProjection(nextRow).equals(key)) {
      processRow(buffer, nextRow)
      advance()
    }
    key
  }

  private lazy val merge = {
    val merging = folding.calls.map { call =>
      val finishes = call.mode == Final || call.mode == Complete
      AggregateExpression(call.aggregateFunction, if (finishes) Final else PartialMerge, call.isDistinct, None,
        call.resultId)
    }
    val functions = initializeAggregateFunctions(merging, 0).toVector
    generateProcessRow(merging, functions, functions.flatMap(_.inputAggBufferAttributes))
  }

  private lazy val toUnsafe = UnsafeProjection.create(aggregateFunctions.flatMap(_.aggBufferAttributes).map(_.dataType))

  /** A buffer as it would be read from a shuffle. */
  private def serialized(objects: InternalRow): InternalRow = {
    aggregateFunctions.foreach {
      case typed: TypedImperativeAggregate[_] => typed.serializeAggregateBufferInPlace(objects)
      case _                                  =>
    }
    toUnsafe(objects)
  }
}
