package dev.tungsten.spark.memory;

import dev.tungsten.spark.versions.ExecutionPool;
import dev.tungsten.spark.versions.MemoryGrants;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.util.Deque;
import java.util.concurrent.ConcurrentLinkedDeque;
import org.apache.spark.TaskContext;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.MemoryMode;

/**
 * Lends pages of the heap to a task's native runs, and charges them to the task's execution memory.
 *
 * <p>Pages are lent in the middle of a native spill, which other threads may be waiting for. So a request never waits,
 * makes no other consumer spill, and does not take the lock of the task's memory manager.
 */
final class HeapPages extends MemoryConsumer {
    /** Eight such arrays fill G1's smallest region with their headers, and none is humongous. */
    static final int PAGE_SIZE = 124 << 10;

    /** Pages that were given back. Reuse spares the collector copying new ones, and it may free these at any time. */
    private static final Deque<WeakReference<byte[]>> IDLE = new ConcurrentLinkedDeque<>();

    private final PageKeeper keeper = new PageKeeper();
    private final NativeTask task;
    private final ExecutionPool pool;
    private final HeapPressure pressure;
    private final long attempt;
    /** How many tasks are expected to share the pool. */
    private final int tasks;
    /** The bytes that are charged. This field and {@link #closed} change under the lock of {@link #pool}. */
    private volatile long held;

    private boolean closed;

    HeapPages(NativeTask task, TaskContext context, ExecutionPool pool, HeapPressure pressure, int tasks) {
        super(context.taskMemoryManager(), PAGE_SIZE, MemoryMode.ON_HEAP);
        this.task = task;
        this.pool = pool;
        this.pressure = pressure;
        this.tasks = tasks;
        attempt = context.taskAttemptId();
        MemoryGrants.enlist(this, context);
    }

    @Override
    public long getUsed() {
        return held;
    }

    @Override
    public long spill(long size, MemoryConsumer trigger) throws IOException {
        return task.returnHeap(size);
    }

    /** Native code calls it for a page. With null, that page's bytes go to disk. */
    byte[] lend() {
        if (!mayLend() || !charge()) {
            return null;
        }
        try {
            byte[] page = idleOrNew();
            if (keeper.add(page)) {
                return page;
            }
        } catch (OutOfMemoryError heapIsFull) {
            // The page is refused.
        }
        release(PAGE_SIZE);
        return null;
    }

    /** Whether native code may store runs uncompressed. Most of the task's share is saved for compressed runs. */
    boolean hasRoomToSpare() {
        return mayLend() && pool.hasRoomToSpare(attempt, tasks);
    }

    /** Native code calls it to give a page back. A page that was lost is null. */
    void takeBack(byte[] page) {
        keeper.remove(page);
        release(PAGE_SIZE);
        if (page != null) {
            IDLE.push(new WeakReference<>(page));
        }
    }

    /** From now on, the JVM frees the pages rather than throw an OutOfMemoryError. */
    void keepSoftly() {
        keeper.keepSoftly();
    }

    /**
     * Whether the JVM has freed the pages. If so, no task that keeps its pages softly is lent any again, so that this
     * task's next attempt cannot lose pages too.
     */
    boolean isLost() {
        boolean lost = keeper.isLost();
        if (lost) {
            pressure.hasTakenPages = true;
        }
        return lost;
    }

    /** Ends the charge. Another thread may still be giving pages back when Spark checks the task for leaks. */
    void close() {
        synchronized (pool.lock()) {
            closed = true;
            release(held);
        }
    }

    private boolean mayLend() {
        return !task.isYielding() && !pressure.isHigh() && !(pressure.hasTakenPages && keeper.isSoft());
    }

    private static byte[] idleOrNew() {
        for (WeakReference<byte[]> idle = IDLE.poll(); idle != null; idle = IDLE.poll()) {
            byte[] page = idle.get();
            if (page != null) {
                return page;
            }
        }
        return new byte[PAGE_SIZE];
    }

    private boolean charge() {
        synchronized (pool.lock()) {
            boolean granted = !closed && task.charge.change(() -> pool.tryAcquire(PAGE_SIZE, attempt));
            held += granted ? PAGE_SIZE : 0;
            return granted;
        }
    }

    private void release(long bytes) {
        synchronized (pool.lock()) {
            if (held > 0) {
                task.charge.release(() -> pool.release(bytes, attempt));
                held -= bytes;
            }
        }
    }
}
