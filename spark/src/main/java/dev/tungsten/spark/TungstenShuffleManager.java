package dev.tungsten.spark;

import dev.tungsten.spark.config.Names;
import dev.tungsten.spark.config.Settings;
import dev.tungsten.spark.jni.Native;
import dev.tungsten.spark.memory.NativeExecutor;
import dev.tungsten.spark.memory.NativeTask;
import dev.tungsten.spark.memory.RunningTasks;
import dev.tungsten.spark.read.Decoding;
import dev.tungsten.spark.read.TungstenShuffleReader;
import dev.tungsten.spark.report.DriverReport;
import dev.tungsten.spark.report.Startup;
import dev.tungsten.spark.report.Work;
import dev.tungsten.spark.versions.Probe;
import dev.tungsten.spark.versions.SparkVersions;
import dev.tungsten.spark.write.InputChecksumWriter;
import dev.tungsten.spark.write.NativeWriter;
import dev.tungsten.spark.write.TungstenShuffleWriter;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext$;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.BaseShuffleHandle;
import org.apache.spark.shuffle.ShuffleHandle;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.shuffle.ShuffleReader;
import org.apache.spark.shuffle.ShuffleWriteMetricsReporter;
import org.apache.spark.shuffle.ShuffleWriter;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Spark's sort shuffle with a native writer and reader. Name this class in {@code spark.shuffle.manager}.
 *
 * <p>It is a subclass because Spark SQL copies every row for any other manager.
 */
public final class TungstenShuffleManager extends SortShuffleManager {
    private static final Logger LOG = LoggerFactory.getLogger(TungstenShuffleManager.class);

    /** It is null when Tungsten is off, or does not know this version of Spark. Every shuffle is then Spark's. */
    private final Settings settings;
    /** The parent removes only the outputs of its own writers, so ours are listed here. */
    private final Map<Integer, Set<Long>> mapsByShuffle = new ConcurrentHashMap<>();

    private final Set<Integer> shufflesWarnedOf = ConcurrentHashMap.newKeySet();
    private volatile boolean hasDecoded;

    public TungstenShuffleManager(SparkConf conf) {
        super(conf);
        Optional<String> unknownSpark = Probe.obstacle();
        unknownSpark.ifPresent(reason -> LOG.warn("Every shuffle is left to Spark: {}", reason));
        settings = !unknownSpark.isPresent() && Settings.isEnabled(conf) ? new Settings(conf) : null;
        boolean isDriver = conf.get("spark.executor.id", "").equals(SparkContext$.MODULE$.DRIVER_IDENTIFIER());
        // Without the plug-in, the manager logs the startup line itself.
        if (settings != null && isDriver && !Settings.lists(conf, "spark.plugins", Names.PLUGIN)) {
            Startup.announce(conf);
        }
    }

    @Override
    public <K, V, C> ShuffleHandle registerShuffle(int shuffleId, ShuffleDependency<K, V, C> dependency) {
        if (settings == null) {
            return super.registerShuffle(shuffleId, dependency);
        }
        DriverReport report = DriverReport.of(dependency.rdd().context());
        Optional<String> reason = Fallback.reason(dependency, settings);
        if (reason.isPresent()) {
            LOG.info("Shuffle {} is left to Spark's writer: {}", shuffleId, reason.get());
            report.left(Work.SHUFFLE, reason.get());
            return super.registerShuffle(shuffleId, dependency);
        }
        LOG.info("Shuffle {} is offered to Tungsten on the executors, with the codec {}", shuffleId, settings.codec);
        report.took(Work.SHUFFLE);
        return new TungstenHandle<>(shuffleId, dependency, settings, report.tasks);
    }

    @Override
    public <K, V> ShuffleWriter<K, V> getWriter(
            ShuffleHandle handle, long mapId, TaskContext context, ShuffleWriteMetricsReporter metrics) {
        enter(context);
        TungstenHandle<K, V, ?> ours = TungstenHandle.of(handle);
        Optional<String> obstacle = ours == null ? Optional.empty() : obstacle(ours);
        obstacle.ifPresent(reason -> ours.report.left(Work.MAP_TASK, reason));
        if (ours != null && !obstacle.isPresent()) {
            try {
                NativeWriter writer = new NativeWriter(NativeTask.of(context), ours.dependency(), ours.codec, settings);
                if (record(ours.shuffleId(), mapId)) {
                    LOG.info("Shuffle {} is written by Tungsten on this executor", ours.shuffleId());
                }
                return new TungstenShuffleWriter<>(
                        writer, ours.dependency(), mapId, metrics, ours::countWrite, shuffleBlockResolver(), settings);
            } catch (Native.BudgetTooSmall e) {
                leaveToSpark(ours, e.getMessage() + " (spark.tungsten.memory)");
                ours.report.left(Work.MAP_TASK, NativeExecutor.TOO_LITTLE_MEMORY);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
        ShuffleWriter<K, V> sparks = super.getWriter(sparksHandle(handle), mapId, context, metrics);
        return ours != null && SparkVersions.wantsRowChecksums(ours.dependency())
                ? new InputChecksumWriter<>(sparks)
                : sparks;
    }

    @Override
    public <K, C> ShuffleReader<K, C> getReader(
            ShuffleHandle handle,
            int startMap,
            int endMap,
            int startPartition,
            int endPartition,
            TaskContext context,
            ShuffleReadMetricsReporter metrics) {
        enter(context);
        TungstenHandle<K, ?, C> ours = TungstenHandle.of(handle);
        if (ours == null || obstacle(ours).isPresent()) {
            return super.getReader(handle, startMap, endMap, startPartition, endPartition, context, metrics);
        }
        if (ours.decoding != Decoding.SPARK) {
            hasDecoded = true;
        }
        return new TungstenShuffleReader<>(
                ours, ours.decoding, settings, startMap, endMap, startPartition, endPartition, context, metrics);
    }

    private void enter(TaskContext context) {
        if (settings != null) {
            RunningTasks.enter(context);
        }
    }

    /**
     * The handle that stock Spark would have made. Spark picks its writer by the handle's class, and gives an unknown
     * class {@code SortShuffleWriter}. That writer buffers row objects, which Spark SQL reuses for this manager.
     */
    private ShuffleHandle sparksHandle(ShuffleHandle handle) {
        return handle.getClass().getName().startsWith("org.apache.spark.shuffle.")
                ? handle
                : super.registerShuffle(handle.shuffleId(), ((BaseShuffleHandle<?, ?, ?>) handle).dependency());
    }

    /** Notes a map output for later removal, and returns whether it is the shuffle's first on this executor. */
    private boolean record(int shuffleId, long mapId) {
        boolean first = mapsByShuffle.putIfAbsent(shuffleId, ConcurrentHashMap.newKeySet()) == null;
        mapsByShuffle
                .computeIfAbsent(shuffleId, id -> ConcurrentHashMap.newKeySet())
                .add(mapId);
        return first;
    }

    /** Why native code cannot take this shuffle here, if it cannot. For a packed shuffle it throws instead. */
    private Optional<String> obstacle(TungstenHandle<?, ?, ?> handle) {
        Optional<String> obstacle = settings == null ? Optional.of("Tungsten is off here") : NativeExecutor.obstacle();
        obstacle.ifPresent(reason -> leaveToSpark(handle, reason));
        return obstacle;
    }

    private void leaveToSpark(TungstenHandle<?, ?, ?> handle, String obstacle) {
        if (handle.isPacked()) {
            throw new IllegalStateException(
                    "shuffle " + handle.shuffleId() + " is packed, which Spark itself can neither write nor read, and "
                            + obstacle + "; mend that, or unset spark.tungsten.codec");
        }
        if (shufflesWarnedOf.add(handle.shuffleId())) {
            LOG.warn("Shuffle {} is left to Spark on this executor: {}", handle.shuffleId(), obstacle);
        }
    }

    @Override
    public boolean unregisterShuffle(int shuffleId) {
        shufflesWarnedOf.remove(shuffleId);
        Set<Long> maps = mapsByShuffle.remove(shuffleId);
        if (maps != null) {
            maps.forEach(mapId -> shuffleBlockResolver().removeDataByMap(shuffleId, mapId));
        }
        return super.unregisterShuffle(shuffleId);
    }

    @Override
    public void stop() {
        NativeExecutor.stop();
        super.stop();
    }

    /** For tests: whether any reader has taken the native decoder. */
    boolean hasDecoded() {
        return hasDecoded;
    }

    /** For tests: the bytes that tasks hold of the native pool. */
    long poolUsed() {
        return NativeExecutor.get().poolUsed();
    }
}
