package dev.tungsten.spark.memory;

import dev.tungsten.spark.versions.ExecutionPool;
import java.util.function.BooleanSupplier;
import org.apache.spark.TaskContext;

/**
 * Changes what a task holds of Spark's execution memory, from any thread.
 *
 * <p>Spark removes a task from its pool's map when the task releases its last byte, and a request that the task is
 * waiting on then fails. So when another thread releases that byte, the task's entry is put back, and stays until the
 * task has no request under way.
 */
final class ExecutionCharge {
    private final NativeExecutor executor;
    private final TaskContext context;
    private volatile boolean keptKnown;

    ExecutionCharge(NativeExecutor executor, TaskContext context) {
        this.executor = executor;
        this.context = context;
    }

    /**
     * Runs {@code change}, which must not wait, under the lock of the executor's execution memory, and returns its
     * result.
     */
    boolean change(BooleanSupplier change) {
        ExecutionPool pool = executor.executionPool;
        long attempt = context.taskAttemptId();
        synchronized (pool.lock()) {
            boolean known = pool.knows(attempt);
            boolean result = change.getAsBoolean();
            TaskContext caller = TaskContext.get();
            if (known && !pool.knows(attempt) && (caller == null || caller.taskAttemptId() != attempt)) {
                pool.keepKnown(attempt);
                if (!keptKnown) {
                    keptKnown = true;
                    executor.spillInBackground(this::forget);
                }
            }
            return result;
        }
    }

    /** Like {@link #change}, for one that cannot be refused. */
    void release(Runnable release) {
        change(() -> {
            release.run();
            return true;
        });
    }

    /** Whether the task may still count among those that share Spark's memory, although it holds none. */
    boolean isKeptKnown() {
        return keptKnown;
    }

    /**
     * Removes the task's empty entry once no request is waiting. A waiting one holds the task's memory manager's lock.
     */
    private void forget() {
        ExecutionPool pool = executor.executionPool;
        synchronized (context.taskMemoryManager()) {
            synchronized (pool.lock()) {
                pool.forgetIfEmpty(context.taskAttemptId());
                keptKnown = false;
            }
        }
    }
}
