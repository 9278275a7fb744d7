package org.apache.spark.sql.tungsten
package input

import scala.util.control.NonFatal

import dev.tungsten.spark.sql.input.RowBatch

/** The batches of an operator that may be stopped early, as by a LIMIT. A batch holds rows that Spark might never have
  * asked for, so an error in computing a row is raised only when the rows before it have been used.
  */
final class ReadAhead(source: Batches) extends Batches {
  private var failure: Option[Throwable] = None

  override def fill(batch: RowBatch): Boolean = {
    failure.foreach(error => throw error)
    try source.fill(batch)
    catch {
      case NonFatal(error) if !batch.isEmpty =>
        failure = Some(error)
        true
    }
  }
}
