package dev.tungsten.spark.sql.input;

import java.io.Serializable;
import java.util.Arrays;
import java.util.Comparator;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/**
 * Chooses the rows of a column batch that a generated loop gives to its broadcast joins, and prepares their lookups.
 */
public final class JoinedRows implements Serializable {
    private static final long serialVersionUID = 1;
    private static final Comparator<JoinFilter> BEST_FIRST =
            Comparator.comparingDouble(JoinFilter::gain).reversed();
    private static final int[] NO_COLUMNS = {};

    private final JoinFilter[] filters;
    private final JoinLookups[] lookups;
    private final SQLMetric dropped;
    private final SQLMetric prefetched;
    private final SQLMetric replaced;

    private transient ColumnarBatch batch;
    private int[] rows = {};
    private long[] codes = {};
    private int count;
    /** The rows before this place in {@link #rows} have been prepared. */
    private int ready;

    public JoinedRows(
            JoinFilter[] filters, JoinLookups[] lookups, SQLMetric dropped, SQLMetric prefetched, SQLMetric replaced) {
        this.filters = filters;
        this.lookups = lookups;
        this.dropped = dropped;
        this.prefetched = prefetched;
        this.replaced = replaced;
    }

    /** A copy for one partition, since a task may read several at once. */
    public JoinedRows open() {
        return new JoinedRows(
                Arrays.stream(filters).map(JoinFilter::open).toArray(JoinFilter[]::new),
                Arrays.stream(lookups).map(JoinLookups::open).toArray(JoinLookups[]::new),
                dropped,
                prefetched,
                replaced);
    }

    /** Starts on a batch, and returns how many of its rows pass the filters. */
    public int select(ColumnarBatch next) {
        batch = next;
        if (rows.length < batch.numRows()) {
            rows = new int[batch.numRows()];
            codes = new long[batch.numRows()];
        }
        count = NullFilter.select(batch, NO_COLUMNS, rows);
        Arrays.sort(filters, BEST_FIRST);
        for (JoinFilter filter : filters) {
            count = filter.retain(batch, rows, count, codes);
        }
        dropped.add(batch.numRows() - count);
        ready = lookups.length == 0 ? count : 0;
        return count;
    }

    /** The numbers of the rows that pass, in their order. */
    public int[] rows() {
        return rows;
    }

    /**
     * The end of the prepared rows that start at this place in {@link #rows()}. If there are none, it prepares more.
     */
    public int readyFrom(int place) {
        if (place == ready) {
            ready = Math.min(count, place + JoinLookups.ROWS);
            for (JoinLookups join : lookups) {
                if (join.prepare(batch, rows, place, ready - place)) {
                    (join.replacements() == null ? prefetched : replaced).add(ready - place);
                }
            }
        }
        return ready;
    }

    /**
     * The keys that one of the joins is to look up for the prepared rows, by row, or null if they are the rows' own.
     */
    public long[] replacements(int join) {
        return lookups[join].replacements();
    }
}
