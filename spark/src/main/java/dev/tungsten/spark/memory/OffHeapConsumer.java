package dev.tungsten.spark.memory;

import java.io.IOException;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.MemoryMode;
import org.apache.spark.memory.TaskMemoryManager;

/** A native task's account with Spark's off-heap memory. Each side can make the other spill. */
final class OffHeapConsumer extends MemoryConsumer {
    /** The bytes granted. Spark's own count is not atomic in every version, and another thread may spill. */
    private final AtomicLong held = new AtomicLong();

    private final NativeTask task;

    OffHeapConsumer(TaskMemoryManager manager, NativeTask task) {
        super(manager, manager.pageSizeBytes(), MemoryMode.OFF_HEAP);
        this.task = task;
    }

    @Override
    public long getUsed() {
        return held.get();
    }

    @Override
    public long spill(long size, MemoryConsumer trigger) throws IOException {
        if (trigger == this) {
            // Our own request is refused instead, and native code then spills outside Spark's lock.
            return 0;
        }
        long before = held.get();
        task.spill();
        return Math.max(0, before - held.get());
    }

    /** Native code calls it before it asks for memory that it could do without. */
    boolean isYielding() {
        return task.isYielding();
    }

    /** Native code calls it for memory. An exception cannot pass through that code, so it aborts the task instead. */
    long grant(long bytes) {
        try {
            long granted = taskMemoryManager.acquireExecutionMemory(bytes, this);
            held.addAndGet(granted);
            return granted;
        } catch (Throwable cause) {
            task.abort(cause);
            return 0;
        }
    }

    /** Native code calls it to give memory back. Returns what is still held. */
    long takeBack(long bytes) {
        try {
            task.charge.release(() -> taskMemoryManager.releaseExecutionMemory(bytes, this));
        } catch (Throwable cause) {
            task.abort(cause);
        }
        return held.addAndGet(-bytes);
    }
}
