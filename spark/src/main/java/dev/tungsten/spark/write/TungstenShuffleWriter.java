package dev.tungsten.spark.write;

import dev.tungsten.spark.config.Settings;
import dev.tungsten.spark.versions.SparkVersions;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.function.LongConsumer;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.shuffle.IndexShuffleBlockResolver;
import org.apache.spark.shuffle.ShuffleWriteMetricsReporter;
import org.apache.spark.shuffle.ShuffleWriter;
import scala.Option;
import scala.Product2;
import scala.collection.Iterator;

/** One map task as Spark sees it: records in, files committed through Spark's resolver, metrics out. */
public final class TungstenShuffleWriter<K, V> extends ShuffleWriter<K, V> {
    /** In memory a record also has a length, a pointer, and the sort's scratch for that pointer. */
    private static final int BYTES_BESIDE_A_RECORD = 4 + 8 + 8;

    private final NativeWriter writer;
    private final ShuffleDependency<K, V, ?> dependency;
    private final long mapId;
    private final TaskContext context;
    private final ShuffleWriteMetricsReporter metrics;
    /** Called after a successful write, with the bytes that were spilled to disk. */
    private final LongConsumer onWritten;

    private final IndexShuffleBlockResolver resolver;
    private final Settings settings;
    private long[] lengths;
    /** What Spark's codec would have written, where the planner is told that in place of the lengths. */
    private long[] estimates;

    private MapStatus status;
    private boolean stopped;

    public TungstenShuffleWriter(
            NativeWriter writer,
            ShuffleDependency<K, V, ?> dependency,
            long mapId,
            ShuffleWriteMetricsReporter metrics,
            LongConsumer onWritten,
            IndexShuffleBlockResolver resolver,
            Settings settings) {
        this.writer = writer;
        this.dependency = dependency;
        this.mapId = mapId;
        this.context = writer.task().context();
        this.metrics = metrics;
        this.onWritten = onWritten;
        this.resolver = resolver;
        this.settings = settings;
    }

    @Override
    public void write(Iterator<Product2<K, V>> records) throws IOException {
        try {
            long count = copy(records);
            NativeWriter.Outcome outcome = commit();
            report(count, outcome);
            // If an earlier attempt won, the resolver has put its lengths in the array.
            lengths = outcome.lengths;
            long checksum = SelfWritingRows.checksumOfInput(records).orElse(outcome.rowChecksum);
            status = SparkVersions.mapStatus(
                    SparkEnv.get().blockManager().shuffleServerId(), reportedSizes(), mapId, checksum);
        } finally {
            writer.close();
        }
    }

    /** Returns the number of records. */
    private long copy(Iterator<Product2<K, V>> records) throws IOException {
        if (ObjectRecords.areIn(dependency)) {
            return ObjectRecords.copy(records, dependency, writer, settings);
        }
        if (!SparkVersions.hasSqlRows(dependency)) {
            return SerializedRecords.copy(records, dependency, writer.batch);
        }
        return records instanceof SelfWritingRows
                ? ((SelfWritingRows) records).writeTo(writer)
                : SqlRows.copy(records, dependency.partitioner(), writer);
    }

    private NativeWriter.Outcome commit() throws IOException {
        File data = resolver.createTempFile(resolver.getDataFile(dependency.shuffleId(), mapId));
        try {
            NativeWriter.Outcome outcome = writer.finish(data);
            if (outcome.plainLengths != null) {
                estimates = PlannerSizes.estimate(data, outcome.lengths, outcome.plainLengths);
            }
            long[] checksums = settings.checksums ? outcome.checksums : new long[0];
            resolver.writeMetadataFileAndCommit(dependency.shuffleId(), mapId, outcome.lengths, checksums, data);
            return outcome;
        } finally {
            Files.deleteIfExists(data.toPath());
        }
    }

    /** The sizes for the planner and the fetch limits. Fetched ranges and byte metrics come from the index instead. */
    private long[] reportedSizes() {
        if (estimates == null) {
            return lengths;
        }
        int understatement = settings.maxUnderstatement();
        long[] sizes = new long[lengths.length];
        for (int partition = 0; partition < sizes.length; partition++) {
            // Spark fetches exactly the partitions whose size is not 0.
            long least = (lengths[partition] + understatement - 1) / understatement;
            sizes[partition] = least == 0 ? 0 : Math.max(least, estimates[partition]);
        }
        return sizes;
    }

    private void report(long records, NativeWriter.Outcome outcome) {
        metrics.incRecordsWritten(records);
        metrics.incBytesWritten(outcome.bytes);
        metrics.incWriteTime(outcome.writeNanos);
        writer.task().countSpill(outcome.diskBytesSpilled, outcome.memoryBytesSpilled);
        // Fixed buffers that no record has touched are left out, as Spark's own writers leave theirs out.
        long filled = outcome.recordBytes + records * BYTES_BESIDE_A_RECORD;
        context.taskMetrics().incPeakExecutionMemory(Math.min(outcome.peakMemory, filled));
        if (SparkVersions.hasSqlRows(dependency) && records > 0) {
            SqlRows.reportDataSize(dependency, outcome.recordBytes - records * Integer.BYTES);
        }
        onWritten.accept(outcome.diskBytesSpilled);
    }

    @Override
    public Option<MapStatus> stop(boolean success) {
        writer.close();
        boolean first = !stopped;
        stopped = true;
        if (first && success && status == null) {
            throw new IllegalStateException("stop(true) was called without a successful write");
        }
        return Option.apply(first && success ? status : null);
    }

    @Override
    public long[] getPartitionLengths() {
        return lengths;
    }
}
