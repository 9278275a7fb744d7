package dev.tungsten.spark.read;

import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.util.TaskCompletionListener;

/**
 * Counts the records read, and reports many at a time, because Spark's reporter costs as much as reading a short row.
 * What a task has read when it stops early is reported on its completion.
 */
final class RecordCount implements TaskCompletionListener {
    long unreported;

    private final TaskContext context;
    private final ShuffleReadMetricsReporter metrics;

    RecordCount(TaskContext context, ShuffleReadMetricsReporter metrics) {
        this.context = context;
        this.metrics = metrics;
        context.addTaskCompletionListener(this);
    }

    void report() {
        if (unreported > 0) {
            metrics.incRecordsRead(unreported);
            unreported = 0;
        }
    }

    /** Also adds the reader's metrics to the task's, as Spark's reader does after its last record. */
    void reportToTask() {
        report();
        context.taskMetrics().mergeShuffleReadMetrics();
    }

    @Override
    public void onTaskCompletion(TaskContext completed) {
        report();
    }
}
