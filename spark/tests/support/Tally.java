package dev.tungsten.spark;

import org.apache.spark.FetchFailed;
import org.apache.spark.executor.TaskMetrics;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;

/** Adds up what Spark's UI would show of finished tasks. */
final class Tally extends SparkListener {
    long mapTasks;
    long nativeWrites;
    long fetchFailures;
    long recordsWritten;
    long bytesWritten;
    long writeNanos;
    long recordsRead;
    long bytesRead;
    long remoteBytesRead;
    /** The exchange's own count, in the SQL tab. */
    long exchangeRecordsRead;

    long blocksRead;
    long mergedBlocksRead;
    long resultTasks;
    long diskBytesSpilled;
    long memoryBytesSpilled;
    long peakMemory;
    /** The bytes that result tasks spilled to disk. The three figures above are those of map tasks. */
    long reducersSpilled;

    long failedTasksSpilled;
    long killedTasks;

    @Override
    public void onTaskEnd(SparkListenerTaskEnd task) {
        fetchFailures += task.reason() instanceof FetchFailed ? 1 : 0;
        killedTasks += task.taskInfo().killed() ? 1 : 0;
        if (!task.taskInfo().successful() || task.taskMetrics() == null) {
            failedTasksSpilled +=
                    task.taskMetrics() == null ? 0 : task.taskMetrics().diskBytesSpilled();
            return;
        }
        TaskMetrics metrics = task.taskMetrics();
        recordsRead += metrics.shuffleReadMetrics().recordsRead();
        bytesRead += metrics.shuffleReadMetrics().totalBytesRead();
        remoteBytesRead += metrics.shuffleReadMetrics().remoteBytesRead();
        var exchange = task.taskInfo().accumulables().find(it -> it.name().contains("records read"));
        exchangeRecordsRead +=
                exchange.isDefined() ? (Long) exchange.get().update().get() : 0;
        blocksRead += metrics.shuffleReadMetrics().totalBlocksFetched();
        mergedBlocksRead += metrics.shuffleReadMetrics().localMergedBlocksFetched()
                + metrics.shuffleReadMetrics().remoteMergedBlocksFetched();
        resultTasks += task.taskType().equals("ResultTask") ? 1 : 0;
        if (task.taskType().equals("ShuffleMapTask")) {
            mapTasks++;
            nativeWrites +=
                    task.taskInfo().accumulables().count(it -> it.name().contains(TungstenHandle.NATIVE_WRITES));
            recordsWritten += metrics.shuffleWriteMetrics().recordsWritten();
            bytesWritten += metrics.shuffleWriteMetrics().bytesWritten();
            writeNanos += metrics.shuffleWriteMetrics().writeTime();
            diskBytesSpilled += metrics.diskBytesSpilled();
            memoryBytesSpilled += metrics.memoryBytesSpilled();
            peakMemory = Math.max(peakMemory, metrics.peakExecutionMemory());
        } else {
            reducersSpilled += metrics.diskBytesSpilled();
        }
    }
}
