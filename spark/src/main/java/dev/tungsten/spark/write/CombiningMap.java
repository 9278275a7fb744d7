package dev.tungsten.spark.write;

import java.util.Objects;
import org.apache.spark.Aggregator;
import org.apache.spark.unsafe.array.LongArray;
import org.apache.spark.unsafe.memory.MemoryBlock;
import org.apache.spark.util.collection.unsafe.sort.RadixSort;
import scala.Function1;
import scala.Function2;

/**
 * A buffer that holds one combiner for each key of each partition. Keys are the same when {@code equals} says so,
 * and null is a key like any other.
 */
final class CombiningMap extends ObjectBuffer {
  private final Function1<Object, Object> createCombiner;
  private final Function2<Object, Object, Object> mergeValue;
  /**
   * An open-addressing table that is at most half full. A slot is 0, or a hash above a record's number plus one. So
   * a probe reads only keys whose hash matches, and growing reads none.
   */
  private long[] slots = new long[2 * FIRST_CAPACITY];

  CombiningMap(Aggregator<Object, Object, Object> aggregator) {
    createCombiner = aggregator.createCombiner();
    mergeValue = aggregator.mergeValue();
  }

  @Override
  void add(int partition, Object key, Object value) {
    int hash = hash(partition, key);
    int at = home(hash, slots);
    for (long slot; (slot = slots[at]) != 0; at = (at + 1) & (slots.length - 1)) {
      int record = (int) slot - 1;
      if ((int) (slot >>> 32) == hash && Objects.equals(key, key(record))) {
        setValue(record, mergeValue.apply(value(record), value));
        return;
      }
    }
    super.add(partition, key, createCombiner.apply(value));
    slots[at] = (long) hash << 32 | size();
    if (size() > slots.length / 2) {
      grow();
    }
  }

  /** Every step can be undone, so equal keys have the same hash only if they are in the same partition too. */
  private static int hash(int partition, Object key) {
    int hash = (Objects.hashCode(key) + partition * 0x632BE5AB) * 0x9E3779B9;
    return (hash ^ hash >>> 15) * 0x85EBCA6B;
  }

  /** It takes the top bits, so slots lie nearly in the order of their hashes, and growing writes them in order. */
  private static int home(int hash, long[] slots) {
    return hash >>> Integer.numberOfLeadingZeros(slots.length - 1);
  }

  private void grow() {
    long[] grown = new long[2 * slots.length];
    for (long slot : slots) {
      if (slot != 0) {
        int at = home((int) (slot >>> 32), grown);
        while (grown[at] != 0) {
          at = (at + 1) & (grown.length - 1);
        }
        grown[at] = slot;
      }
    }
    slots = grown;
  }

  /**
   * Inside a partition, keys are in the order of their hash codes, as Spark writes them. That puts like numbers and
   * strings side by side, so they compress as well as Spark's. The slots have room for the sort and its scratch.
   */
  @Override
  int[] inPartitionOrder(int partitionCount) {
    for (int record = 0; record < size(); record++) {
      slots[record] = (long) Objects.hashCode(key(record)) << 32 | record;
    }
    LongArray words = new LongArray(MemoryBlock.fromLongArray(slots));
    int first = RadixSort.sort(words, size(), Integer.BYTES, Long.BYTES - 1, false, true);
    return byPartition(partitionCount, rank -> (int) slots[first + rank]);
  }

  @Override
  long estimateBytes() {
    return super.estimateBytes() + (long) Long.BYTES * slots.length;
  }

  @Override
  void clear() {
    super.clear();
    slots = new long[2 * FIRST_CAPACITY];
  }
}
