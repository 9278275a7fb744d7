package dev.tungsten.spark.sql.input;

import java.io.Serializable;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.joins.LongHashedRelation;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.apache.spark.unsafe.Platform;
import scala.collection.Iterator;

/**
 * Makes a broadcast join's next lookups in a large relation hit the cache. Spark's generated loop waits for a key's
 * slot and then for its row, one key after another. This gives it {@link EquivalentKeys} where it can. Otherwise it
 * prefetches the slots and the rows in short loops, in which the CPU waits for many at once.
 */
public final class JoinLookups implements Serializable {
    /** The rows that are prepared at a time. What several joins read for them stays in the cache until it is used. */
    static final int ROWS = 256;

    private static final long serialVersionUID = 1;
    /** A relation with fewer keys stays in the cache by itself. */
    private static final int MIN_KEYS = 1 << 13;
    /** The work is judged each time that it has been done for this many rows. */
    private static final int SAMPLE_ROWS = 4096;
    /**
     * Preparing pauses if the join gave fewer rows than this for a sample. A filter below the join may have dropped the
     * rest, whose lookups were then prepared in vain.
     */
    private static final int MIN_JOINED = SAMPLE_ROWS / 4;

    private final Broadcast<?> broadcast;
    private final KeyColumn[] key;
    private final int replaceableField;
    private final SQLMetric joined;

    private transient Pause pause;
    private transient LongHashedRelation relation;
    private transient EquivalentKeys equivalents;
    private transient int[] rows;
    private transient long[] keys;
    /** The offsets of the first and the last byte of each row that was found. */
    private transient long[] ends;

    private long[] replacements = {};
    private boolean hasReplaced;
    private int sampled;
    private long joinedBefore;
    /** The sum of the prefetched bytes. It is kept so that the JIT does not remove the reads. */
    private int bytesRead;

    /**
     * @param broadcast the join's relation, which this class {@link #suits}
     * @param column the join's whole key
     * @param replaceableField the field of the relation's rows that holds the key if keys may be replaced, or else -1
     * @param joined the join's count of its output
     */
    public JoinLookups(Broadcast<?> broadcast, KeyColumn column, int replaceableField, SQLMetric joined) {
        this.broadcast = broadcast;
        this.replaceableField = replaceableField;
        this.joined = joined;
        key = new KeyColumn[] {column};
    }

    /** Whether a relation is large, and is looked up by a number. Any other lookup costs too much to be done twice. */
    public static boolean suits(Object relation) {
        int count = 0;
        if (relation instanceof LongHashedRelation) {
            for (Iterator<?> all = ((LongHashedRelation) relation).keys(); count < MIN_KEYS && all.hasNext(); count++) {
                all.next();
            }
        }
        return count == MIN_KEYS;
    }

    /** A copy for one partition. */
    JoinLookups open() {
        JoinLookups opened = new JoinLookups(broadcast, key[0], replaceableField, joined);
        opened.pause = new Pause();
        opened.relation = (LongHashedRelation) broadcast.value();
        if (replaceableField >= 0 && opened.relation.keyIsUnique()) {
            opened.equivalents = EquivalentKeys.of(opened.relation, replaceableField);
        }
        opened.rows = new int[ROWS];
        opened.keys = new long[ROWS];
        opened.ends = new long[2 * ROWS];
        return opened;
    }

    /** Prepares up to {@link #ROWS} rows, whose numbers start at {@code selected[first]}, unless it has paused. */
    boolean prepare(ColumnarBatch batch, int[] selected, int first, int count) {
        hasReplaced = false;
        if (!pays(count)) {
            return false;
        }
        System.arraycopy(selected, first, rows, 0, count);
        int keyed = KeyColumn.readCodes(key, batch, rows, count, keys);
        if (keyed >= ROWS / 4 && areClose(keyed)) {
            pause.start();
            return false;
        }
        hasReplaced = equivalents != null && equivalents.areReady(relation, keyed);
        if (hasReplaced) {
            replacements = replacements.length < selected.length ? new long[selected.length] : replacements;
            equivalents.replace(keys, rows, keyed, replacements);
        } else {
            prefetch(keyed);
        }
        return true;
    }

    /**
     * The key to look up for each row that was last prepared, by the row's number. It is null if they keep their own.
     */
    long[] replacements() {
        return hasReplaced ? replacements : null;
    }

    private boolean pays(int count) {
        if (sampled >= SAMPLE_ROWS) {
            sampled = 0;
            if (joined.value() - joinedBefore < MIN_JOINED) {
                pause.start();
            }
        }
        if (pause.skips(count)) {
            return false;
        }
        joinedBefore = sampled == 0 ? joined.value() : joinedBefore;
        sampled += count;
        return true;
    }

    /**
     * Whether the first {@code count} keys use a part of the relation that stays in the cache, as a year of days does.
     */
    private boolean areClose(int count) {
        for (int i = 1; i < count; i++) {
            long distance = keys[i] - keys[0];
            if (distance < -MIN_KEYS / 2 || distance > MIN_KEYS / 2) {
                return false;
            }
        }
        return true;
    }

    /** Reads the slots of the first {@code count} keys, and then the rows that those point to. */
    private void prefetch(int count) {
        // A relation's copy points one reused row at each match. It is made anew here, because once that row is in the
        // old generation, G1 adds a memory fence to each such store.
        LongHashedRelation copy = relation.asReadOnlyCopy();
        Object page = null;
        int found = 0;
        for (int i = 0; i < count; i++) {
            UnsafeRow match = (UnsafeRow) copy.getValue(keys[i]);
            if (match != null && match.getSizeInBytes() > 0 && (found == 0 || match.getBaseObject() == page)) {
                page = match.getBaseObject();
                ends[found++] = match.getBaseOffset();
                ends[found++] = match.getBaseOffset() + match.getSizeInBytes() - 1;
            }
        }
        int sum = 0;
        for (int i = 0; i < found; i++) {
            // Each offset lies within a row that Spark has placed in this page.
            sum += Platform.getByte(page, ends[i]);
        }
        bytesRead += sum;
    }
}
