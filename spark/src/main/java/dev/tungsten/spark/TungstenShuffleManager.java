package dev.tungsten.spark;

import dev.tungsten.spark.config.Settings;
import dev.tungsten.spark.jni.Native;
import dev.tungsten.spark.memory.NativeExecutor;
import dev.tungsten.spark.memory.NativeTask;
import dev.tungsten.spark.read.NativeStreams;
import dev.tungsten.spark.read.SqlRowReader;
import dev.tungsten.spark.versions.SparkVersions;
import dev.tungsten.spark.write.NativeWriter;
import dev.tungsten.spark.write.TungstenShuffleWriter;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.ShuffleHandle;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.shuffle.ShuffleReader;
import org.apache.spark.shuffle.ShuffleWriteMetricsReporter;
import org.apache.spark.shuffle.ShuffleWriter;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Spark's sort shuffle with a native writer and decoder. Name this class in {@code spark.shuffle.manager}.
 *
 * <p>It is a subclass because Spark SQL copies every row for any other manager.
 */
public final class TungstenShuffleManager extends SortShuffleManager {
  private static final Logger LOG = LoggerFactory.getLogger(TungstenShuffleManager.class);

  private final Settings settings;
  /** The parent removes only the outputs of its own writers. */
  private final Map<Integer, Set<Long>> mapsByShuffle = new ConcurrentHashMap<>();
  private final Set<Integer> shufflesWarnedOf = ConcurrentHashMap.newKeySet();
  private final Map<List<Boolean>, NativeStreams> streamsByKind = new ConcurrentHashMap<>();

  public TungstenShuffleManager(SparkConf conf) {
    super(conf);
    settings = new Settings(conf);
  }

  @Override
  public <K, V, C> ShuffleHandle registerShuffle(int shuffleId, ShuffleDependency<K, V, C> dependency) {
    ShuffleHandle stock = super.registerShuffle(shuffleId, dependency);
    Optional<String> reason = Fallback.reason(dependency, settings);
    if (reason.isPresent()) {
      LOG.info("Shuffle {} is left to Spark's writer: {}", shuffleId, reason.get());
      return stock;
    }
    LOG.info("Shuffle {} is written by Tungsten, with the codec {}", shuffleId, settings.codec);
    return new TungstenHandle<>(stock, dependency, settings);
  }

  @Override
  @SuppressWarnings("unchecked")
  public <K, V> ShuffleWriter<K, V> getWriter(
      ShuffleHandle handle, long mapId, TaskContext context, ShuffleWriteMetricsReporter metrics) {
    if (!(handle instanceof TungstenHandle)) {
      return super.getWriter(handle, mapId, context, metrics);
    }
    TungstenHandle<K, V, ?> ours = (TungstenHandle<K, V, ?>) handle;
    Optional<String> obstacle = NativeExecutor.obstacle();
    if (!obstacle.isPresent()) {
      try {
        NativeWriter writer = new NativeWriter(NativeTask.of(context), ours.dependency(), ours.codec, settings);
        mapsByShuffle.computeIfAbsent(ours.shuffleId(), id -> ConcurrentHashMap.newKeySet()).add(mapId);
        return new TungstenShuffleWriter<>(
            writer, ours.dependency(), mapId, metrics, ours.nativeWrites, shuffleBlockResolver(), settings);
      } catch (Native.BudgetTooSmall e) {
        String setting = NativeExecutor.get().resources.offHeapBytes > 0 ? "spark.memory.offHeap.size" : "spark.tungsten.memory";
        obstacle = Optional.of(e.getMessage() + " (" + setting + ")");
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
    leaveToSpark(ours, obstacle.get());
    return super.getWriter(ours.stock, mapId, context, metrics);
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
    if (!(handle instanceof TungstenHandle && canDecode((TungstenHandle<?, ?, ?>) handle))) {
      return super.getReader(handle, startMap, endMap, startPartition, endPartition, context, metrics);
    }
    TungstenHandle<?, ?, ?> ours = (TungstenHandle<?, ?, ?>) handle;
    ShuffleDependency<?, ?, ?> dependency = ours.dependency();
    boolean inChunks =
        SparkVersions.hasSqlRows(dependency) && dependency.aggregator().isEmpty() && dependency.keyOrdering().isEmpty();
    ShuffleReadMetricsReporter reporter = inChunks ? SqlRowReader.withoutRecords(metrics) : metrics;
    ShuffleReader<K, C> reader =
        super.getReader(handle, startMap, endMap, startPartition, endPartition, context, reporter);
    SparkVersions.replaceStreams(reader, streams(ours.isPacked(), inChunks));
    return inChunks ? new SqlRowReader<>(reader, context, metrics) : reader;
  }

  private boolean canDecode(TungstenHandle<?, ?, ?> handle) {
    if (!handle.decodesNatively) {
      return false;
    }
    Optional<String> obstacle = NativeExecutor.obstacle();
    if (!obstacle.isPresent() && !SparkVersions.CAN_REPLACE_STREAMS) {
      obstacle = Optional.of("Tungsten does not know this version of Spark's reader");
    }
    obstacle.ifPresent(reason -> leaveToSpark(handle, reason));
    return !obstacle.isPresent();
  }

  /** Each is made once, since its parent sets up a serializer. */
  private NativeStreams streams(boolean packed, boolean inChunks) {
    return streamsByKind.computeIfAbsent(
        Arrays.asList(packed, inChunks), kind -> new NativeStreams(SparkEnv.get(), packed, inChunks));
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
    return !streamsByKind.isEmpty();
  }

  /** For tests: the bytes that tasks hold of the native pool. */
  long poolUsed() {
    return Native.poolUsed(NativeExecutor.get().pool());
  }
}
