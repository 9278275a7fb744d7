package dev.tungsten.spark.sql;

import dev.tungsten.spark.report.TaskReport;
import dev.tungsten.spark.versions.Scala;
import java.io.IOException;
import java.util.Collections;
import java.util.Comparator;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.spark.TaskContext;
import org.apache.spark.executor.TaskMetrics;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.UnsafeExternalRowSorter;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.util.TaskCompletionListener;
import scala.collection.Iterator;

/**
 * A partition's rows in order. They are sorted when the first is asked for.
 *
 * <p>Spark's own sorter takes the large rows, and the two results are merged. It takes all rows in a task that cannot
 * have a native sorter. So no input fails here that Spark would sort.
 */
final class SortedRows extends RowSource {
  /** One order, as native code and as Spark's sorter know it. */
  interface Order {
    /** The keys, or null for the order by content that comes before a round robin. */
    Keys keys();

    UnsafeExternalRowSorter sparksSorter() throws IOException;

    Comparator<InternalRow> comparator();

    TaskReport report();
  }

  /** What a sort reports once it is over, with the meanings of Spark's metrics. */
  static final class Metrics {
    long nativeRows;
    long sortMillis;
    long peakMemory;
    long spillSize;
  }

  private final int fields;
  private final Order order;
  private final long spillAfterRecords;
  private final TaskContext context;
  private final Consumer<Metrics> onClose;
  private Iterator<InternalRow> input;
  private NativeSorter ours;
  private UnsafeExternalRowSorter sparks;
  /** The bytes that Spark's sorter spilled from memory. */
  private long spilledBySpark;
  private Iterator<InternalRow> sorted;
  private boolean closed;

  SortedRows(
      Iterator<InternalRow> input,
      int fields,
      Order order,
      long spillAfterRecords,
      TaskContext context,
      Consumer<Metrics> onClose) {
    this.input = input;
    this.fields = fields;
    this.order = order;
    this.spillAfterRecords = spillAfterRecords;
    this.context = context;
    this.onClose = onClose;
    // A LIMIT leaves rows unread.
    context.addTaskCompletionListener((TaskCompletionListener) done -> close());
  }

  @Override
  public boolean hasNext() {
    if (sorted().hasNext()) {
      return true;
    }
    close();
    return false;
  }

  @Override
  public InternalRow next() {
    return sorted().next();
  }

  @Override
  void drainTo(RowSink sink) throws IOException {
    drain(sorted(), sink);
    close();
  }

  /** Frees all memory and files, and ends the rows. */
  synchronized void close() {
    if (closed) {
      return;
    }
    closed = true;
    NativeSorter.Figures figures = ours == null ? new NativeSorter.Figures() : ours.close();
    Metrics metrics = new Metrics();
    metrics.nativeRows = figures.rows;
    metrics.sortMillis = TimeUnit.NANOSECONDS.toMillis(figures.sortNanos + (sparks == null ? 0 : sparks.getSortTimeNanos()));
    metrics.peakMemory = figures.peakMemory + (sparks == null ? 0 : sparks.getPeakMemoryUsage());
    // A run lies on disk as it lay in memory, so one figure serves for both.
    metrics.spillSize = figures.spilledBytes + spilledBySpark;
    context.taskMetrics().incMemoryBytesSpilled(figures.spilledBytes);
    context.taskMetrics().incDiskBytesSpilled(figures.spilledBytes);
    order.report().spilled(figures.spilledBytes);
    if (sparks != null) {
      sparks.cleanupResources();
    }
    if (sorted != null) {
      onClose.accept(metrics);
    }
    // The task keeps this object until it completes, and a coalesced task may sort thousands of partitions.
    input = null;
    ours = null;
    sparks = null;
    sorted = Scala.<InternalRow>seq(Collections.emptyList()).iterator();
  }

  private Iterator<InternalRow> sorted() {
    if (sorted == null) {
      try {
        sorted = sort();
      } catch (IOException e) {
        Platform.throwException(e);
      }
    }
    return sorted;
  }

  private Iterator<InternalRow> sort() throws IOException {
    Keys keys = order.keys();
    int[] codes = keys == null ? null : keys.codes;
    ours = NativeSorter.open(context, codes, fields, spillAfterRecords, order.report()).orElse(null);
    TaskMetrics metrics = context.taskMetrics();
    long spilledBefore = metrics.memoryBytesSpilled();
    Input sink = new Input();
    if (ours == null) {
      sparks = order.sparksSorter();
      while (input.hasNext()) {
        sink.addLarge((UnsafeRow) input.next());
      }
    } else if (keys == null) {
      drain(input, sink);
    } else {
      keys.drain(input, sink);
    }
    if (sparks == null) {
      return ours;
    }
    spilledBySpark = metrics.memoryBytesSpilled() - spilledBefore;
    return ours == null ? sparks.sort() : new MergedRows(ours, sparks.sort(), order.comparator());
  }

  private final class Input implements RowSink {
    @Override
    public void addBatch(byte[] rows, int offset, int length) throws IOException {
      ours.add(rows, offset, length);
    }

    @Override
    public void addLarge(UnsafeRow row) throws IOException {
      if (sparks == null) {
        sparks = order.sparksSorter();
      }
      sparks.insertRow(row);
    }
  }
}
