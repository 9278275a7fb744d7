package dev.tungsten.spark.versions;

import static java.lang.invoke.MethodType.methodType;

import java.io.File;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.invoke.MethodHandles;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.MapOutputTracker;
import org.apache.spark.MapSizesByExecutorId;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkConf;
import org.apache.spark.TaskContext;
import org.apache.spark.executor.TaskMetrics;
import org.apache.spark.internal.config.ConfigEntry;
import org.apache.spark.internal.config.ConfigEntry$;
import org.apache.spark.memory.ExecutionMemoryPool;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.MemoryManager;
import org.apache.spark.memory.MemoryMode;
import org.apache.spark.memory.TaskMemoryManager;
import org.apache.spark.network.shuffle.BlockStoreClient;
import org.apache.spark.network.util.LimitedInputStream;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.scheduler.MapStatus$;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.serializer.SerializerInstance;
import org.apache.spark.serializer.SerializerManager;
import org.apache.spark.shuffle.BaseShuffleHandle;
import org.apache.spark.shuffle.BlockStoreShuffleReader;
import org.apache.spark.shuffle.IndexShuffleBlockResolver;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.shuffle.ShuffleWriteMetricsReporter;
import org.apache.spark.shuffle.sort.SortShuffleManager$;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.BlockManager;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.storage.DiskBlockManager;
import org.apache.spark.storage.DiskBlockObjectWriter;
import org.apache.spark.storage.FileSegment;
import org.apache.spark.storage.ShuffleBlockFetcherIterator;
import org.apache.spark.storage.memory.MemoryStore;
import org.apache.spark.unsafe.array.LongArray;
import org.apache.spark.unsafe.hash.Murmur3_x86_32;
import org.apache.spark.util.Clock;
import org.apache.spark.util.collection.ExternalAppendOnlyMap;
import org.apache.spark.util.collection.ExternalSorter;
import org.apache.spark.util.collection.SortDataFormat;
import org.apache.spark.util.collection.Sorter;
import org.apache.spark.util.collection.Spillable;
import org.apache.spark.util.collection.unsafe.sort.RadixSort;
import scala.Function1;
import scala.Function2;
import scala.Option;
import scala.Tuple2;
import scala.collection.Iterator;

/**
 * Checks at start that this Spark has the internal members that the shuffle uses. Spark may move any of them in any
 * release, and the JVM would only notice in the middle of a task.
 */
public final class Probe {
    private static final Optional<String> OBSTACLE = findObstacle();

    private Probe() {}

    /** Returns what is missing, if anything is. */
    public static Optional<String> obstacle() {
        return OBSTACLE;
    }

    private static Optional<String> findObstacle() {
        try {
            settingsAndMemory();
            writer();
            objects();
            grants();
            executionPool();
            reader();
            sqlRows();
            return Optional.empty();
        } catch (ReflectiveOperationException | LinkageError e) {
            return Optional.of("Tungsten does not know this version of Spark (" + e + ")");
        }
    }

    private static void settingsAndMemory() throws ReflectiveOperationException {
        method(ConfigEntry$.class, ConfigEntry.class, "findEntry", String.class);
        method(SparkConf.class, Object.class, "get", ConfigEntry.class);
        method(SparkConf.class, Option.class, "getWithSubstitution", String.class);
        method(TaskContext.class, TaskMemoryManager.class, "taskMemoryManager");
        method(TaskContext.class, void.class, "killTaskIfInterrupted");
        method(TaskMemoryManager.class, long.class, "acquireExecutionMemory", long.class, MemoryConsumer.class);
        method(TaskMemoryManager.class, void.class, "releaseExecutionMemory", long.class, MemoryConsumer.class);
        method(DiskBlockManager.class, File[].class, "localDirs");
    }

    private static void writer() throws ReflectiveOperationException {
        Class<?> resolver = IndexShuffleBlockResolver.class;
        method(resolver, File.class, "getDataFile", int.class, long.class);
        method(resolver, File.class, "createTempFile", File.class);
        method(resolver, void.class, "removeDataByMap", int.class, long.class);
        method(
                resolver,
                void.class,
                "writeMetadataFileAndCommit",
                int.class,
                long.class,
                long[].class,
                long[].class,
                File.class);
        method(BlockManager.class, BlockManagerId.class, "shuffleServerId");
        method(SerializerManager.class, OutputStream.class, "wrapForCompression", BlockId.class, OutputStream.class);
        method(SerializerManager.class, boolean.class, "encryptionEnabled");
        method(org.apache.spark.SecurityManager.class, Option.class, "getIOEncryptionKey");
        for (String metric : new String[] {"incDiskBytesSpilled", "incMemoryBytesSpilled", "incPeakExecutionMemory"}) {
            method(TaskMetrics.class, void.class, metric, long.class);
        }
        // MapStatus must take a row checksum in every Spark whose dependencies can ask for one. A checksum left at 0
        // would hide from Spark that a retried task wrote other rows.
        if (SparkVersions.ROW_CHECKSUMS == null) {
            method(MapStatus$.class, MapStatus.class, "apply", BlockManagerId.class, long[].class, long.class);
        } else {
            method(
                    MapStatus$.class,
                    MapStatus.class,
                    "apply",
                    BlockManagerId.class,
                    long[].class,
                    long.class,
                    long.class);
        }
    }

    private static void objects() throws ReflectiveOperationException {
        Class<?> sorter = ExternalSorter.class;
        Class<?>[] parameters = {TaskContext.class, Option.class, Option.class, Option.class, Serializer.class, null};
        if (SparkVersions.ROW_CHECKSUMS == null) {
            parameters = Arrays.copyOf(parameters, 5);
        } else {
            parameters[5] = SparkVersions.ROW_CHECKSUMS.getReturnType();
        }
        sorter.getConstructor(parameters);
        method(sorter, void.class, "insertAll", Iterator.class);
        method(sorter, Iterator.class, "insertAllAndUpdateMetrics", Iterator.class);
        method(sorter, Iterator.class, "partitionedIterator");
        method(sorter, void.class, "stop");
        Class<?> map = ExternalAppendOnlyMap.class;
        map.getConstructor(
                Function1.class,
                Function2.class,
                Function2.class,
                Serializer.class,
                BlockManager.class,
                TaskContext.class,
                SerializerManager.class);
        method(map, void.class, "insertAll", Iterator.class);
        for (String metric : new String[] {"diskBytesSpilled", "memoryBytesSpilled", "peakMemoryUsedBytes"}) {
            method(sorter, long.class, metric);
            method(map, long.class, metric);
        }
        RadixSort.class.getMethod(
                "sort", LongArray.class, long.class, int.class, int.class, boolean.class, boolean.class);
        Sorter.class.getConstructor(SortDataFormat.class);
        method(Sorter.class, void.class, "sort", Object.class, int.class, int.class, Comparator.class);
        Murmur3_x86_32.class.getMethod("hashInt", int.class, int.class);
        method(DiskBlockManager.class, Tuple2.class, "createTempShuffleBlock");
        method(DiskBlockManager.class, Tuple2.class, "createTempLocalBlock");
        Class<?> writer = DiskBlockObjectWriter.class;
        method(
                BlockManager.class,
                writer,
                "getDiskWriter",
                BlockId.class,
                File.class,
                SerializerInstance.class,
                int.class,
                ShuffleWriteMetricsReporter.class);
        method(writer, void.class, "write", Object.class, Object.class);
        method(writer, FileSegment.class, "commitAndGet");
        method(writer, void.class, "closeAndDelete");
        LimitedInputStream.class.getConstructor(InputStream.class, long.class);
    }

    private static void grants() throws ReflectiveOperationException {
        method(MemoryManager.class, long.class, "acquireExecutionMemory", long.class, long.class, MemoryMode.class);
        method(MemoryManager.class, void.class, "releaseExecutionMemory", long.class, long.class, MemoryMode.class);
        method(TaskMemoryManager.class, MemoryMode.class, "getTungstenMemoryMode");
        field(TaskMemoryManager.class, "java.util.HashSet", MemoryGrants.CONSUMERS);
        field(Spillable.class, "long", MemoryGrants.THRESHOLD);
        if (MemoryConsumer.class.getDeclaredField(MemoryGrants.USED).getType() != AtomicLong.class) {
            field(MemoryConsumer.class, "long", MemoryGrants.USED);
        }
    }

    private static void executionPool() throws ReflectiveOperationException {
        for (String mode : new String[] {"on", "off"}) {
            method(MemoryManager.class, ExecutionMemoryPool.class, mode + "HeapExecutionMemoryPool");
            method(MemoryManager.class, long.class, mode + "HeapExecutionMemoryUsed");
            method(MemoryManager.class, long.class, mode + "HeapStorageMemoryUsed");
        }
        method(MemoryManager.class, long.class, "maxOnHeapStorageMemory");
        method(MemoryManager.class, long.class, "maxOffHeapStorageMemory");
        field(ExecutionMemoryPool.class, "scala.collection.mutable.HashMap", ExecutionPool.BY_TASK);
        method(BlockManager.class, MemoryStore.class, "memoryStore");
        method(MemoryStore.class, long.class, "evictBlocksToFreeSpace", Option.class, long.class, MemoryMode.class);
    }

    private static void reader() throws ReflectiveOperationException {
        Class<?>[] range = {int.class, int.class, int.class, int.class, int.class};
        method(MapOutputTracker.class, Iterator.class, "getMapSizesByExecutorId", range);
        method(MapOutputTracker.class, MapSizesByExecutorId.class, "getPushBasedShuffleMapSizesByExecutorId", range);
        MapSizesByExecutorId.class.getConstructor(Iterator.class, boolean.class);
        method(ShuffleDependency.class, boolean.class, "isShuffleMergeFinalizedMarked");
        method(SortShuffleManager$.class, boolean.class, "canUseBatchFetch", int.class, int.class, TaskContext.class);
        method(BlockManager.class, BlockStoreClient.class, "blockStoreClient");
        method(TaskMetrics.class, void.class, "mergeShuffleReadMetrics");
        SerializerManager.class.getConstructor(Serializer.class, SparkConf.class);
        method(SerializerManager.class, InputStream.class, "wrapStream", BlockId.class, InputStream.class);
        method(SerializerManager.class, InputStream.class, "wrapForEncryption", InputStream.class);
        BlockStoreShuffleReader.class.getConstructor(
                BaseShuffleHandle.class,
                Iterator.class,
                TaskContext.class,
                ShuffleReadMetricsReporter.class,
                SerializerManager.class,
                BlockManager.class,
                MapOutputTracker.class,
                boolean.class);
        ShuffleBlockFetcherIterator.class.getConstructor(
                TaskContext.class,
                BlockStoreClient.class,
                BlockManager.class,
                MapOutputTracker.class,
                Iterator.class,
                Function2.class,
                long.class,
                int.class,
                int.class,
                long.class,
                int.class,
                boolean.class,
                boolean.class,
                boolean.class,
                String.class,
                ShuffleReadMetricsReporter.class,
                boolean.class,
                Clock.class);
        method(ShuffleBlockFetcherIterator.class, Iterator.class, "toCompletionIterator");
    }

    private static void sqlRows() throws ReflectiveOperationException {
        Class<?> serializer;
        try {
            serializer = Class.forName(SparkVersions.ROW_SERIALIZER, false, Probe.class.getClassLoader());
        } catch (ClassNotFoundException sparkSqlIsAbsent) {
            return;
        }
        field(serializer, "int", SparkVersions.FIELD_COUNT);
        Class<?> metric = field(serializer, "org.apache.spark.sql.execution.metric.SQLMetric", SparkVersions.DATA_SIZE);
        method(metric, void.class, "add", long.class);
    }

    private static void method(Class<?> owner, Class<?> result, String name, Class<?>... parameters)
            throws ReflectiveOperationException {
        MethodHandles.lookup().findVirtual(owner, name, methodType(result, parameters));
    }

    private static Class<?> field(Class<?> owner, String type, String name) throws NoSuchFieldException {
        Class<?> found = owner.getDeclaredField(name).getType();
        if (!found.getName().equals(type)) {
            throw new NoSuchFieldException(name + " of type " + type);
        }
        return found;
    }
}
