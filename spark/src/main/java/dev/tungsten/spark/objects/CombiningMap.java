package dev.tungsten.spark.objects;

import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import org.apache.spark.Aggregator;
import org.apache.spark.unsafe.hash.Murmur3_x86_32;
import scala.Function1;
import scala.Function2;
import scala.Product2;

/**
 * A buffer that holds one combiner for each key of each partition. Keys are the same when {@code equals} says so,
 * and null is a key like any other.
 *
 * <p>The table hashes, probes and grows as Spark's {@code AppendOnlyMap} does. Spark promises no order of keys, but
 * this way a reducer gives them in the order that its users have always seen.
 */
public final class CombiningMap extends ObjectBuffer {
  private static final int FIRST_SLOTS = 64;
  private static final double MAX_LOAD = 0.7;

  /** Marks a value that was handed over, and so is a combiner already. */
  private static final class Combined {
    final Object combiner;

    Combined(Object combiner) {
      this.combiner = combiner;
    }
  }

  private final Function1<Object, Object> createCombiner;
  private final Function2<Object, Object, Object> mergeValue;
  private final Function2<Object, Object, Object> mergeCombiners;
  /** The record of each partition's null key, which has no slot. */
  private final Map<Integer, Integer> nullKeys = new HashMap<>();
  /**
   * A slot is 0, or a hash above a record's number plus one. So a probe reads only keys whose hash matches, and
   * growing reads none.
   */
  private long[] slots = new long[FIRST_SLOTS];

  public CombiningMap(Aggregator<Object, Object, Object> aggregator) {
    createCombiner = aggregator.createCombiner();
    mergeValue = aggregator.mergeValue();
    mergeCombiners = aggregator.mergeCombiners();
  }

  @Override
  public void add(int partition, Object key, Object value) {
    if (key == null) {
      addNull(partition, value);
      return;
    }
    // Every step of the hash can be undone, so equal keys have the same one only if they are in the same partition.
    int hash = Murmur3_x86_32.hashInt(key.hashCode() + partition * 0x632BE5AB, 0);
    int mask = slots.length - 1;
    int at = hash & mask;
    for (int step = 1; slots[at] != 0; at = (at + step++) & mask) {
      int record = (int) slots[at] - 1;
      if ((int) (slots[at] >>> 32) == hash && Objects.equals(key, key(record))) {
        merge(record, value);
        return;
      }
    }
    slots[at] = (long) hash << 32 | (size() + 1);
    create(partition, key, value);
  }

  private void addNull(int partition, Object value) {
    Integer record = nullKeys.putIfAbsent(partition, size());
    if (record == null) {
      create(partition, null, value);
    } else {
      merge(record, value);
    }
  }

  private void merge(int record, Object value) {
    Object combiner = value(record);
    Object merged = mergeValue.apply(combiner, value);
    // Storing a reference costs the collector work, and most combiners are changed in place.
    if (merged != combiner) {
      setValue(record, merged);
    }
  }

  private void create(int partition, Object key, Object value) {
    super.add(partition, key, createCombiner.apply(value));
    if (size() > MAX_LOAD * slots.length) {
      grow();
    }
  }

  private void grow() {
    long[] grown = new long[2 * slots.length];
    int mask = grown.length - 1;
    for (long slot : slots) {
      if (slot != 0) {
        int at = (int) (slot >>> 32) & mask;
        for (int step = 1; grown[at] != 0; step++) {
          at = (at + step) & mask;
        }
        grown[at] = slot;
      }
    }
    slots = grown;
  }

  /**
   * Inside a partition, keys are in the order of their hash codes, as Spark writes them. That puts like numbers and
   * strings side by side, so they compress as well as Spark's.
   */
  @Override
  public int[] inPartitionOrder(int partitionCount) {
    slots = null;
    return byPartition(partitionCount, new Ranking(size(), record -> Objects.hashCode(key(record)))::recordAt);
  }

  /** The records' numbers in the order in which Spark's reducer gives them. Call {@link #clear} before adding more. */
  public int[] inTableOrder() {
    int[] order = new int[size()];
    int count = 0;
    for (int record : nullKeys.values()) {
      order[count++] = record;
    }
    for (long slot : slots) {
      if (slot != 0) {
        order[count++] = (int) slot - 1;
      }
    }
    slots = null;
    return order;
  }

  /** Only the aggregator of {@link #afterHandOver} can take the result. */
  @Override
  Product2<Object, Object> handOver(int record) {
    slots = null;
    setValue(record, new Combined(value(record)));
    return take(record);
  }

  /** This map's aggregator, which also takes the combiners that were handed over. */
  public Aggregator<Object, Object, Object> afterHandOver() {
    return new Aggregator<>(
        value -> value instanceof Combined ? ((Combined) value).combiner : createCombiner.apply(value),
        (combiner, value) ->
            value instanceof Combined
                ? mergeCombiners.apply(combiner, ((Combined) value).combiner)
                : mergeValue.apply(combiner, value),
        mergeCombiners);
  }

  @Override
  long estimateBytes() {
    return super.estimateBytes() + Math.max((long) Long.BYTES * slots.length, (long) Ranking.BYTES_PER_RECORD * size());
  }

  @Override
  public void clear() {
    super.clear();
    nullKeys.clear();
    slots = new long[FIRST_SLOTS];
  }
}
