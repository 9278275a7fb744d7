package dev.tungsten.spark.objects;

import java.util.Arrays;
import java.util.Comparator;
import org.apache.spark.util.collection.SortDataFormat;
import org.apache.spark.util.collection.Sorter;
import scala.Tuple2;

/**
 * A buffer that sorts its records stably by any ordering of keys.
 *
 * <p>An ordering is the user's code, so nothing is known of it, but most are the natural one or its reverse. So the
 * records are radix-sorted by a key prefix that follows the natural order, and the result is checked against the
 * ordering. That takes one comparison for each record. If the check fails, the records are sorted again by comparing.
 */
public final class SortingBuffer extends ObjectBuffer {
    private static final int MAX_CHARACTER = 0xFF;

    private final Comparator<Object> keyOrder;
    private final Sorter<Object, int[]> sorter = new Sorter<>(new Numbers());

    public SortingBuffer(Comparator<Object> keyOrder) {
        this.keyOrder = keyOrder;
    }

    /** The records' numbers by key, and for equal keys as they came. */
    public int[] inKeyOrder() {
        int[] order = new int[size()];
        Arrays.setAll(order, record -> record);
        if (!sortByPrefix(order)) {
            Arrays.setAll(order, record -> record);
            sorter.sort(order, 0, order.length, keyOrder);
        }
        return order;
    }

    /** Returns false if the keys' order is not that of their prefixes, or those are all equal. */
    private boolean sortByPrefix(int[] order) {
        Ranking ranking = rankByPrefix(order);
        if (ranking == null) {
            return false;
        }
        Arrays.setAll(order, ranking::recordAt);
        for (int start = 0, end = 0; start < order.length; start = end) {
            while (end < order.length && ranking.rankAt(end) == ranking.rankAt(start)) {
                end++;
            }
            if (end - start > 1) {
                sorter.sort(order, start, end, keyOrder);
            }
            // Keys that compare as equal must have the same rank, or else the sort would not be stable.
            if (start > 0 && keyOrder.compare(key(order[start - 1]), key(order[start])) >= 0) {
                return false;
            }
        }
        return true;
    }

    /** A rank is the top 32 bits of a prefix's distance from the lowest. Returns null if all prefixes are equal. */
    private Ranking rankByPrefix(int[] records) {
        long[] prefixes = new long[size()];
        int lowest = 0;
        int highest = 0;
        for (int record = 0; record < prefixes.length; record++) {
            prefixes[record] = prefix(key(record));
            lowest = prefixes[record] < prefixes[lowest] ? record : lowest;
            highest = prefixes[record] > prefixes[highest] ? record : highest;
        }
        if (lowest == highest) {
            return null;
        }
        long base = prefixes[lowest];
        int shift = Math.max(0, Integer.SIZE - Long.numberOfLeadingZeros(prefixes[highest] - base));
        // Both masks turn an unsigned number into a signed one, and the second reverses its order too.
        int mask = keyOrder.compare(key(lowest), key(highest)) <= 0 ? Integer.MIN_VALUE : Integer.MAX_VALUE;
        return new Ranking(records, record -> (int) (prefixes[record] - base >>> shift) ^ mask);
    }

    /** A number that never falls as a key rises in its natural order. */
    private static long prefix(Object key) {
        if (key instanceof Long || key instanceof Integer || key instanceof Short || key instanceof Byte) {
            return ((Number) key).longValue();
        } else if (key instanceof Double || key instanceof Float) {
            long bits = Double.doubleToLongBits(((Number) key).doubleValue());
            return bits < 0 ? bits ^ Long.MAX_VALUE : bits;
        } else if (key instanceof String) {
            return prefix((String) key);
        }
        // In any other Product2, _1 may be the user's code, which Spark never calls.
        return key instanceof Tuple2 ? prefix(((Tuple2<?, ?>) key)._1()) : 0;
    }

    /** The first eight characters, a byte each. One that is too large for a byte ends the prefix. */
    private static long prefix(String key) {
        long prefix = 0;
        int character = 0;
        for (int at = 0; at < Math.min(key.length(), Long.BYTES) && character < MAX_CHARACTER; at++) {
            character = Math.min(key.charAt(at), MAX_CHARACTER);
            prefix |= (long) character << Long.SIZE - Byte.SIZE * (at + 1);
        }
        return prefix ^ Long.MIN_VALUE;
    }

    @Override
    long indexBytes() {
        return super.indexBytes() + (long) (Long.BYTES + Ranking.BYTES_PER_RECORD) * size();
    }

    /** Lets Spark's TimSort move records' numbers, which unlike references cost the collector nothing to store. */
    private final class Numbers extends SortDataFormat<Object, int[]> {
        @Override
        public Object getKey(int[] records, int at) {
            return key(records[at]);
        }

        @Override
        public void swap(int[] records, int one, int other) {
            int record = records[one];
            records[one] = records[other];
            records[other] = record;
        }

        @Override
        public void copyElement(int[] source, int from, int[] target, int to) {
            target[to] = source[from];
        }

        @Override
        public void copyRange(int[] source, int from, int[] target, int to, int length) {
            System.arraycopy(source, from, target, to, length);
        }

        @Override
        public int[] allocate(int length) {
            return new int[length];
        }
    }
}
