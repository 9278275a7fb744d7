package dev.tungsten.spark.sql;

import java.io.IOException;
import java.util.Optional;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.ShuffledRowRDD;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.WholeStageCodegenExec;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/**
 * A partition's rows, which can go to one of our operators in whole batches. To Spark's operators it is an ordinary
 * iterator. It is used in one of the two ways, and once.
 */
abstract class RowSource extends AbstractIterator<InternalRow> {
  /** Pushes all rows into the sink, in order. */
  abstract void drainTo(RowSink sink) throws IOException;

  /** The values of bound expressions for each row, in place of the rows. */
  Iterator<UnsafeRow> evaluate(Expression[] bound) {
    return Expressions.evaluate(bound, this);
  }

  /** Like {@code plan.execute()}, but the iterators are sources wherever that saves handling each row. */
  static RDD<InternalRow> execute(SparkPlan plan) {
    Optional<ColumnScan> scan = ColumnScan.of(plan);
    if (scan.isPresent()) {
      return scan.get().execute();
    } else if (plan.getClass() == WholeStageCodegenExec.class) {
      return StageRows.execute((WholeStageCodegenExec) plan);
    }
    RDD<InternalRow> rows = plan.execute();
    return rows instanceof ShuffledRowRDD ? ShuffledRows.over(rows, Expressions.output(plan).size()) : rows;
  }

  /** Pushes all rows of any iterator into the sink, by the quickest way that it has. */
  static void drain(Iterator<InternalRow> rows, RowSink sink) throws IOException {
    if (rows instanceof RowSource) {
      ((RowSource) rows).drainTo(sink);
      return;
    }
    RowBatcher batcher = new RowBatcher(sink);
    while (rows.hasNext()) {
      batcher.add((UnsafeRow) rows.next());
    }
    batcher.flush();
  }
}
