package dev.tungsten.spark.report;

import java.io.Serializable;
import org.apache.spark.util.CollectionAccumulator;
import scala.Tuple2;

/**
 * Tells the driver what a task did. It is an accumulator, so it comes with the task's result, and a task that fails
 * counts for nothing. It holds only Spark's and Scala's classes, which every class loader shares.
 */
public final class TaskReport implements Serializable {
    private static final long serialVersionUID = 1;

    /** Pairs of a name in {@link Totals} and an amount. */
    public final CollectionAccumulator<Tuple2<String, Long>> counts;

    public TaskReport(CollectionAccumulator<Tuple2<String, Long>> counts) {
        this.counts = counts;
    }

    public void took(Work work) {
        addOnce(work.key);
    }

    public void left(Work work, String reason) {
        addOnce(Totals.fallback(work, reason));
    }

    /** Counts what a writer or an operator has spilled, once it has ended. */
    public void spilled(long bytes) {
        if (bytes > 0) {
            counts.add(new Tuple2<>(Totals.SPILLS, 1L));
            counts.add(new Tuple2<>(Totals.SPILLED_BYTES, bytes));
        }
    }

    /** A task counts once, even if it sorts many partitions. */
    private void addOnce(String name) {
        Tuple2<String, Long> one = new Tuple2<>(name, 1L);
        if (!counts.value().contains(one)) {
            counts.add(one);
        }
    }
}
