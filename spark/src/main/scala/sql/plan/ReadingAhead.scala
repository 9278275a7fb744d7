package org.apache.spark.sql.tungsten
package plan

import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.execution.{SortExec, SparkPlan}
import org.apache.spark.sql.execution.exchange.Exchange

import spec.Effects

/** An operator that passes rows on reads a batch where Spark reads one row. Under a LIMIT, that evaluates expressions
  * for more rows.
  */
object ReadingAhead {

  /** Whether reading ahead in this input would evaluate a UDF or a nondeterministic expression more often. */
  def shows(input: SparkPlan): Boolean = evaluates(input, Effects.countsCalls)

  /** Whether reading more of an input evaluates an expression that satisfies `isSuch` more often. A sort, a top-N or an
    * exchange reads all its input anyway.
    */
  def evaluates(input: SparkPlan, isSuch: Expression => Boolean): Boolean = input match {
    case _: SortExec | _: TungstenTopNExec | _: Exchange => false
    case _ => input.expressions.exists(isSuch) || input.children.exists(evaluates(_, isSuch))
  }
}
