package org.apache.spark.sql

/** Tungsten's SQL operators. The package is inside `org.apache.spark.sql`, because a plan node needs members that are
  * private to that package.
  *
  * Each folder uses only those before it: `spec` says what an operator is to do, `input` reads rows for it, `run` runs
  * it in a task, and `plan` puts it in Spark's plans.
  */
package object tungsten {

  /** The reason for which something stays with Spark, if `applies`. */
  def because(applies: Boolean, reason: => String): Option[String] = if (applies) Some(reason) else None
}
