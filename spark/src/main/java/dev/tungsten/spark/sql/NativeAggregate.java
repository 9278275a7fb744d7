package dev.tungsten.spark.sql;

import dev.tungsten.spark.memory.NativeExecutor;
import dev.tungsten.spark.memory.NativeTask;
import dev.tungsten.spark.read.RowCursor;
import dev.tungsten.spark.report.Work;
import java.io.IOException;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.apache.spark.TaskContext;

/**
 * One partition's native hash table: it takes batches, and is then read. It reports to the node's metrics when it is
 * closed, which is after its last group or at the latest with its task.
 */
final class NativeAggregate extends BatchRows implements RowSink {
  private final TungstenAggregateExec node;
  private final Aggregation aggregation;
  private final NativeTask task;
  /** Where groups go when the table is full or does not pay. If it is null, the table keeps them whole and spills. */
  private final NativeExchange early;
  private final long handle;
  private final long openedAt = System.nanoTime();
  /** Whether the groups that are read are the node's output, rather than input for Spark's aggregate. */
  private boolean isOutput;
  private long groups;
  private volatile boolean closed;

  private NativeAggregate(TungstenAggregateExec node, Aggregation aggregation, NativeExchange early) throws IOException {
    super(aggregation.groupOfOne.length);
    this.node = node;
    this.aggregation = aggregation;
    this.early = early;
    task = NativeTask.of(TaskContext.get());
    long spillAfter = NativeExecutor.get().settings.spillAfterRecords;
    String[] folders = task.spillFolders();
    handle = task.call(() -> open(task.handle(), aggregation.codes, early != null, spillAfter, folders));
    task.onClose(this::close);
  }

  /** There is none if the task lacks the library or the minimum memory. */
  static Optional<NativeAggregate> open(TungstenAggregateExec node, Aggregation aggregation, NativeExchange early)
      throws IOException {
    return Nodes.tryNatively(Work.AGGREGATE_TASK, aggregation.report, () -> new NativeAggregate(node, aggregation, early));
  }

  @Override
  public void addBatch(byte[] rows, int offset, int length) throws IOException {
    for (int end = offset + length, next = offset; next < end; ) {
      int start = next;
      next += (int) task.call(() -> write(handle, rows, start, end - start));
      if (early != null) {
        writeRestTo(early);
      }
    }
  }

  /** Ends the input. The groups are the node's output, unless Spark's aggregate is to go on with them. */
  void finish(boolean isOutput) throws IOException {
    this.isOutput = isOutput;
    task.call(() -> finish(handle));
    node.longMetric("aggTime").add(TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - openedAt));
  }

  @Override
  int fill(byte[] batch) throws IOException {
    int length = closed ? 0 : (int) task.call(() -> read(handle, batch));
    for (int at = 0; isOutput && at < length; at += PREFIX + RowCursor.lengthAt(batch, at)) {
      groups++;
    }
    if (length == 0) {
      close();
    }
    return length;
  }

  @Override
  void writeRestTo(NativeExchange exchange) throws IOException {
    long written = closed ? 0 : task.call(() -> writeTo(handle, exchange.handle));
    exchange.countNative(written);
    groups += written;
  }

  /** Frees the memory and the spills. */
  private synchronized void close() {
    if (closed) {
      return;
    }
    closed = true;
    long[] figures = new long[3];
    close(handle, figures);
    long rows = figures[0];
    long peakMemory = figures[1];
    long spilledBytes = figures[2];
    node.longMetric(Nodes.NATIVE_ROWS).add(rows);
    node.longMetric("numOutputRows").add(groups);
    node.longMetric("peakMemory").add(peakMemory);
    node.longMetric("spillSize").add(spilledBytes);
    node.longMetric("numTasksFallBacked").add(spilledBytes > 0 ? 1 : 0);
    task.context().taskMetrics().incPeakExecutionMemory(peakMemory);
    task.context().taskMetrics().incMemoryBytesSpilled(spilledBytes);
    task.context().taskMetrics().incDiskBytesSpilled(spilledBytes);
    aggregation.report.spilled(spilledBytes);
  }

  /** Native code calls this when a checked sum overflows. It never returns. */
  private void overflowed(int function, long total, long addend) {
    aggregation.addInSpark(function, total, addend);
    throw new ArithmeticException("the sum of " + total + " and " + addend + " overflows");
  }

  /** Waits for the aggregate's minimum memory. One that {@code splits} gives its groups rather than spill. */
  private static native long open(long task, int[] codes, boolean splits, long spillAfterRecords, String[] spillFolders)
      throws IOException;

  /** Returns the bytes that it took. One that splits stops early when it has groups to give. */
  private native int write(long aggregate, byte[] rows, int offset, int length) throws IOException;

  private native int finish(long aggregate) throws IOException;

  private native int read(long aggregate, byte[] batch) throws IOException;

  private native long writeTo(long aggregate, long exchange) throws IOException;

  private static native void close(long aggregate, long[] figures);
}
