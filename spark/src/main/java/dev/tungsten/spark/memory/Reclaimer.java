package dev.tungsten.spark.memory;

import dev.tungsten.spark.objects.HeapCharge;
import dev.tungsten.spark.versions.ExecutionPool;
import dev.tungsten.spark.versions.MemoryGrants;
import java.io.IOException;
import org.apache.spark.TaskContext;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.util.collection.Spillable;

/**
 * Takes execution memory back from the native code of other tasks, for an operator that would otherwise fail.
 *
 * <p>Spark divides that memory among the tasks that hold some, and spills only within a task. Its own writer often
 * holds none where ours does, so a hash join that fits under stock Spark could be refused beside ours. This consumer
 * holds nothing, but Spark asks it to spill when a request of its task falls short.
 */
final class Reclaimer extends MemoryConsumer {
    private final TaskContext context;
    private final ExecutionPool pool = NativeExecutor.get().executionPool;
    /**
     * What the task held when {@link #spill} last had Spark retry without freeing anything. It prevents an endless
     * loop.
     */
    private long heldAtRetry = -1;

    Reclaimer(TaskContext context) {
        super(context.taskMemoryManager(), 0, context.taskMemoryManager().getTungstenMemoryMode());
        this.context = context;
        MemoryGrants.enlist(this, context);
    }

    /** Claims one byte if it could help, since Spark asks only consumers that hold something, and the smallest last. */
    @Override
    public long getUsed() {
        return NativeTask.othersThan(context).anyMatch(task -> task.executionMemory() > 0) || hasRoomAgain() ? 1 : 0;
    }

    /** Spark asks again for as long as this frees something, so one task yields at a time. */
    @Override
    public long spill(long size, MemoryConsumer trigger) throws IOException {
        // These consumers spill by themselves once they are refused.
        if (trigger instanceof Spillable || trigger instanceof HeapCharge || trigger instanceof OffHeapConsumer) {
            return 0;
        }
        // The requester spills first, as Spark would have it do next. If it can, it needs no other task's memory.
        long own = trigger.getUsed() > 0 ? trigger.spill(size, trigger) : 0;
        if (own > 0) {
            return own;
        }
        for (NativeTask other : NativeTask.othersThan(context).toArray(NativeTask[]::new)) {
            long freed = other.yieldTo(context, size);
            if (freed > 0) {
                return freed;
            }
        }
        if (!hasRoomAgain()) {
            return 0;
        }
        heldAtRetry = taskMemoryManager.getMemoryConsumptionForThisTask();
        return size;
    }

    /**
     * Whether a retry could succeed. Another task may have released memory just after the request fell short, and Spark
     * retries only if a consumer reports that it freed some.
     */
    private boolean hasRoomAgain() {
        return pool.hasRoomFor(context.taskAttemptId())
                && taskMemoryManager.getMemoryConsumptionForThisTask() != heldAtRetry;
    }
}
