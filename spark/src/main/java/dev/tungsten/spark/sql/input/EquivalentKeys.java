package dev.tungsten.spark.sql.input;

import java.util.HashMap;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.joins.LongHashedRelation;
import scala.collection.Iterator;

/**
 * Groups the keys of a relation whose rows differ in nothing but the key, as a million products may have only a hundred
 * brands. A join whose keys are not used again may look up each group's first key in the place of the others. It then
 * reads only a few rows, which stay in the cache, and two bytes of this table.
 */
final class EquivalentKeys {
    private static final RelationCache<Integer, EquivalentKeys> SHARED = new RelationCache<>();
    /** The rows of more groups would not stay in the cache. */
    private static final int MAX_GROUPS = 4096;
    /** The groups' rows must fit the cache. Grouping also holds a copy of each, which Spark does not account for. */
    private static final int MAX_GROUP_BYTES = 2 << 20;
    /** A table takes at most 8 MiB, because Spark does not account for it. */
    private static final int MAX_SPAN = 1 << 22;
    /** A table with more entries than this for each key would be about as large as the relation. */
    private static final int MAX_SPAN_PER_KEY = 16;

    private final int keyField;
    private final long least;
    private final long span;
    /** Grouping costs about a lookup for each key, so it waits until the executor has made that many. */
    private final AtomicLong lookupsToWait;

    private final long[] firstKeys = new long[MAX_GROUPS + 1];
    /** The group of each key from {@link #least} on, or 0 for none. It is written last, and never if grouping fails. */
    private volatile char[] groups;

    private EquivalentKeys(LongHashedRelation relation, int keyField) {
        LongSummaryStatistics all = new LongSummaryStatistics();
        for (Iterator<InternalRow> keys = relation.keys(); keys.hasNext() && all.getCount() <= MAX_SPAN; ) {
            all.accept(keys.next().getLong(0));
        }
        this.keyField = keyField;
        least = all.getMin();
        // The span is negative if the subtraction overflows.
        span = all.getMax() - least;
        boolean fits = span >= 0 && span < Math.min(MAX_SPAN, all.getCount() * MAX_SPAN_PER_KEY);
        lookupsToWait = new AtomicLong(fits ? all.getCount() : 0);
    }

    /** The executor's groups of a relation that has one row for each key, with the key in this field. */
    static EquivalentKeys of(LongHashedRelation relation, int keyField) {
        return SHARED.get(relation, keyField, () -> new EquivalentKeys(relation, keyField));
    }

    /**
     * Counts lookups in the relation, and tells whether there are groups yet. No task waits while another makes them.
     */
    boolean areReady(LongHashedRelation relation, int lookups) {
        if (lookupsToWait.get() > 0) {
            long before = lookupsToWait.getAndAdd(-lookups);
            if (before > 0 && before <= lookups) {
                group(relation.asReadOnlyCopy());
            }
        }
        return groups != null;
    }

    /**
     * Puts the equivalent of each of {@code count} keys at its row's number. A key that has no match stays as it is.
     */
    void replace(long[] keys, int[] rows, int count, long[] byRow) {
        char[] table = groups;
        for (int i = 0; i < count; i++) {
            long at = keys[i] - least;
            int group = at >= 0 && at < table.length ? table[(int) at] : 0;
            byRow[rows[i]] = group == 0 ? keys[i] : firstKeys[group];
        }
    }

    private void group(LongHashedRelation relation) {
        char[] table = new char[(int) span + 1];
        Map<UnsafeRow, Character> byRow = new HashMap<>();
        long bytes = 0;
        for (Iterator<InternalRow> keys = relation.keys(); keys.hasNext(); ) {
            long key = keys.next().getLong(0);
            UnsafeRow rest = ((UnsafeRow) relation.getValue(key)).copy();
            rest.setLong(keyField, 0);
            Character group = byRow.get(rest);
            if (group == null) {
                bytes += rest.getSizeInBytes();
                if (byRow.size() == MAX_GROUPS || bytes > MAX_GROUP_BYTES) {
                    return;
                }
                group = (char) (byRow.size() + 1);
                byRow.put(rest, group);
                firstKeys[group] = key;
            }
            table[(int) (key - least)] = group;
        }
        groups = table;
    }
}
