package dev.tungsten.spark.differential;

import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.FetchFailed;
import org.apache.spark.scheduler.AccumulableInfo;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;

/** Adds up what our side's tasks did. Read it only when the listener bus is empty. */
final class Activity extends SparkListener {
    private static final Pattern NATIVE_ROWS = Pattern.compile("number of rows (\\w+) natively");

    /** The metric nativeRows of our nodes, by what they did with the rows. No entry is zero. */
    final Map<String, Long> nativeRows = new TreeMap<>();

    long nativeWrites;
    long spills;
    long fetchFailures;

    @Override
    public void onTaskEnd(SparkListenerTaskEnd task) {
        fetchFailures += task.reason() instanceof FetchFailed ? 1 : 0;
        spills += task.taskMetrics() != null && task.taskMetrics().diskBytesSpilled() > 0 ? 1 : 0;
        for (var all = task.taskInfo().accumulables().iterator(); all.hasNext(); ) {
            AccumulableInfo metric = all.next();
            String name = metric.name().isDefined() ? metric.name().get() : "";
            nativeWrites += name.equals("map tasks written by Tungsten") ? 1 : 0;
            Matcher title = NATIVE_ROWS.matcher(name);
            if (title.matches() && metric.update().get() instanceof Long rows && rows > 0) {
                nativeRows.merge(title.group(1), rows, Long::sum);
            }
        }
    }

    long allNativeRows() {
        return nativeRows.values().stream().mapToLong(rows -> rows).sum();
    }

    @Override
    public String toString() {
        return "%d map tasks written by Tungsten, native rows %s, %d tasks that spilled, %d fetch failures"
                .formatted(nativeWrites, nativeRows, spills, fetchFailures);
    }
}
