package dev.tungsten.spark.objects;

import dev.tungsten.spark.versions.Scala;
import java.util.Arrays;
import java.util.Objects;
import org.apache.spark.Aggregator;
import org.apache.spark.unsafe.hash.Murmur3_x86_32;
import scala.Function1;
import scala.Function2;
import scala.Product2;
import scala.runtime.BoxesRunTime;
import scala.runtime.Statics;

/**
 * A buffer that holds one combiner for each key of each partition. Null is a key like any other.
 *
 * <p>Keys are the same when they are for Spark. Its reducer asks {@code equals}. Its map task looks up a Scala pair of
 * the partition and the key, and so asks Scala's {@code ==}, by which 1 is 1L, 0.0 is -0.0, and one NaN is not another.
 *
 * <p>The table hashes, probes and grows as Spark's {@code AppendOnlyMap} does. Spark promises no order of keys, but
 * this way a reducer gives them in the order that its users have always seen.
 */
public final class CombiningMap extends ObjectBuffer {
    private static final int FIRST_SLOTS = 64;
    private static final double MAX_LOAD = 0.7;
    private static final int NONE = -1;
    /** Where the hash code of a Scala pair starts. Scala 2.13 mixes in the name of its class. */
    private static final int PAIR_SEED = Scala.IS_2_12 ? 0xCAFEBABE : Statics.mix(0xCAFEBABE, "Tuple2".hashCode());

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
    private final boolean mapSide;
    /** The record of a reducer's null key, which has no slot. */
    private int nullKey = NONE;
    /**
     * An empty slot is 0. Any other has a hash in its high half, and a record's number plus one in its low half. So a
     * probe reads only keys whose hash matches, and growing reads none.
     */
    private long[] slots = new long[FIRST_SLOTS];

    public static CombiningMap ofMapTask(Aggregator<Object, Object, Object> aggregator) {
        return new CombiningMap(aggregator, true);
    }

    /** All its records must be in partition 0. */
    public static CombiningMap ofReducer(Aggregator<Object, Object, Object> aggregator) {
        return new CombiningMap(aggregator, false);
    }

    private CombiningMap(Aggregator<Object, Object, Object> aggregator, boolean mapSide) {
        this.mapSide = mapSide;
        createCombiner = aggregator.createCombiner();
        mergeValue = aggregator.mergeValue();
        mergeCombiners = aggregator.mergeCombiners();
    }

    @Override
    public void add(int partition, Object key, Object value) {
        if (key == null && !mapSide) {
            addNull(value);
            return;
        }
        int hash = Murmur3_x86_32.hashInt(mapSide ? hashOfPair(partition, key) : key.hashCode(), 0);
        int mask = slots.length - 1;
        int at = hash & mask;
        for (int step = 1; slots[at] != 0; at = (at + step++) & mask) {
            int record = (int) slots[at] - 1;
            if ((int) (slots[at] >>> 32) == hash && holds(record, partition, key)) {
                merge(record, value);
                return;
            }
        }
        slots[at] = (long) hash << 32 | (size() + 1);
        create(partition, key, value);
    }

    /** The hash code of a Scala pair, without the cost of making one. */
    private static int hashOfPair(int partition, Object key) {
        return Statics.finalizeHash(Statics.mix(Statics.mix(PAIR_SEED, partition), Statics.anyHash(key)), 2);
    }

    private boolean holds(int record, int partition, Object key) {
        return mapSide
                ? partition == partition(record) && BoxesRunTime.equals(key, key(record))
                : Objects.equals(key, key(record));
    }

    private void addNull(Object value) {
        if (nullKey == NONE) {
            nullKey = size();
            create(0, null, value);
        } else {
            merge(nullKey, value);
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
     * Inside a partition, keys are in the order of their hash codes and then of the table, as Spark writes them. That
     * puts like numbers and strings side by side, so they compress as well as Spark's.
     */
    @Override
    public int[] inPartitionOrder(int partitionCount) {
        int[] records = inTableOrder();
        // Keys lie on the heap in the order in which they came, so they are read fastest in that order.
        int[] hashCodes = new int[size()];
        Arrays.setAll(hashCodes, record -> Objects.hashCode(key(record)));
        return byPartition(partitionCount, new Ranking(records, record -> hashCodes[record])::recordAt);
    }

    /**
     * The records' numbers in the order in which Spark's reducer gives them. Call {@link #clear} before adding more.
     */
    public int[] inTableOrder() {
        int[] order = new int[size()];
        int count = 0;
        if (nullKey != NONE) {
            order[count++] = nullKey;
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
                (combiner, value) -> value instanceof Combined
                        ? mergeCombiners.apply(combiner, ((Combined) value).combiner)
                        : mergeValue.apply(combiner, value),
                mergeCombiners);
    }

    @Override
    long indexBytes() {
        long ranking = mapSide ? (long) (Ranking.BYTES_PER_RECORD + Integer.BYTES) * size() : 0;
        return super.indexBytes() + Math.max((long) Long.BYTES * slots.length, ranking);
    }

    @Override
    public void clear() {
        super.clear();
        nullKey = NONE;
        slots = new long[FIRST_SLOTS];
    }
}
