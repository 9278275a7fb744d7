package dev.tungsten.spark.write;

import java.util.Arrays;
import java.util.function.IntUnaryOperator;
import org.apache.spark.util.SizeEstimator;

/** Keys and values as objects, numbered in the order in which they came, each with its partition. */
class ObjectBuffer {
  /** With no more records than this, the arrays here and a {@link CombiningMap}'s slots can still be allocated. */
  static final int MAX_RECORDS = 1 << 28;
  static final int FIRST_CAPACITY = 64;

  /** Each record's key and then its value. Appending dirties few of the collector's cards, unlike a hash table. */
  private Object[] objects = new Object[2 * FIRST_CAPACITY];
  private int[] partitions = new int[FIRST_CAPACITY];
  private int size;

  void add(int partition, Object key, Object value) {
    if (size == partitions.length) {
      partitions = Arrays.copyOf(partitions, 2 * size);
      objects = Arrays.copyOf(objects, 4 * size);
    }
    partitions[size] = partition;
    objects[2 * size] = key;
    objects[2 * size + 1] = value;
    size++;
  }

  /** The bytes of the heap that it holds, by sampling. They include those of {@link #inPartitionOrder}'s result. */
  long estimateBytes() {
    return SizeEstimator.estimate(objects) + 2L * Integer.BYTES * partitions.length;
  }

  /** Drops the records, and the arrays that grew for them. */
  void clear() {
    objects = new Object[2 * FIRST_CAPACITY];
    partitions = new int[FIRST_CAPACITY];
    size = 0;
  }

  final int size() {
    return size;
  }

  final int partition(int record) {
    return partitions[record];
  }

  final Object key(int record) {
    return objects[2 * record];
  }

  final Object value(int record) {
    return objects[2 * record + 1];
  }

  final void setValue(int record, Object value) {
    objects[2 * record + 1] = value;
  }

  /** Leaves a record's objects to the garbage collector. */
  final void forget(int record) {
    objects[2 * record] = null;
    objects[2 * record + 1] = null;
  }

  /** The records' numbers by partition, and inside one as they came. Call {@link #clear} before adding more. */
  int[] inPartitionOrder(int partitionCount) {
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
