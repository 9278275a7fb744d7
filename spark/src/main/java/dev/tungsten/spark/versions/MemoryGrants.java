package dev.tungsten.spark.versions;

import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.MemoryManager;
import org.apache.spark.memory.TaskMemoryManager;
import org.apache.spark.util.collection.Spillable;

/** Operations on execution memory that Spark's {@code TaskMemoryManager} lacks. {@link Probe} checks what they use. */
public final class MemoryGrants {
    static final String USED = "used";
    static final String THRESHOLD = "myMemoryThreshold";
    static final String CONSUMERS = "consumers";

    private MemoryGrants() {}

    /** Acquires as much of {@code bytes} as can be had without a spill by any consumer of the task. */
    public static void acquireIfFree(MemoryConsumer consumer, long bytes, TaskContext context) {
        MemoryManager executors = SparkEnv.get().memoryManager();
        // Spark takes these locks in this order too. They keep what was found free from going to another task.
        synchronized (context.taskMemoryManager()) {
            synchronized (executors) {
                long free = executors.acquireExecutionMemory(bytes, context.taskAttemptId(), consumer.getMode());
                if (free > 0) {
                    executors.releaseExecutionMemory(free, context.taskAttemptId(), consumer.getMode());
                    consumer.acquireMemory(free);
                }
            }
        }
    }

    /**
     * Moves a consumer's memory to a collection, as if that had acquired it. Memory that was freed instead could go to
     * another task while the objects that it stands for are still on the heap.
     */
    public static void transfer(MemoryConsumer from, Spillable<?> to, TaskContext context) {
        TaskMemoryManager manager = context.taskMemoryManager();
        synchronized (manager) {
            long bytes = from.getUsed();
            addUsed(from, -bytes);
            addUsed(to, bytes);
            Fields.set(to, Spillable.class, THRESHOLD, Fields.<Long>get(to, Spillable.class, THRESHOLD) + bytes);
            enlist(to, context);
        }
    }

    /** Makes a consumer one that Spark asks to spill. Spark does so only for those that have asked it for memory. */
    public static void enlist(MemoryConsumer consumer, TaskContext context) {
        TaskMemoryManager manager = context.taskMemoryManager();
        synchronized (manager) {
            Fields.<Set<MemoryConsumer>>get(manager, TaskMemoryManager.class, CONSUMERS)
                    .add(consumer);
        }
    }

    /** The count is a plain number in older versions, and an atomic one in newer ones. */
    private static void addUsed(MemoryConsumer consumer, long bytes) {
        Object used = Fields.get(consumer, MemoryConsumer.class, USED);
        if (used instanceof AtomicLong) {
            ((AtomicLong) used).addAndGet(bytes);
        } else {
            Fields.set(consumer, MemoryConsumer.class, USED, (Long) used + bytes);
        }
    }
}
