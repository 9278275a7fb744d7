package dev.tungsten.spark.sql;

import dev.tungsten.spark.jni.Native;
import dev.tungsten.spark.memory.NativeExecutor;
import dev.tungsten.spark.memory.NativeTask;
import dev.tungsten.spark.read.RowCursor;
import dev.tungsten.spark.report.Work;
import java.io.IOException;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.apache.spark.TaskContext;

/** One partition's native hash table. It reports to the node's metrics when it is closed, at the latest with its task. */
final class NativeAggregate {
  private final TungstenAggregateExec node;
  private final Aggregation aggregation;
  private final NativeTask task;
  private final long handle;
  private final long openedAt = System.nanoTime();
  private long groups;
  private boolean closed;

  private NativeAggregate(TungstenAggregateExec node, Aggregation aggregation, NativeTask task) throws IOException {
    this.node = node;
    this.aggregation = aggregation;
    this.task = task;
    long spillAfter = NativeExecutor.get().settings.spillAfterRecords;
    String[] folders = task.spillFolders();
    handle = task.call(() -> open(task.handle(), aggregation.codes, aggregation.isPartial, spillAfter, folders));
    task.onClose(this::close);
  }

  /** There is none if the aggregate is left to Spark, or the task lacks the library or the minimum memory. */
  static Optional<NativeAggregate> open(TungstenAggregateExec node, Aggregation aggregation) throws IOException {
    if (aggregation.isLeftToSpark) {
      return Optional.empty();
    }
    return Nodes.tryNatively(
        Work.AGGREGATE_TASK, aggregation.report, () -> new NativeAggregate(node, aggregation, NativeTask.of(TaskContext.get())));
  }

  /** Takes rows of a batch, and returns their bytes. A partial aggregate stops early when it has rows to give. */
  int add(byte[] rows, int offset, int length) throws IOException {
    return (int) task.call(() -> write(handle, rows, offset, length));
  }

  /** Puts groups that are due at the start of the array. Returns their bytes, or 0 if none is due. */
  int fill(byte[] batch) throws IOException {
    int length = (int) task.call(() -> read(handle, batch));
    for (int at = 0; at < length; at += RowSink.PREFIX + RowCursor.lengthAt(batch, at)) {
      groups++;
    }
    return length;
  }

  /** Writes all groups that are due into an exchange, without their coming into the JVM. */
  void writeTo(NativeExchange exchange) throws IOException {
    long written = task.call(() -> writeTo(handle, exchange.handle));
    exchange.countNative(written);
    groups += written;
  }

  /** Ends the input, which makes all groups due. */
  void finish() throws IOException {
    task.call(() -> finish(handle));
    node.longMetric("aggTime").add(TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - openedAt));
  }

  /** Frees the memory and the spills. */
  synchronized void close() {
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

  /** Waits for the aggregate's minimum memory. */
  private static native long open(long task, int[] codes, boolean partial, long spillAfterRecords, String[] spillFolders)
      throws IOException;

  private native int write(long aggregate, byte[] rows, int offset, int length) throws IOException;

  private native int finish(long aggregate) throws IOException;

  private native int read(long aggregate, byte[] batch) throws IOException;

  private native long writeTo(long aggregate, long exchange) throws IOException;

  private static native void close(long aggregate, long[] figures);
}
