package dev.tungsten.spark;

import dev.tungsten.spark.jni.Native;
import dev.tungsten.spark.memory.NativeExecutor;
import java.io.IOException;

/** A native task that holds all but a few KiB of an empty pool until it is closed, and cannot spill them. */
final class FullPool implements AutoCloseable {
    private final long task;
    private final long writer;

    FullPool() throws IOException {
        NativeExecutor executor = NativeExecutor.get();
        // A task that expects many neighbours sizes its writers for a tiny share, so two of them cost the same.
        task = Native.openTask(executor.pool(), 1000, null, null, 0, false, false);
        long probe = openWriter(task, 8);
        long fixed = executor.poolUsed();
        Native.closeWriter(probe);
        writer = openWriter(task, (int) (executor.resources.poolBytes - fixed - (16 << 10)) / 8 * 8);
    }

    /** A writer of that task, which holds its batch of {@code batchSize} bytes for as long as it is open. */
    static long openWriter(long task, int batchSize) throws IOException {
        return Native.openWriter(
                task, 1, "lz4", 1, "CRC32", 1, 1, false, new String[0], false, false, false, batchSize);
    }

    @Override
    public void close() {
        Native.closeWriter(writer);
        Native.closeTask(task);
    }
}
