package dev.tungsten.spark.jni;

import java.io.IOException;

/**
 * The shuffle's functions in the native library, which {@link NativeLibrary} loads. A handle that is not open
 * gives an {@link IllegalStateException}, and a panic gives a {@link RuntimeException}.
 */
public final class Native {
    /** The budget cannot grant the least memory that a writer or an operator needs. */
    public static final class BudgetTooSmall extends IOException {
        private static final long serialVersionUID = 1;

        BudgetTooSmall(String message) {
            super(message);
        }
    }

    private Native() {}

    static native String version();

    /** With a block size of 0, the codec's blocks follow the CPU's caches. */
    public static native long openPool(long bytes, int taskSlots, int blockSize);

    /** The bytes that tasks hold of the pool. */
    public static native long poolUsed(long pool);

    public static native void closePool(long pool);

    /**
     * Opens a task, with buffers sized for a share of memory among this many {@code tasks}.
     *
     * <p>Runs that leave native memory go to {@code heapPages}, unless that is null, and then to disk. If
     * {@code consumer} is an {@code OffHeapConsumer}, fixed buffers come from the pool and all else from Spark's
     * {@code offHeapBytes}. If it is null, everything comes from the pool. A barrier task waits only briefly for
     * memory. With {@code encryptSpills}, all of the task's spills are encrypted.
     */
    public static native long openTask(
            long pool,
            int tasks,
            Object heapPages,
            Object consumer,
            long offHeapBytes,
            boolean barrier,
            boolean encryptSpills);

    /** Spills all that the task can. Any thread may call it, even once the task is closed. */
    public static native void spill(long task) throws IOException;

    /**
     * Moves runs from the heap to disk until {@code bytes} are freed, and returns the bytes freed. Any thread may call
     * it, even once the task is closed.
     */
    public static native long returnHeap(long task, long bytes) throws IOException;

    /** All bytes of runs that the task has written to disk, by work that failed too. */
    public static native long spilledBytes(long task);

    /** Whether other tasks need pool memory that this one holds. It is false once the task is closed. */
    public static native boolean isOverShare(long task);

    /** Makes the task's current or next call fail. Any thread may call it, even once the task is closed. */
    public static native void cancel(long task);

    public static native void closeTask(long task);

    /** Waits for the writer's fixed buffers. A packed writer that is refused them holds them beyond the pool. */
    public static native long openWriter(
            long task,
            int partitions,
            String codec,
            int level,
            String checksum,
            long spillAfterRecords,
            long spillAfterBytes,
            boolean sync,
            String[] spillFolders,
            boolean rowChecksums,
            boolean plainLengths,
            boolean usesSpareHeap,
            int batchSize)
            throws IOException;

    /** The address is valid until the writer is finished or closed. */
    public static native long batchAddress(long writer);

    /** Writes the entries in the first {@code bytes} of the batch, and returns that number. */
    public static native int write(long writer, int bytes) throws IOException;

    /**
     * Writes the data file, frees the writer's memory, fills the arrays and returns the file's length.
     * {@code plainLengths} is null unless the writer was opened to count them. With a {@code key}, the file is
     * encrypted.
     */
    public static native long finish(
            long writer, String path, byte[] key, long[] lengths, long[] checksums, long[] plainLengths, long[] figures)
            throws IOException;

    public static native void closeWriter(long writer);

    /**
     * Decodes whole packed or LZ4 blocks between {@code start} and {@code end} into the output's range. Returns,
     * from the top: 32 bits of bytes produced, 31 of bytes consumed, and whether an end mark came last.
     */
    public static native long decode(boolean packed, byte[] buffer, int start, int end, int output, int outputEnd)
            throws IOException;
}
