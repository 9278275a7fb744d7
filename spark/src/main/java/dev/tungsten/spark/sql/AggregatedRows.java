package dev.tungsten.spark.sql;

import java.io.IOException;
import java.util.ArrayDeque;
import java.util.NoSuchElementException;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Queue;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/**
 * One partition's output of an aggregate. It has up to three parts, each started when the one before has ended: the
 * groups of Spark's generated code, those of native code, and those of {@link LargeRows}.
 */
final class AggregatedRows extends RowSource {
  private interface Part {
    Iterator<InternalRow> start() throws IOException;
  }

  private final TungstenAggregateExec node;
  private final Aggregation aggregation;
  private final Queue<Part> parts = new ArrayDeque<>();
  /** Of the groups that Spark's generated code gave before native code took over. */
  private final RowChecksum sparksChecksum = new RowChecksum();
  private Iterator<InternalRow> current;
  private NativeGroups nativeGroups;

  private AggregatedRows(TungstenAggregateExec node, Aggregation aggregation) {
    this.node = node;
    this.aggregation = aggregation;
  }

  /** The aggregate of the child's rows. */
  static AggregatedRows ofRows(TungstenAggregateExec node, Aggregation aggregation, Iterator<InternalRow> rows) {
    AggregatedRows output = new AggregatedRows(node, aggregation);
    output.parts.add(() -> output.aggregate(rows));
    return output;
  }

  /** The aggregate of what a {@link FusedAggregate} stage gives. */
  static AggregatedRows ofStage(TungstenAggregateExec node, Aggregation aggregation, Iterator<InternalRow> stage) {
    AggregatedRows output = new AggregatedRows(node, aggregation);
    output.parts.add(() -> output.new SparksGroups(stage));
    return output;
  }

  @Override
  public boolean hasNext() {
    try {
      while (current == null || !current.hasNext()) {
        if (parts.isEmpty()) {
          return false;
        }
        current = parts.remove().start();
      }
    } catch (IOException e) {
      Platform.throwException(e);
    }
    return true;
  }

  @Override
  public InternalRow next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    return current.next();
  }

  @Override
  void drainTo(RowSink sink) throws IOException {
    while (!parts.isEmpty()) {
      drain(parts.remove().start(), sink);
    }
  }

  /**
   * Once all rows are read: a checksum that is the same for equal input, however native code has split the groups.
   * There is none if Spark's code made all the groups, or if Spark does not compare attempts.
   */
  OptionalLong checksumOfInput() {
    return aggregation.checksumsInput && nativeGroups != null
        ? OptionalLong.of(31 * sparksChecksum.value() + nativeGroups.inputChecksum.value())
        : OptionalLong.empty();
  }

  private Iterator<InternalRow> aggregate(Iterator<InternalRow> rows) throws IOException {
    Optional<NativeAggregate> table = NativeAggregate.open(node, aggregation);
    if (!table.isPresent()) {
      return node.aggregateInSpark(rows);
    }
    LargeRows largeRows = new LargeRows(node.child().schema());
    NativeGroups groups = new NativeGroups(table.get(), aggregation, largeRows);
    UnsafeProjection columns = aggregation.takesRowsAsTheyAre ? null : Expressions.projection(aggregation.columns);
    groups.readFrom(() -> advance(rows, columns, groups));
    return results(groups, largeRows);
  }

  private static boolean advance(Iterator<InternalRow> rows, UnsafeProjection projection, NativeGroups groups)
      throws IOException {
    if (projection == null && groups.neverPauses()) {
      drain(rows, groups.sink);
      return false;
    }
    while (rows.hasNext()) {
      UnsafeRow row = (UnsafeRow) rows.next();
      UnsafeRow columns = projection == null ? row : projection.apply(row);
      if (NativeGroups.isLarge(columns)) {
        groups.sink.addLarge(row);
      } else if (groups.add(columns)) {
        return true;
      }
    }
    return false;
  }

  private Iterator<InternalRow> results(NativeGroups groups, LargeRows largeRows) {
    nativeGroups = groups;
    parts.add(() -> node.aggregateInSpark(largeRows.read()));
    if (aggregation.results == null) {
      return groups;
    }
    return new AbstractIterator<InternalRow>() {
      private UnsafeProjection projection;

      @Override
      public boolean hasNext() {
        return groups.hasNext();
      }

      @Override
      public InternalRow next() {
        if (projection == null) {
          projection = Expressions.projection(aggregation.results);
        }
        return projection.apply(groups.next());
      }
    };
  }

  /** The stage's rows, up to the signal that native code has taken over. From then on each signal is a pause. */
  private final class SparksGroups extends AbstractIterator<InternalRow> {
    private final Iterator<InternalRow> stage;
    private InternalRow next;
    private boolean ended;

    SparksGroups(Iterator<InternalRow> stage) {
      this.stage = stage;
    }

    @Override
    public boolean hasNext() {
      while (next == null && !ended && stage.hasNext()) {
        InternalRow row = stage.next();
        FusedInput input = Signal.senderOf(row, FusedInput.class);
        if (input == null) {
          next = row;
          if (aggregation.checksumsInput) {
            sparksChecksum.add((UnsafeRow) row);
          }
        } else if (input.isNative()) {
          ended = true;
          input.groups.readFrom(() -> stage.hasNext() && stage.next() != null);
          parts.add(() -> results(input.groups, input.largeRows));
        }
      }
      return next != null;
    }

    @Override
    public InternalRow next() {
      InternalRow row = next;
      next = null;
      return row;
    }
  }
}
