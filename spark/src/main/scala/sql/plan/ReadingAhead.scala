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

  /** Whether that would show in this input, even if its errors were put off. */
  def shows(input: SparkPlan): Boolean = evaluates(input, Effects.countsCalls)

  /** Whether reading more of an input evaluates such an expression more often. */
  def evaluates(input: SparkPlan, isSuch: Expression => Boolean): Boolean = input match {
    case _: SortExec | _: TungstenTopNExec | _: Exchange => false
    case _ => input.expressions.exists(isSuch) || input.children.exists(evaluates(_, isSuch))
  }
}
