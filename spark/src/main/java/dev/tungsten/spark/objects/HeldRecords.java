package dev.tungsten.spark.objects;

import java.io.BufferedInputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.util.NoSuchElementException;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.executor.ShuffleWriteMetrics;
import org.apache.spark.serializer.DeserializationStream;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.storage.DiskBlockObjectWriter;
import org.apache.spark.storage.TempShuffleBlockId;
import org.apache.spark.util.TaskCompletionListener;
import scala.Product2;
import scala.Tuple2;
import scala.collection.AbstractIterator;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

/**
 * A reducer's result, read out of its buffer. If a later step of the task needs the memory, the records that are left
 * go to disk and are read from there, as those of Spark's own reducers are.
 */
public final class HeldRecords extends AbstractIterator<Product2<Object, Object>> {
  private static final ClassTag<Object> ANY = ClassTag$.MODULE$.Object();
  private static final int FILE_BUFFER = 32 << 10;

  private final SparkEnv env = SparkEnv.get();
  private final ObjectBuffer buffer;
  private final HeapCharge charge;
  private final long bytes;
  private final Serializer serializer;
  private final TaskContext context;
  private final int count;
  /** The records' numbers. It is null once they have left the buffer. */
  private int[] order;
  private int next;
  private File file;
  private DeserializationStream spilled;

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
    return order != null ? buffer.take(order[next - 1]) : new Tuple2<>(spilled.readKey(ANY), spilled.readValue(ANY));
  }

  /** Returns whether the buffer was emptied. Spark's writer compresses and encrypts as its settings say. */
  synchronized boolean spill() throws IOException {
    if (order == null || next == count) {
      return false;
    }
    Tuple2<TempShuffleBlockId, File> block = env.blockManager().diskBlockManager().createTempShuffleBlock();
    file = block._2();
    DiskBlockObjectWriter writer =
        env.blockManager().getDiskWriter(block._1(), file, serializer.newInstance(), FILE_BUFFER, new ShuffleWriteMetrics());
    try {
      for (int at = next; at < count; at++) {
        writer.write(buffer.key(order[at]), buffer.value(order[at]));
      }
      context.taskMetrics().incDiskBytesSpilled(writer.commitAndGet().length());
    } catch (Throwable failure) {
      writer.closeAndDelete();
      throw failure;
    }
    writer.close();
    InputStream stored = new BufferedInputStream(Files.newInputStream(file.toPath()), FILE_BUFFER);
    spilled = serializer.newInstance().deserializeStream(env.serializerManager().wrapStream(block._1(), stored));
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
    if (file != null) {
      file.delete();
      file = null;
    }
  }

  private void dropBuffer() {
    order = null;
    buffer.clear();
  }
}
