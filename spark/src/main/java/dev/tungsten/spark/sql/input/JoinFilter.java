package dev.tungsten.spark.sql.input;

import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.function.LongConsumer;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.execution.joins.HashedRelation;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import scala.collection.Iterator;

/** Drops the rows of column batches that have no match in a broadcast join. It pauses while it drops few. */
public final class JoinFilter implements Serializable {
    private static final long serialVersionUID = 1;
    /** The executor's sets, by the fields of the key that they hold. */
    private static final RelationCache<List<Expression>, KeySet> SETS = new RelationCache<>();

    /** A filter is judged each time that it has tested this many rows. */
    private static final int SAMPLE_ROWS = 2048;
    /** A filter of numbers pays if it drops this part of its rows. */
    private static final double MIN_GAIN = 0.125;
    /** How many times as much a filter of strings must drop. */
    private static final int HASHING_COST = 4;

    private final Broadcast<?> broadcast;
    private final Expression[] buildFields;
    private final KeyColumn[] columns;

    private final transient Pause pause = new Pause();
    private transient KeySet keys;
    private int tested;
    private int dropped;
    private double gain = 1;

    /**
     * @param broadcast the join's relation
     * @param buildFields some fields of its key, bound to the rows that its {@code keys()} gives
     * @param columns the column that must equal each of those
     */
    public JoinFilter(Broadcast<?> broadcast, Expression[] buildFields, KeyColumn[] columns) {
        this.broadcast = broadcast;
        this.buildFields = buildFields;
        this.columns = columns;
    }

    /** A copy for one partition. */
    JoinFilter open() {
        return new JoinFilter(broadcast, buildFields, columns);
    }

    /** The part of its latest rows that it dropped, divided by the cost of a test. */
    double gain() {
        return gain;
    }

    /** Keeps those of the first {@code count} rows that may match, and returns their count. It overwrites the codes. */
    int retain(ColumnarBatch batch, int[] rows, int count, long[] codes) {
        if (count == 0 || pause.skips(count)) {
            return count;
        }
        int kept = keys().retain(rows, codes, KeyColumn.readCodes(columns, batch, rows, count, codes));
        tested += count;
        dropped += count - kept;
        if (tested >= SAMPLE_ROWS) {
            int cost = Arrays.stream(columns).anyMatch(KeyColumn::isHashed) ? HASHING_COST : 1;
            gain = (double) dropped / tested / cost;
            tested = 0;
            dropped = 0;
            if (gain < MIN_GAIN) {
                pause.start();
            }
        }
        return kept;
    }

    private KeySet keys() {
        if (keys == null) {
            HashedRelation relation = (HashedRelation) broadcast.value();
            keys = SETS.get(relation, Arrays.asList(buildFields), () -> KeySet.of(to -> giveCodes(relation, to)));
        }
        return keys;
    }

    private void giveCodes(HashedRelation relation, LongConsumer to) {
        for (Iterator<InternalRow> all = relation.keys(); all.hasNext(); ) {
            InternalRow key = all.next();
            long code = 0;
            for (int field = 0; field < columns.length; field++) {
                code = columns[field].extend(code, buildFields[field].eval(key));
            }
            to.accept(code);
        }
    }
}
