package dev.tungsten.spark.sql;

import dev.tungsten.spark.memory.NativeExecutor;
import dev.tungsten.spark.memory.NativeTask;
import dev.tungsten.spark.report.TaskReport;
import dev.tungsten.spark.report.Work;
import java.io.IOException;
import java.util.Optional;
import org.apache.spark.TaskContext;

/** One native sort: it takes batches, and is then read. */
final class NativeSorter extends BatchRows implements RowSink {
  /** What a closed sort reports. */
  static final class Figures {
    long rows;
    long sortNanos;
    long peakMemory;
    long spilledBytes;
  }

  /**
   * Each open sort holds about a fourteenth of the task's share that it cannot spill, so the sorts under a join of many
   * tables would leave no room for rows. Further ones use Spark's sorter.
   */
  private static final int MAX_OPEN = 6;

  private final NativeTask task;
  private final long handle;
  private volatile boolean closed;

  private NativeSorter(NativeTask task, int[] key, int fields, long spillAfterRecords) throws IOException {
    super(fields);
    this.task = task;
    long spillAfter = Math.min(spillAfterRecords, NativeExecutor.get().settings.spillAfterRecords);
    handle = task.call(() -> open(task.handle(), key, spillAfter, task.spillFolders()));
    task.sorts.incrementAndGet();
  }

  /** A sorter by {@link Keys#codes}, or by content if {@code key} is null. There is none if the task cannot have one. */
  static Optional<NativeSorter> open(TaskContext context, int[] key, int fields, long spillAfterRecords, TaskReport report)
      throws IOException {
    if (!NativeExecutor.obstacle().isPresent() && NativeTask.of(context).sorts.get() >= MAX_OPEN) {
      report.left(Work.SORT_TASK, "the task had " + MAX_OPEN + " native sorts open");
      return Optional.empty();
    }
    return Nodes.tryNatively(Work.SORT_TASK, report, () -> new NativeSorter(NativeTask.of(context), key, fields, spillAfterRecords));
  }

  @Override
  public void addBatch(byte[] rows, int offset, int length) throws IOException {
    task.call(() -> write(handle, rows, offset, length));
  }

  @Override
  int fill(byte[] batch) throws IOException {
    return closed ? 0 : (int) task.call(() -> read(handle, batch));
  }

  @Override
  void writeRestTo(NativeExchange exchange) throws IOException {
    exchange.countNative(task.call(() -> writeTo(handle, exchange.handle)));
  }

  /** Frees the memory and the spills. Call it once. The figures are zeros unless the sort was read. */
  Figures close() {
    closed = true;
    task.sorts.decrementAndGet();
    long[] values = new long[4];
    close(handle, values);
    Figures figures = new Figures();
    figures.rows = values[0];
    figures.sortNanos = values[1];
    figures.peakMemory = values[2];
    figures.spilledBytes = values[3];
    return figures;
  }

  /** Waits for the sorter's minimum memory. */
  private static native long open(long task, int[] key, long spillAfterRecords, String[] spillFolders)
      throws IOException;

  private static native int write(long sorter, byte[] rows, int offset, int length) throws IOException;

  /** The first call ends the input. */
  private static native int read(long sorter, byte[] batch) throws IOException;

  /** Ends the input too. Returns the number of rows. */
  private static native long writeTo(long sorter, long exchange) throws IOException;

  private static native void close(long sorter, long[] figures);
}
