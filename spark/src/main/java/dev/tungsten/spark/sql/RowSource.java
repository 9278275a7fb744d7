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
 * iterator. The two ways of reading may be mixed, and each goes on where the other stopped.
 */
abstract class RowSource extends AbstractIterator<InternalRow> {
  private RowBatcher batcher;

  /**
   * Pushes the unread rows into the sink, in order, up to the first large one. Returns that row, which then counts as
   * read, or null at the end. Subclasses have quicker ways than this one, which takes the rows one by one.
   */
  UnsafeRow drainTo(RowSink sink) throws IOException {
    RowBatcher batches = batcherFor(sink);
    while (hasNext()) {
      UnsafeRow row = (UnsafeRow) next();
      if (!batches.add(row)) {
        return row;
      }
    }
    batches.flush();
    return null;
  }

  /** The values of bound expressions for each row, in place of the rows. */
  Iterator<InternalRow> evaluate(Expression[] bound) {
    return Expressions.evaluate(bound, this);
  }

  /** The unread rows, with one that {@link #drainTo} has just returned put back before them. */
  final Iterator<InternalRow> after(UnsafeRow large) {
    return Iterators.concat(Iterators.of(large), this);
  }

  /** A source is drained again after each large row, so it keeps its batcher. */
  final RowBatcher batcherFor(RowSink sink) {
    if (batcher == null || batcher.sink != sink) {
      batcher = new RowBatcher(sink);
    }
    return batcher;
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

  /** Any iterator as a source. */
  static RowSource of(Iterator<InternalRow> rows) {
    if (rows instanceof RowSource) {
      return (RowSource) rows;
    }
    return new RowSource() {
      @Override
      public boolean hasNext() {
        return rows.hasNext();
      }

      @Override
      public InternalRow next() {
        return rows.next();
      }
    };
  }
}
