package dev.tungsten.spark.read;

import dev.tungsten.spark.config.FetchSettings;
import dev.tungsten.spark.config.Settings;
import dev.tungsten.spark.versions.SparkVersions;
import java.io.InputStream;
import org.apache.spark.MapOutputTracker;
import org.apache.spark.MapSizesByExecutorId;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.serializer.SerializerManager;
import org.apache.spark.shuffle.BaseShuffleHandle;
import org.apache.spark.shuffle.BlockStoreShuffleReader;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.shuffle.ShuffleReader;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.ShuffleBlockFetcherIterator;
import org.apache.spark.util.SystemClock;
import scala.Function2;
import scala.Product2;
import scala.Tuple2;
import scala.Tuple3;
import scala.collection.Iterator;
import scala.collection.Seq;

/**
 * Reads a range of a shuffle through Spark's own fetcher, which keeps its retries, its diagnosis of corruption, its
 * limits and its metrics.
 *
 * <p>SQL rows are read where they lie in the decoded blocks. Any other record is an object that Spark's serializer
 * must make. A {@link Reducer} combines or sorts those, and for the rest Spark's reader has only its decoding replaced.
 */
public final class TungstenShuffleReader<K, C> implements ShuffleReader<K, C> {
    private final SparkEnv env = SparkEnv.get();
    private final BaseShuffleHandle<K, ?, C> handle;
    private final Decoding decoding;
    private final Settings settings;
    private final TaskContext context;
    private final ShuffleReadMetricsReporter metrics;
    private final MapSizesByExecutorId blocks;
    /** Whether neighbouring partitions of a map output may be fetched as one block. */
    private final boolean inBatches;
    /** The sum of the blocks' sizes. The fetcher goes through them all when it starts. */
    private long plannedBytes;

    public TungstenShuffleReader(
            BaseShuffleHandle<K, ?, C> handle,
            Decoding decoding,
            Settings settings,
            int startMap,
            int endMap,
            int startPartition,
            int endPartition,
            TaskContext context,
            ShuffleReadMetricsReporter metrics) {
        this.handle = handle;
        this.decoding = decoding;
        this.settings = settings;
        this.context = context;
        this.metrics = metrics;
        MapOutputTracker tracker = env.mapOutputTracker();
        int id = handle.shuffleId();
        blocks = handle.dependency().isShuffleMergeFinalizedMarked()
                ? tracker.getPushBasedShuffleMapSizesByExecutorId(id, startMap, endMap, startPartition, endPartition)
                : new MapSizesByExecutorId(
                        tracker.getMapSizesByExecutorId(id, startMap, endMap, startPartition, endPartition), true);
        inBatches =
                blocks.enableBatchFetch() && SortShuffleManager.canUseBatchFetch(startPartition, endPartition, context);
    }

    /** Whether a shuffle's records are SQL rows that are passed on as they come. */
    public static boolean hasPlainRows(ShuffleDependency<?, ?, ?> dependency) {
        return SparkVersions.hasSqlRows(dependency)
                && dependency.aggregator().isEmpty()
                && dependency.keyOrdering().isEmpty();
    }

    @Override
    public Iterator<Product2<K, C>> read() {
        if (!hasPlainRows(handle.dependency())) {
            return readObjects();
        }
        DecodedBlocks decoded = new DecodedBlocks(this::fetch, decoding, settings.fetch, context, metrics);
        decoded.plannedBytes = plannedBytes;
        return SqlRows.in(decoded, SparkVersions.fieldCount(handle.dependency().serializer()), context);
    }

    private Iterator<Product2<K, C>> readObjects() {
        ShuffleDependency<K, ?, C> dependency = handle.dependency();
        SerializerManager streams = decoding == Decoding.SPARK
                ? env.serializerManager()
                : new DecodingStreams(env, decoding == Decoding.PACKED);
        if (!Reducer.takes(dependency)) {
            return new BlockStoreShuffleReader<>(
                            handle,
                            blocks.iter(),
                            context,
                            metrics,
                            streams,
                            env.blockManager(),
                            env.mapOutputTracker(),
                            inBatches)
                    .read();
        }
        FetchedObjects records = new FetchedObjects(
                fetch(streams::wrapStream), dependency.serializer().newInstance(), context, metrics);
        return new Reducer(dependency, records, settings, context).read();
    }

    private <T extends Tuple2<?, ? extends Seq<Tuple3<BlockId, Object, Object>>>> T counted(T ofExecutor) {
        ofExecutor._2().iterator().foreach(block -> plannedBytes += (Long) block._2());
        return ofExecutor;
    }

    private Iterator<Tuple2<BlockId, InputStream>> fetch(Function2<BlockId, InputStream, InputStream> decode) {
        FetchSettings fetch = settings.fetch;
        // The fetcher goes by the sizes that the planner sees, which for packed rows may be below the real ones.
        boolean packedRows = decoding == Decoding.PACKED && SparkVersions.hasSqlRows(handle.dependency());
        int understatement = packedRows ? settings.maxUnderstatement() : 1;
        boolean batched = inBatches && handle.dependency().serializer().supportsRelocationOfSerializedObjects();
        return new ShuffleBlockFetcherIterator(
                        context,
                        env.blockManager().blockStoreClient(),
                        env.blockManager(),
                        env.mapOutputTracker(),
                        blocks.iter().map(this::counted),
                        decode,
                        fetch.maxBytesInFlight / understatement,
                        fetch.maxRequestsInFlight,
                        fetch.maxBlocksInFlightPerAddress,
                        fetch.maxBlockInMemory / understatement,
                        fetch.maxAttemptsOnNettyOom,
                        fetch.detectCorruption,
                        fetch.decodeAhead,
                        settings.checksums,
                        settings.checksumAlgorithm,
                        metrics,
                        batched && !fetch.oldProtocol && !settings.encrypted,
                        new SystemClock())
                .toCompletionIterator();
    }
}
