package dev.tungsten.spark.objects;

import com.sun.management.ThreadMXBean;
import dev.tungsten.spark.config.Settings;
import java.lang.management.ManagementFactory;
import org.apache.spark.TaskContext;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.MemoryMode;
import scala.Product2;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/** Charges one {@link ObjectBuffer} to its task's execution memory on the heap, on the terms of Spark's own sorter. */
public final class HeapCharge extends MemoryConsumer implements AutoCloseable {
  /** Spark's sorter holds this much without asking, so that a task that is granted nothing still advances. */
  private static final long UNCHARGED_BYTES = 5 << 20;
  /** Measuring is slow, so it waits until the updates have grown by this factor, and we extrapolate in between. */
  private static final double MEASURE_GROWTH = 1.1;
  /** The buffer grows by no more than the thread allocates. So measuring also waits for this many new bytes. */
  private static final long MEASURE_AFTER_BYTES = 4 << 20;
  private static final int UPDATES_PER_CHECK = 32;
  private static final int HAND_OVER_STEPS = 16;
  private static final Object THREADS = ManagementFactory.getThreadMXBean();

  private final ObjectBuffer buffer;
  private final Settings settings;
  private long updates;
  private long measuredAt;
  private long measuredBytes;
  private long allocatedAtMeasure;
  private double bytesPerUpdate;
  /** The records as they are read, which another consumer of the task can have spilled. */
  private volatile HeldRecords held;

  public HeapCharge(ObjectBuffer buffer, TaskContext context, Settings settings) {
    super(context.taskMemoryManager(), MemoryMode.ON_HEAP);
    this.buffer = buffer;
    this.settings = settings;
  }

  /** Call it after each record that is added. Returns false if the buffer must not grow any further. */
  public boolean coversUpdate() {
    return ++updates % UPDATES_PER_CHECK != 0 || check();
  }

  private boolean check() {
    if (isStale() && (measuredAt == 0 || mayHaveGrown() || !isCovered(extrapolated()))) {
      measure();
    }
    long bytes = extrapolated();
    if (updates > settings.spillAfterRecords
        || bytes > settings.spillAfterBytes
        || buffer.size() >= ObjectBuffer.MAX_RECORDS - UPDATES_PER_CHECK) {
      return false;
    }
    if (!isCovered(bytes)) {
      acquireMemory(2 * bytes - UNCHARGED_BYTES - getUsed());
    }
    return isCovered(bytes);
  }

  private boolean isStale() {
    return updates >= measuredAt * MEASURE_GROWTH;
  }

  private long extrapolated() {
    return measuredBytes + (long) (bytesPerUpdate * (updates - measuredAt));
  }

  private boolean isCovered(long bytes) {
    return bytes < UNCHARGED_BYTES + getUsed();
  }

  private boolean mayHaveGrown() {
    long allocated = allocated();
    return allocated < 0 || allocated - allocatedAtMeasure >= MEASURE_AFTER_BYTES;
  }

  private void measure() {
    long measured = buffer.estimateBytes();
    bytesPerUpdate = Math.max(0, (double) (measured - measuredBytes) / Math.max(1, updates - measuredAt));
    measuredBytes = measured;
    measuredAt = updates;
    allocatedAtMeasure = allocated();
  }

  /** The bytes that this thread has ever allocated, or -1 if the JVM does not count them. */
  private static long allocated() {
    boolean counts = THREADS instanceof ThreadMXBean && ((ThreadMXBean) THREADS).isThreadAllocatedMemorySupported();
    return counts ? ((ThreadMXBean) THREADS).getThreadAllocatedBytes(Thread.currentThread().getId()) : -1;
  }

  /** The buffer's estimated size. */
  public long bytes() {
    if (isStale()) {
      measure();
    }
    return extrapolated();
  }

  /**
   * The buffer's records and then {@code rest}, for the collection of Spark's that takes over when the buffer has outgrown
   * the task's memory. The charge is repaid in steps, each just before that collection needs it.
   */
  public Iterator<Product2<Object, Object>> handOver(Iterator<Product2<Object, Object>> rest) {
    int count = buffer.size();
    int recordsPerStep = count / HAND_OVER_STEPS + 1;
    long bytesPerStep = getUsed() / HAND_OVER_STEPS;
    return new AbstractIterator<Product2<Object, Object>>() {
      private int next;

      @Override
      public boolean hasNext() {
        return next < count || rest.hasNext();
      }

      @Override
      public Product2<Object, Object> next() {
        if (next == count) {
          return rest.next();
        } else if (next % recordsPerStep == 0) {
          freeMemory(bytesPerStep);
        }
        Product2<Object, Object> record = buffer.handOver(next++);
        if (next == count) {
          buffer.clear();
          close();
        }
        return record;
      }
    };
  }

  void spillOnRequest(HeldRecords records) {
    held = records;
  }

  /** A request can come from any thread. So as in Spark's sorter, it frees nothing while records are being added. */
  @Override
  public long spill(long size, MemoryConsumer trigger) {
    return held != null && getUsed() > 0 && held.spill() ? release() : 0;
  }

  @Override
  public void close() {
    release();
  }

  private synchronized long release() {
    long bytes = getUsed();
    freeMemory(bytes);
    return bytes;
  }
}
