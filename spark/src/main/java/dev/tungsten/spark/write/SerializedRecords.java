package dev.tungsten.spark.write;

import java.io.IOException;
import java.io.OutputStream;
import org.apache.spark.Partitioner;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.serializer.SerializationStream;
import org.apache.spark.unsafe.Platform;
import scala.Product2;
import scala.collection.Iterator;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

/** Runs records through a relocatable serializer, such as Kryo, into a batch. */
final class SerializedRecords extends OutputStream {
  private static final ClassTag<Object> ANY = ClassTag$.MODULE$.Object();
  private static final int BETWEEN_RECORDS = -1;

  private final Batch batch;
  /** Joins the small writes of one record into one entry. */
  private final byte[] pending = new byte[4096];
  private int pendingLength;
  private int partition;

  private SerializedRecords(Batch batch) {
    this.batch = batch;
  }

  /** Returns the number of records. */
  static <K, V> long copy(Iterator<Product2<K, V>> records, ShuffleDependency<K, V, ?> dependency, Batch batch)
      throws IOException {
    Partitioner partitioner = dependency.partitioner();
    SerializedRecords out = new SerializedRecords(batch);
    long count = 0;
    out.partition = BETWEEN_RECORDS;
    try (SerializationStream stream = dependency.serializer().newInstance().serializeStream(out)) {
      for (; records.hasNext(); count++) {
        Product2<K, V> record = records.next();
        int partition = partitioner.getPartition(record._1());
        if (partition < 0) {
          throw new IllegalArgumentException("the partitioner gave partition " + partition);
        }
        out.partition = partition;
        stream.writeKey(record._1(), ANY);
        stream.writeValue(record._2(), ANY);
        stream.flush();
        out.drain();
        out.partition = BETWEEN_RECORDS;
      }
    }
    return count;
  }

  @Override
  public void write(int value) throws IOException {
    write(new byte[] {(byte) value}, 0, 1);
  }

  @Override
  public void write(byte[] bytes, int offset, int length) throws IOException {
    // As in Spark's own writer, what a stream writes outside a record belongs to no partition.
    if (partition == BETWEEN_RECORDS) {
      return;
    }
    if (length <= pending.length - pendingLength) {
      System.arraycopy(bytes, offset, pending, pendingLength, length);
      pendingLength += length;
    } else if (offset < 0 || length > bytes.length - offset) {
      throw new IndexOutOfBoundsException();
    } else {
      drain();
      batch.add(partition, bytes, (long) Platform.BYTE_ARRAY_OFFSET + offset, length);
    }
  }

  private void drain() throws IOException {
    batch.add(partition, pending, Platform.BYTE_ARRAY_OFFSET, pendingLength);
    pendingLength = 0;
  }
}
