package dev.tungsten.spark.write;

import dev.tungsten.spark.config.Settings;
import dev.tungsten.spark.jni.Native;
import dev.tungsten.spark.memory.NativeTask;
import dev.tungsten.spark.read.TungstenShuffleReader;
import dev.tungsten.spark.versions.SparkVersions;
import java.io.File;
import java.io.IOException;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkEnv;

/** One map task's native writer, and the batch in which records cross to it. */
public final class NativeWriter implements AutoCloseable {
    /** What a finished writer reports. */
    static final class Outcome {
        long[] lengths;
        long[] checksums;
        /** Each partition's bytes before compression. It is null unless these are packed SQL rows. */
        long[] plainLengths;

        long recordBytes;
        long bytes;
        long writeNanos;
        long diskBytesSpilled;
        long memoryBytesSpilled;
        long peakMemory;
        long rowChecksum;
    }

    /** Flush it before native code writes to {@link #handle}, so that records stay in order. */
    public final Batch batch = new Batch(this::write);

    private final NativeTask task;
    private final int partitions;
    private final boolean countsPlainLengths;
    private final long handle;

    /**
     * Waits for the writer's fixed buffers. If they are refused, it throws {@link Native.BudgetTooSmall}, unless the
     * codec is packed: that writer holds them beyond the pool.
     */
    public NativeWriter(NativeTask task, ShuffleDependency<?, ?, ?> dependency, String codec, Settings settings)
            throws IOException {
        this.task = task;
        partitions = dependency.partitioner().numPartitions();
        countsPlainLengths = codec.equals(Settings.PACKED) && TungstenShuffleReader.hasPlainRows(dependency);
        handle = task.call(() -> Native.openWriter(
                task.handle(),
                partitions,
                codec,
                settings.level,
                settings.checksumAlgorithm,
                settings.spillAfterRecords,
                settings.spillAfterBytes,
                settings.sync,
                task.spillFolders(),
                SparkVersions.wantsRowChecksums(dependency),
                countsPlainLengths,
                // Up to the threshold Spark's own writer needs no heap, so ours keeps its runs compressed.
                partitions > settings.bypassThreshold,
                Batch.SIZE));
        // Spark does not stop a writer after an Error.
        task.onClose(this::close);
        batch.attach(Native.batchAddress(handle));
        task.keepHeapSoftly();
    }

    /** The number by which native code finds this writer. */
    public long handle() {
        return handle;
    }

    public NativeTask task() {
        return task;
    }

    private void write(int bytes) throws IOException {
        task.call(() -> Native.write(handle, bytes));
    }

    Outcome finish(File data) throws IOException {
        batch.flush();
        batch.detach();
        Outcome outcome = new Outcome();
        outcome.lengths = new long[partitions];
        outcome.checksums = new long[partitions];
        outcome.plainLengths = countsPlainLengths ? new long[partitions] : null;
        byte[] key = SparkEnv.get().securityManager().getIOEncryptionKey().getOrElse(() -> null);
        long[] figures = new long[6];
        outcome.bytes = task.merge(() -> Native.finish(
                handle, data.getPath(), key, outcome.lengths, outcome.checksums, outcome.plainLengths, figures));
        outcome.recordBytes = figures[0];
        outcome.writeNanos = figures[1];
        outcome.diskBytesSpilled = figures[2];
        outcome.memoryBytesSpilled = figures[3];
        outcome.peakMemory = figures[4];
        outcome.rowChecksum = figures[5];
        return outcome;
    }

    @Override
    public void close() {
        batch.detach();
        Native.closeWriter(handle);
    }
}
