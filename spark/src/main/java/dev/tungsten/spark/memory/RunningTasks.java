package dev.tungsten.spark.memory;

import dev.tungsten.spark.versions.Probe;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.TaskContext;
import org.apache.spark.memory.TaskMemoryManager;
import org.apache.spark.util.TaskCompletionListener;

/**
 * The tasks that are running on this executor, native or not. The plug-in enters each when it starts. Without the
 * plug-in, a task is entered when it first uses a shuffle.
 */
public final class RunningTasks {
    /** The key is the task's memory manager, since a barrier task has two contexts. */
    private static final Map<TaskMemoryManager, Reclaimer> RUNNING = new ConcurrentHashMap<>();

    private RunningTasks() {}

    /** Counts the task until it completes, and gives it a {@link Reclaimer}. Further calls do nothing. */
    public static void enter(TaskContext context) {
        TaskMemoryManager memory = Probe.obstacle().isPresent() ? null : context.taskMemoryManager();
        if (memory != null
                && !RUNNING.containsKey(memory)
                && RUNNING.putIfAbsent(memory, new Reclaimer(context)) == null) {
            context.addTaskCompletionListener((TaskCompletionListener) done -> RUNNING.remove(memory));
        }
    }

    /**
     * How many tasks this one should expect to share memory with, itself included. A stage's tasks start one after
     * another, so it expects twice as many as are running, if there are slots and partitions for them.
     */
    static int expectedBeside(TaskContext context, int slots) {
        int running = Math.max(1, RUNNING.size());
        return Math.min(slots, Math.max(running, Math.min(2 * running, context.numPartitions())));
    }
}
