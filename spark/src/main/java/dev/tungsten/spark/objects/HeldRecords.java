package dev.tungsten.spark.objects;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.NoSuchElementException;
import org.apache.spark.TaskContext;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.util.TaskCompletionListener;
import scala.Product2;
import scala.collection.AbstractIterator;

/**
 * A reducer's result, read out of its buffer. If a later step of the task needs the memory, the records that are left
 * go to disk and are read from there, as those of Spark's own reducers are.
 */
public final class HeldRecords extends AbstractIterator<Product2<Object, Object>> {
  private final ObjectBuffer buffer;
  private final HeapCharge charge;
  private final long bytes;
  private final Serializer serializer;
  private final TaskContext context;
  private final int count;
  /** The records' numbers. It is null once they have left the buffer. */
  private int[] order;
  private int next;
  private SpilledRecords spilled;

  /** Takes over the buffer and its charge, which is for {@code bytes}. */
  public HeldRecords(
      ObjectBuffer buffer, int[] order, HeapCharge charge, long bytes, Serializer serializer, TaskContext context) {
    this.buffer = buffer;
    this.order = order;
    this.charge = charge;
    this.bytes = bytes;
    this.serializer = serializer;
    this.context = context;
    count = order.length;
    charge.spillOnRequest(this);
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
      throw new NoSuchElementException();
    }
    next++;
    try {
      return spilled == null ? buffer.take(order[next - 1]) : spilled.next();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Returns whether the buffer was emptied. */
  synchronized boolean spill() {
    if (order == null || next == count) {
      return false;
    }
    spilled = new SpilledRecords(buffer, order, next, serializer);
    context.taskMetrics().incDiskBytesSpilled(spilled.diskBytes());
    context.taskMetrics().incMemoryBytesSpilled(bytes);
    dropBuffer();
    return true;
  }

  private void close() {
    discard();
    // Spark asks for a spill while it holds its memory manager's lock, so ours must not be held here.
    charge.close();
  }

  private synchronized void discard() {
    next = count;
    dropBuffer();
    if (spilled != null) {
      spilled.close();
      spilled = null;
    }
  }

  private void dropBuffer() {
    order = null;
    buffer.clear();
  }
}
