package dev.tungsten.spark;

import org.apache.spark.TaskContext;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.TaskMemoryManager;
import org.apache.spark.util.TaskCompletionListener;

/** An operator whose memory cannot be spilled, as a hash join's table cannot. */
final class Unspillable extends MemoryConsumer {
    private Unspillable(TaskMemoryManager manager) {
        super(manager, 1 << 20, manager.getTungstenMemoryMode());
    }

    /** Asks for memory until the current task ends, and returns what is granted. */
    static long takeForGood(long bytes) {
        Unspillable table = new Unspillable(TaskContext.get().taskMemoryManager());
        TaskContext.get().addTaskCompletionListener((TaskCompletionListener) done -> table.freeMemory(table.getUsed()));
        return table.acquireMemory(bytes);
    }

    @Override
    public long spill(long size, MemoryConsumer trigger) {
        return 0;
    }
}
