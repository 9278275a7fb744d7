package dev.tungsten.spark.read;

import java.lang.reflect.Proxy;
import java.util.Arrays;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.shuffle.ShuffleReader;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;
import scala.Product2;
import scala.Tuple2;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/**
 * Points one row after another into the chunks of a {@link ChunkStream}, which come through Spark's reader.
 * Its streams and iterators, which cost more than decoding does, then run once per chunk and not per row.
 */
public final class SqlRowReader<K, C> implements ShuffleReader<K, C> {
  private final ShuffleReader<K, C> chunks;
  private final TaskContext context;
  private final ShuffleReadMetricsReporter metrics;

  public SqlRowReader(ShuffleReader<K, C> chunks, TaskContext context, ShuffleReadMetricsReporter metrics) {
    this.chunks = chunks;
    this.context = context;
    this.metrics = metrics;
  }

  /** The reporter for Spark's reader, which would count each chunk as a record. */
  public static ShuffleReadMetricsReporter withoutRecords(ShuffleReadMetricsReporter metrics) {
    Class<ShuffleReadMetricsReporter> type = ShuffleReadMetricsReporter.class;
    return type.cast(
        Proxy.newProxyInstance(
            type.getClassLoader(),
            new Class<?>[] {type},
            (proxy, method, arguments) ->
                method.getName().equals("incRecordsRead") ? null : method.invoke(metrics, arguments)));
  }

  @Override
  public Iterator<Product2<K, C>> read() {
    return new Rows(chunks.read());
  }

  private static int sizeAt(byte[] bytes, int at) {
    return bytes[at] << 24 | (bytes[at + 1] & 0xFF) << 16 | (bytes[at + 2] & 0xFF) << 8 | bytes[at + 3] & 0xFF;
  }

  /** As in Spark's own, a row is valid until the next is asked for. */
  private final class Rows extends AbstractIterator<Product2<K, C>> {
    private final Iterator<Product2<K, C>> source;
    private UnsafeRow row;
    private Product2<K, C> pair;
    private byte[] chunk;
    private int next;
    private int end;
    /** Holds a row that lies in several chunks. */
    private byte[] joined = new byte[256];

    Rows(Iterator<Product2<K, C>> source) {
      this.source = source;
    }

    @Override
    public boolean hasNext() {
      context.killTaskIfInterrupted();
      return next < end || source.hasNext();
    }

    @Override
    public Product2<K, C> next() {
      int start = next + Integer.BYTES;
      int size = start <= end ? sizeAt(chunk, next) : -1;
      if (size >= 0 && size <= end - start) {
        row.pointTo(chunk, (long) Platform.BYTE_ARRAY_OFFSET + start, size);
        next = start + size;
      } else {
        join(Integer.BYTES);
        size = sizeAt(joined, 0);
        join(size);
        row.pointTo(joined, size);
      }
      metrics.incRecordsRead(1);
      return pair;
    }

    private void join(int size) {
      if (size < 0) {
        throw new IllegalStateException("a shuffled row has a negative length");
      }
      for (int done = 0; done < size; ) {
        if (next == end) {
          nextChunk();
        }
        int count = Math.min(size - done, end - next);
        if (done + count > joined.length) {
          joined = Arrays.copyOf(joined, (int) Math.min(size, 2L * (done + count)));
        }
        System.arraycopy(chunk, next, joined, done, count);
        next += count;
        done += count;
      }
    }

    @SuppressWarnings("unchecked")
    private void nextChunk() {
      Product2<K, C> record = source.next();
      UnsafeRow whole = (UnsafeRow) record._2();
      if (row == null) {
        row = new UnsafeRow(whole.numFields());
        pair = new Tuple2<>(record._1(), (C) row);
      }
      chunk = (byte[]) whole.getBaseObject();
      next = (int) (whole.getBaseOffset() - Platform.BYTE_ARRAY_OFFSET) + Integer.BYTES;
      end = next + sizeAt(chunk, next - Integer.BYTES);
    }
  }
}
