package dev.tungsten.spark.objects;

import com.sun.management.ThreadMXBean;
import dev.tungsten.spark.config.Settings;
import dev.tungsten.spark.versions.MemoryGrants;
import java.lang.management.ManagementFactory;
import java.util.function.Supplier;
import org.apache.spark.TaskContext;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.MemoryMode;
import org.apache.spark.util.collection.Spillable;
import scala.Product2;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/**
 * Charges one {@link ObjectBuffer} to its task's execution memory on the heap, as Spark charges its own collections.
 *
 * <p>A spill serializes the user's objects and changes their order, so we must not spill where Spark would not. But a
 * buffer's index can make it larger than Spark's collection. So the charge grows only into free memory, and when there
 * is no more, Spark's collection takes over the records and the whole charge. Once the records are in order, the index
 * is left out of the charge.
 */
public final class HeapCharge extends MemoryConsumer implements AutoCloseable {
    /** Measuring is slow, so it waits until the updates have grown by this factor, and we extrapolate in between. */
    private static final double MEASURE_GROWTH = 1.1;
    /** The buffer grows by no more than the thread allocates. So measuring also waits for this many new bytes. */
    private static final long MEASURE_AFTER_BYTES = 4 << 20;

    private static final int UPDATES_PER_CHECK = 32;
    private static final Object THREADS = ManagementFactory.getThreadMXBean();

    private final ObjectBuffer buffer;
    private final TaskContext context;
    private final Settings settings;
    private long updates;
    private long measuredAt;
    private long measuredBytes;
    private long allocatedAtMeasure;
    private double bytesPerUpdate;
    /** The ordered records while they are being read. Another consumer of the task can make them spill. */
    private volatile HeldRecords held;

    public HeapCharge(ObjectBuffer buffer, TaskContext context, Settings settings) {
        super(context.taskMemoryManager(), MemoryMode.ON_HEAP);
        this.buffer = buffer;
        this.context = context;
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
            MemoryGrants.acquireIfFree(this, 2 * bytes - settings.unchargedBytes - getUsed(), context);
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
        return bytes < settings.unchargedBytes + getUsed();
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
        return counts
                ? ((ThreadMXBean) THREADS)
                        .getThreadAllocatedBytes(Thread.currentThread().getId())
                : -1;
    }

    /** The buffer's estimated size. */
    public long bytes() {
        if (updates > 0 && isStale()) {
            measure();
        }
        return extrapolated();
    }

    /**
     * Gives this charge to {@code heir}, the new collection of Spark's that takes over when the buffer has outgrown the
     * task's memory. Returns what to insert there: the buffer's records, and then {@code rest}.
     */
    public Iterator<Product2<Object, Object>> handOver(Spillable<?> heir, Iterator<Product2<Object, Object>> rest) {
        MemoryGrants.transfer(this, heir, context);
        return new AbstractIterator<Product2<Object, Object>>() {
            private int next;

            @Override
            public boolean hasNext() {
                return isInBuffer() || rest.hasNext();
            }

            @Override
            public Product2<Object, Object> next() {
                return isInBuffer() ? buffer.handOver(next++) : rest.next();
            }

            /**
             * The buffer is cleared only when a further record is asked for. Until then, Spark's sorter may still read
             * the last record's partition from it.
             */
            private boolean isInBuffer() {
                if (next > 0 && next == buffer.size()) {
                    buffer.clear();
                }
                return next < buffer.size();
            }
        };
    }

    /** Puts the records in order and gives them out. Until they are read, the charge is for them alone. */
    public Iterator<Product2<Object, Object>> hold(Supplier<int[]> order, SpillFormat format) {
        long bytes = Math.max(0, bytes() - buffer.indexBytes());
        HeldRecords records = new HeldRecords(buffer, order.get(), this, bytes, format, context);
        buffer.dropPartitions();
        freeMemory(Math.max(0, getUsed() - Math.max(0, bytes - settings.unchargedBytes)));
        held = records;
        return records;
    }

    /**
     * A request can come from any thread. So as in Spark's sorter, it frees nothing while records are being added.
     * Spark's collections also refuse every request when its pages are off the heap.
     */
    @Override
    public long spill(long size, MemoryConsumer trigger) {
        boolean maySpill =
                held != null && getUsed() > 0 && taskMemoryManager.getTungstenMemoryMode() == MemoryMode.ON_HEAP;
        return maySpill && held.spill() ? release() : 0;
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
