package dev.tungsten.spark.write;

import dev.tungsten.spark.config.Settings;
import org.apache.spark.TaskContext;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.MemoryMode;

/** Charges one {@link ObjectBuffer} to its task's execution memory on the heap, on the terms of Spark's own sorter. */
final class HeapCharge extends MemoryConsumer implements AutoCloseable {
  /** Spark's sorter holds this much without asking, so that a task that is granted nothing still advances. */
  private static final long UNCHARGED_BYTES = 5 << 20;
  /** Measuring is slow, so it waits until the updates have grown by this factor, and we extrapolate in between. */
  private static final double MEASURE_GROWTH = 1.1;
  private static final int UPDATES_PER_CHECK = 32;

  private final ObjectBuffer buffer;
  private final Settings settings;
  private long updates;
  private long measuredAt;
  private long measuredBytes;
  private double bytesPerUpdate;

  HeapCharge(ObjectBuffer buffer, TaskContext context, Settings settings) {
    super(context.taskMemoryManager(), MemoryMode.ON_HEAP);
    this.buffer = buffer;
    this.settings = settings;
  }

  /** Call it after each record that is added. Returns false if the buffer must not grow any further. */
  boolean coversUpdate() {
    return ++updates % UPDATES_PER_CHECK != 0 || check();
  }

  private boolean check() {
    if (updates >= measuredAt * MEASURE_GROWTH) {
      long measured = buffer.estimateBytes();
      bytesPerUpdate = Math.max(0, (double) (measured - measuredBytes) / (updates - measuredAt));
      measuredBytes = measured;
      measuredAt = updates;
    }
    long bytes = bytes();
    if (updates > settings.spillAfterRecords
        || bytes > settings.spillAfterBytes
        || buffer.size() >= ObjectBuffer.MAX_RECORDS - UPDATES_PER_CHECK) {
      return false;
    }
    if (bytes >= UNCHARGED_BYTES + getUsed()) {
      acquireMemory(2 * bytes - UNCHARGED_BYTES - getUsed());
    }
    return bytes < UNCHARGED_BYTES + getUsed();
  }

  /** The buffer's estimated size. */
  long bytes() {
    return measuredAt == 0 ? buffer.estimateBytes() : measuredBytes + (long) (bytesPerUpdate * (updates - measuredAt));
  }

  /** As in Spark's sorter, nothing is freed on request, since that can come from any thread while a record is added. */
  @Override
  public long spill(long size, MemoryConsumer trigger) {
    return 0;
  }

  @Override
  public void close() {
    freeMemory(getUsed());
  }
}
