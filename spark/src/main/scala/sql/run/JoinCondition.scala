package org.apache.spark.sql.tungsten
package run

import dev.tungsten.spark.sql.input.RowBatch
import dev.tungsten.spark.versions.SqlVersions
import org.apache.spark.sql.catalyst.expressions.{JoinedRow, Literal, Predicate, UnsafeRow}

import spec.JoinSpec

/** Has Spark evaluate a join's further condition for the candidates that native code has found.
  *
  * A batch has probe rows, each followed by the rows of the other side that have its key. After the rows comes a byte
  * for each, which says what the row is, and which is replaced by whether it has passed.
  */
final class JoinCondition(join: JoinSpec, probesWithLeft: Boolean, partition: Int) {
  import JoinCondition._

  private[this] val predicate = Predicate.create(join.condition.getOrElse(Literal.TrueLiteral))
  predicate.initialize(partition)

  private[this] val left = new UnsafeRow(join.left.columns.size)
  private[this] val right = new UnsafeRow(join.right.columns.size)
  private[this] val pair = new JoinedRow(left, right)
  private[this] val probe = if (probesWithLeft) left else right
  private[this] val candidate = if (probesWithLeft) right else left
  private[this] val stopsAtFirstMatch = join.stopsAtFirstMatch
  private[this] val isSingle = join.isSingle
  private[this] val rows = new RowBatch
  private[this] var hasMatch = false

  /** What a test has thrown. Native code gives the rows before that test, and then fails. */
  var failure: Option[Throwable] = None

  /** Tests the `count` rows in the first `size` bytes of `batch`, and returns how many it got through. */
  def test(batch: Array[Byte], size: Int, count: Int): Int = {
    var done = 0
    try {
      rows.borrow(batch, 0, size)
      while (done < count) {
        val role = batch(size + done)
        rows.takeInto(if (role == Candidate) candidate else probe)
        hasMatch &&= role != Probe
        val passes = role == Candidate && !(stopsAtFirstMatch && hasMatch) && predicate.eval(pair)
        if (passes && hasMatch && isSingle) throw SqlVersions.subqueryHasSeveralRows()
        hasMatch ||= passes
        batch(size + done) = if (passes) 1 else 0
        done += 1
      }
    } catch { case thrown: Throwable => failure = Some(thrown) }
    done
  }
}

object JoinCondition {

  /** Two of the values of native code's `Role`. */
  private final val Probe = 0
  private final val Candidate = 2
}
