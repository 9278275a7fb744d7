package dev.tungsten.spark.sql;

import dev.tungsten.spark.report.TaskReport;
import dev.tungsten.spark.report.Work;
import java.io.IOException;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.UnsafeExternalRowSorter;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.util.TaskCompletionListener;
import scala.collection.Iterator;

/**
 * A partition's rows in order. They are sorted when the first is asked for.
 *
 * <p>At the first large row, Spark's sorter takes over the rows so far, which are in order with their ties as they came,
 * and then the rest. It takes all rows in a task that cannot have a native sorter. So no input fails here that Spark
 * would sort.
 */
final class SortedRows extends RowSource {
  /** One order, as native code and as Spark's sorter know it. */
  interface Order {
    /** The keys, or null for the order by content that comes before a round robin. */
    Keys sortKeys();

    /** A sorter that keeps ties in the order in which they came. */
    UnsafeExternalRowSorter sparksSorter() throws IOException;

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
  private final TaskContext context = TaskContext.get();
  private final Consumer<Metrics> onClose;
  private Iterator<InternalRow> input;
  private NativeSorter ours;
  private NativeSorter.Figures figures = new NativeSorter.Figures();
  private UnsafeExternalRowSorter sparks;
  /** The bytes that Spark's sorter spilled from memory. */
  private long spilledBySpark;
  private RowSource sorted;
  private boolean closed;

  SortedRows(Iterator<InternalRow> input, int fields, Order order, long spillAfterRecords, Consumer<Metrics> onClose) {
    this.input = input;
    this.fields = fields;
    this.order = order;
    this.spillAfterRecords = spillAfterRecords;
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
  UnsafeRow drainTo(RowSink sink) throws IOException {
    UnsafeRow large = sorted().drainTo(sink);
    if (large == null) {
      close();
    }
    return large;
  }

  /** Frees all memory and files, and ends the rows. */
  synchronized void close() {
    if (closed) {
      return;
    }
    closed = true;
    closeOurs();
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
    sparks = null;
    sorted = RowSource.of(Iterators.of());
  }

  private synchronized void closeOurs() {
    if (ours != null) {
      figures = ours.close();
      ours = null;
    }
  }

  private RowSource sorted() {
    if (sorted == null) {
      try {
        sorted = RowSource.of(sort());
      } catch (IOException e) {
        Platform.throwException(e);
      }
    }
    return sorted;
  }

  private Iterator<InternalRow> sort() throws IOException {
    Keys keys = order.sortKeys();
    ours = NativeSorter.open(context, keys == null ? null : keys.codes, fields, spillAfterRecords, order.report()).orElse(null);
    if (ours == null) {
      return sortInSpark(input);
    }
    RowSource rows = keys == null ? RowSource.of(input) : new KeyedRows(input, keys);
    UnsafeRow large = rows.drainTo(ours);
    if (large == null) {
      return ours;
    }
    order.report().left(Work.SORT_TASK, "a row took over " + (RowSink.MAX_ROW >> 10) + " KiB");
    return sortInSpark(rows.after(large));
  }

  /** Gives Spark's sorter what ours holds, and then {@code rest}. */
  private Iterator<InternalRow> sortInSpark(Iterator<InternalRow> rest) throws IOException {
    long spilledBefore = context.taskMetrics().memoryBytesSpilled();
    sparks = order.sparksSorter();
    while (ours != null && ours.hasNext()) {
      sparks.insertRow(ours.next());
    }
    closeOurs();
    while (rest.hasNext()) {
      sparks.insertRow((UnsafeRow) rest.next());
    }
    spilledBySpark = context.taskMetrics().memoryBytesSpilled() - spilledBefore;
    return sparks.sort();
  }
}
