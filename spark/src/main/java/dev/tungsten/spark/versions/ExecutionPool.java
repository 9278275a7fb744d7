package dev.tungsten.spark.versions;

import org.apache.spark.SparkEnv;
import org.apache.spark.memory.ExecutionMemoryPool;
import org.apache.spark.memory.MemoryManager;
import org.apache.spark.memory.MemoryMode;
import scala.Option;
import scala.collection.Iterator;
import scala.collection.mutable.Map;

/**
 * An executor's execution memory of one mode, as Spark divides it. {@link Probe} checks what it uses.
 *
 * <p>With N tasks that hold some or ask for it, each may have 1/N. One that is refused while it has under 1/2N waits,
 * with no time limit. Cached blocks give way to it, as far as they exceed their own region.
 */
public final class ExecutionPool {
    static final String BY_TASK = "memoryForTask";

    private final SparkEnv env;
    private final MemoryManager manager;
    private final MemoryMode mode;
    private final Map<Object, Object> byTask;
    private final long size;
    private final long cacheRegion;

    public ExecutionPool(SparkEnv env, MemoryMode mode, double storageFraction) {
        this.env = env;
        this.mode = mode;
        manager = env.memoryManager();
        boolean onHeap = mode == MemoryMode.ON_HEAP;
        ExecutionMemoryPool pool = onHeap ? manager.onHeapExecutionMemoryPool() : manager.offHeapExecutionMemoryPool();
        byTask = Fields.get(pool, ExecutionMemoryPool.class, BY_TASK);
        synchronized (manager) {
            size = free()
                    + cached()
                    + (onHeap ? manager.onHeapExecutionMemoryUsed() : manager.offHeapExecutionMemoryUsed());
        }
        cacheRegion = (long) (size * storageFraction);
    }

    public MemoryMode mode() {
        return mode;
    }

    /** Nothing is granted or released while this is held. */
    public Object lock() {
        return manager;
    }

    /** Acquires all of {@code bytes} or none, and never waits. */
    public boolean tryAcquire(long bytes, long attempt) {
        synchronized (manager) {
            if (free() < bytes && cached() > cacheRegion && heldBy(attempt) + bytes <= share()) {
                env.blockManager().memoryStore().evictBlocksToFreeSpace(Option.empty(), bytes - free(), mode);
            }
            // Asking only for free bytes ensures that Spark does not wait.
            long granted = free() < bytes ? 0 : manager.acquireExecutionMemory(bytes, attempt, mode);
            if (granted < bytes && knows(attempt)) {
                // Even a release of 0 takes a task that holds nothing out of N.
                release(granted, attempt);
            }
            return granted == bytes;
        }
    }

    public void release(long bytes, long attempt) {
        manager.releaseExecutionMemory(bytes, attempt, mode);
    }

    /** Whether a task counts among the N. The caller holds {@link #lock}. */
    public boolean knows(long attempt) {
        return byTask.contains(attempt);
    }

    /** Counts a task that holds nothing among the N, as Spark does while it waits. The caller holds {@link #lock}. */
    public void keepKnown(long attempt) {
        byTask.update(attempt, 0L);
    }

    /** Takes a task out of N if it holds nothing. The caller holds {@link #lock}. */
    public void forgetIfEmpty(long attempt) {
        if (knows(attempt)) {
            release(0, attempt);
        }
    }

    /** What a task holds beyond its 1/N, if another one could be waiting for that, and otherwise 0. */
    public long withheldBy(long attempt) {
        synchronized (manager) {
            long share = share();
            long least = Long.MAX_VALUE;
            for (Iterator<Object> held = byTask.valuesIterator(); held.hasNext(); ) {
                least = Math.min(least, (Long) held.next());
            }
            return least < share / 2 - free() ? Math.max(0, heldBy(attempt) - share) : 0;
        }
    }

    /**
     * Whether a refused request for {@code wanted} bytes gains if task {@code attempt} releases {@code bytes}. It does
     * if that task then holds nothing, which lowers N, or if too little memory is free.
     */
    public boolean gainsFrom(long attempt, long bytes, long wanted) {
        synchronized (manager) {
            return bytes > 0 && (bytes >= heldBy(attempt) || free() < wanted);
        }
    }

    /** Whether a request of this task would be granted anything now. */
    public boolean hasRoomFor(long attempt) {
        synchronized (manager) {
            return free() > 0 && heldBy(attempt) < share();
        }
    }

    /**
     * Whether a task holds under a quarter of its share among at least {@code tasks} tasks, and over a quarter of that
     * share is free.
     */
    public boolean hasRoomToSpare(long attempt, int tasks) {
        synchronized (manager) {
            long quarter = (size - cached()) / Math.max(tasks, byTask.size()) / 4;
            return heldBy(attempt) < quarter && free() > quarter;
        }
    }

    private long share() {
        return (size - Math.min(cached(), cacheRegion)) / Math.max(1, byTask.size());
    }

    private long heldBy(long attempt) {
        return byTask.contains(attempt) ? (Long) byTask.apply(attempt) : 0;
    }

    private long free() {
        return (mode == MemoryMode.ON_HEAP ? manager.maxOnHeapStorageMemory() : manager.maxOffHeapStorageMemory())
                - cached();
    }

    private long cached() {
        return mode == MemoryMode.ON_HEAP ? manager.onHeapStorageMemoryUsed() : manager.offHeapStorageMemoryUsed();
    }
}
