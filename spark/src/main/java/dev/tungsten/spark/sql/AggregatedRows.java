package dev.tungsten.spark.sql;

import dev.tungsten.spark.report.Work;
import java.io.IOException;
import java.util.function.LongSupplier;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;
import scala.collection.Iterator;

/**
 * One partition's groups, as rows of keys and buffers. The input is aggregated when the first is asked for.
 *
 * <p>At the first row with large keys, Spark's aggregate takes over the groups so far and the rest of the input. It takes
 * all rows in a task that cannot have a native table. Either way each group gets its values one by one, and the groups
 * come in the order of their first rows.
 */
final class AggregatedRows extends RowSource {
  private final TungstenAggregateExec node;
  private final Aggregation aggregation;
  private RowSource input;
  private RowSource groups;
  private boolean maySplit;

  /** The rows of {@code input} hold the aggregation's columns. */
  AggregatedRows(TungstenAggregateExec node, Aggregation aggregation, Iterator<InternalRow> input) {
    this.node = node;
    this.aggregation = aggregation;
    this.input = RowSource.of(input);
  }

  /** Lets a group come out in parts if the rows are drained into an exchange. {@link Splitting} says when that is right. */
  void allowSplitting() {
    maySplit = true;
  }

  /** Call it before any row is read. What it returns has the checksum of the input once all are. */
  LongSupplier checksumInput() {
    ChecksummedRows checksummed = new ChecksummedRows(input);
    input = checksummed;
    return checksummed::checksum;
  }

  @Override
  public boolean hasNext() {
    return groups(null).hasNext();
  }

  @Override
  public InternalRow next() {
    return groups(null).next();
  }

  @Override
  UnsafeRow drainTo(RowSink sink) throws IOException {
    return groups(maySplit && sink instanceof NativeExchange ? (NativeExchange) sink : null).drainTo(sink);
  }

  /** Unless {@code exchange} is null, parts of groups go there while the input is read, and the rest are returned. */
  private RowSource groups(NativeExchange exchange) {
    if (groups == null) {
      try {
        groups = RowSource.of(aggregate(exchange));
      } catch (IOException e) {
        Platform.throwException(e);
      }
    }
    return groups;
  }

  private Iterator<InternalRow> aggregate(NativeExchange exchange) throws IOException {
    NativeAggregate table = NativeAggregate.open(node, aggregation, exchange).orElse(null);
    if (table == null) {
      return node.mergeInSpark(Expressions.evaluate(aggregation.groupOfOne, input));
    }
    UnsafeRow large = input.drainTo(table);
    table.finish(large == null);
    if (large == null) {
      return table;
    }
    aggregation.report.left(Work.AGGREGATE_TASK, "a row's keys took over " + (RowSink.MAX_ROW >> 10) + " KiB");
    return node.mergeInSpark(Iterators.concat(table, Expressions.evaluate(aggregation.groupOfOne, input.after(large))));
  }
}
