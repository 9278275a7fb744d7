package dev.tungsten.spark.objects;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.NoSuchElementException;
import org.apache.spark.TaskContext;
import org.apache.spark.util.TaskCompletionListener;
import scala.Product2;
import scala.collection.AbstractIterator;

/**
 * A reducer's result, read out of its buffer. If a later step of the task needs the memory, the records that are left
 * go to disk and are read from there, as those of Spark's own reducers are.
 */
final class HeldRecords extends AbstractIterator<Product2<Object, Object>> {
    private final ObjectBuffer buffer;
    private final HeapCharge charge;
    private final long bytes;
    private final SpillFormat format;
    private final TaskContext context;
    private final int count;
    /** The records' numbers. It is null once they have left the buffer. */
    private int[] order;

    private int next;
    /** The record that was next at the spill. Spark's reducers have read that one ahead, and so never serialize it. */
    private Product2<Object, Object> unspilled;

    private SpilledRecords spilled;

    /** Takes over the buffer and its charge, which is for {@code bytes}. */
    HeldRecords(
            ObjectBuffer buffer, int[] order, HeapCharge charge, long bytes, SpillFormat format, TaskContext context) {
        this.buffer = buffer;
        this.order = order;
        this.charge = charge;
        this.bytes = bytes;
        this.format = format;
        this.context = context;
        count = order.length;
        context.addTaskCompletionListener((TaskCompletionListener) done -> close());
    }

    @Override
    public boolean hasNext() {
        return next < count;
    }

    @Override
    public Product2<Object, Object> next() {
        Product2<Object, Object> record = take();
        if (next == count) {
            close();
        }
        return record;
    }

    private synchronized Product2<Object, Object> take() {
        if (next == count) {
            throw new NoSuchElementException("the reducer has no more records");
        }
        Product2<Object, Object> record = spilled == null ? buffer.take(order[next]) : takeAfterSpill();
        if (++next == count) {
            dropBuffer();
        }
        return record;
    }

    private Product2<Object, Object> takeAfterSpill() {
        Product2<Object, Object> record = unspilled;
        unspilled = null;
        try {
            return record != null ? record : spilled.next();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Returns whether the buffer was emptied. */
    synchronized boolean spill() {
        if (order == null || next == count) {
            return false;
        }
        spilled = new SpilledRecords(buffer, order, next + 1, format);
        unspilled = buffer.take(order[next]);
        context.taskMetrics().incDiskBytesSpilled(spilled.diskBytes());
        context.taskMetrics().incMemoryBytesSpilled(bytes);
        dropBuffer();
        return true;
    }

    /** Records that are still on the heap can be read after this, as Spark's can. Those on disk are then an error. */
    private void close() {
        deleteSpill();
        // Spark asks for a spill while it holds its memory manager's lock, so ours must not be held here.
        charge.close();
    }

    private synchronized void deleteSpill() {
        if (spilled != null) {
            spilled.close();
        }
    }

    private void dropBuffer() {
        order = null;
        buffer.clear();
    }
}
