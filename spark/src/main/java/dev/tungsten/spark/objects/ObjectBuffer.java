package dev.tungsten.spark.objects;

import java.util.Arrays;
import java.util.function.IntUnaryOperator;
import org.apache.spark.util.SizeEstimator;
import scala.Product2;
import scala.Tuple2;

/** Keys and values as objects, numbered in the order in which they came, each with its partition. */
public class ObjectBuffer {
    /** With no more records than this, the arrays here and in the subclasses can still be allocated. */
    static final int MAX_RECORDS = 1 << 28;

    private static final int FIRST_CAPACITY = 64;

    /** Each record's key and then its value. Appending dirties few of the collector's cards, unlike a hash table. */
    private Object[] objects = new Object[2 * FIRST_CAPACITY];

    private int[] partitions = new int[FIRST_CAPACITY];
    private int size;

    public void add(int partition, Object key, Object value) {
        if (size == partitions.length) {
            partitions = Arrays.copyOf(partitions, 2 * size);
            objects = Arrays.copyOf(objects, 4 * size);
        }
        partitions[size] = partition;
        objects[2 * size] = key;
        objects[2 * size + 1] = value;
        size++;
    }

    /** The bytes of the heap that it holds, by sampling. */
    final long estimateBytes() {
        return SizeEstimator.estimate(objects) + indexBytes();
    }

    /** The part of {@link #estimateBytes} that serves only to find the records and to put them in order. */
    long indexBytes() {
        return 2L * Integer.BYTES * partitions.length;
    }

    /** From here on the records can only be taken. */
    final void dropPartitions() {
        partitions = null;
    }

    /** Drops the records, and the arrays that grew for them. */
    public void clear() {
        objects = new Object[2 * FIRST_CAPACITY];
        partitions = new int[FIRST_CAPACITY];
        size = 0;
    }

    public final int size() {
        return size;
    }

    public final int partition(int record) {
        return partitions[record];
    }

    public final Object key(int record) {
        return objects[2 * record];
    }

    public final Object value(int record) {
        return objects[2 * record + 1];
    }

    final void setValue(int record, Object value) {
        objects[2 * record + 1] = value;
    }

    /** Returns a record, and keeps no reference to its objects. */
    final Product2<Object, Object> take(int record) {
        Product2<Object, Object> pair = new Tuple2<>(key(record), value(record));
        objects[2 * record] = null;
        objects[2 * record + 1] = null;
        return pair;
    }

    /** Like {@link #take}, for the collection of Spark's that takes over from this buffer. */
    Product2<Object, Object> handOver(int record) {
        return take(record);
    }

    /** The records' numbers by partition, and inside one as they came. Call {@link #clear} before adding more. */
    public int[] inPartitionOrder(int partitionCount) {
        return byPartition(partitionCount, rank -> rank);
    }

    /** A counting sort, which inside each partition keeps the order in which {@code recordAt} gives the records. */
    final int[] byPartition(int partitionCount, IntUnaryOperator recordAt) {
        int[] starts = new int[partitionCount + 1];
        for (int record = 0; record < size; record++) {
            starts[partitions[record] + 1]++;
        }
        for (int partition = 0; partition < partitionCount; partition++) {
            starts[partition + 1] += starts[partition];
        }
        int[] order = new int[size];
        for (int rank = 0; rank < size; rank++) {
            int record = recordAt.applyAsInt(rank);
            order[starts[partitions[record]]++] = record;
        }
        return order;
    }
}
