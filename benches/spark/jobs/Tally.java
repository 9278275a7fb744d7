import java.util.Locale;
import java.util.concurrent.TimeoutException;
import org.apache.spark.FetchFailed;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;

/** Adds up the metrics of the tasks that end between its creation and {@link #finish}. */
public final class Tally extends SparkListener {
    private final SparkContext context;
    private long bytes;
    private long spilled;
    private long mapTasks;
    private long nativeWrites;
    private long failedFetches;

    public Tally(SparkContext context) {
        this.context = context;
        context.addSparkListener(this);
    }

    @Override
    public void onTaskEnd(SparkListenerTaskEnd task) {
        failedFetches += task.reason() instanceof FetchFailed ? 1 : 0;
        if (task.taskInfo().successful()) {
            bytes += task.taskMetrics().shuffleWriteMetrics().bytesWritten();
            spilled += task.taskMetrics().diskBytesSpilled();
            mapTasks += task.taskType().equals("ShuffleMapTask") ? 1 : 0;
            nativeWrites +=
                    task.taskInfo().accumulables().count(it -> it.name().contains("map tasks written by Tungsten"));
        }
    }

    /** Returns the sums as JSON. */
    public String finish() throws TimeoutException {
        context.listenerBus().waitUntilEmpty();
        context.removeSparkListener(this);
        return String.format(
                Locale.ROOT,
                "{\"bytes\": %d, \"spilled\": %d, \"map_tasks\": %d, \"native_writes\": %d, \"failed_fetches\": %d}",
                bytes,
                spilled,
                mapTasks,
                nativeWrites,
                failedFetches);
    }
}
