package dev.tungsten.spark.memory;

import dev.tungsten.spark.config.ExecutorResources;
import dev.tungsten.spark.config.Settings;
import dev.tungsten.spark.jni.Native;
import dev.tungsten.spark.jni.NativeLibrary;
import dev.tungsten.spark.report.Gauges;
import dev.tungsten.spark.versions.ExecutionPool;
import dev.tungsten.spark.versions.Probe;
import java.io.File;
import java.util.Arrays;
import java.util.Optional;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import org.apache.spark.SparkEnv;
import org.apache.spark.memory.MemoryMode;

/**
 * What the native tasks of one executor share: the settings, the native pool, and the threads that watch over them.
 * It is made on first use, whichever shuffle manager is configured.
 */
public final class NativeExecutor {
    /** Why a task falls back when its writer is refused, or when it has its limit of operators. */
    public static final String TOO_LITTLE_MEMORY = "the native pool had too little room; raise spark.tungsten.memory";

    private static final long WATCH_MILLIS = 100;

    private static NativeExecutor current;

    public final Settings settings;
    public final ExecutorResources resources;

    /** The memory of Spark's own operators, which is on the heap unless off-heap memory is on. */
    final ExecutionPool executionPool;

    final HeapPressure heapPressure = new HeapPressure();

    private final SparkEnv env;
    /** Runs each task's periodic check. It passes kills on to native code, so nothing that runs on it may wait. */
    private final ScheduledThreadPoolExecutor watcher = new ScheduledThreadPoolExecutor(1, daemons("tungsten-watcher"));
    /** Each spill has a thread of its own, so that a slow disk delays no other task. */
    private final ExecutorService spillers = Executors.newCachedThreadPool(daemons("tungsten-spiller"));

    private long pool;

    private NativeExecutor(SparkEnv env) {
        this.env = env;
        settings = new Settings(env.conf());
        resources = new ExecutorResources(env);
        MemoryMode mode = resources.offHeapBytes > 0 ? MemoryMode.OFF_HEAP : MemoryMode.ON_HEAP;
        executionPool = new ExecutionPool(env, mode, settings.storageFraction);
        watcher.setRemoveOnCancelPolicy(true);
        Gauges gauges = new Gauges("tungsten.pool")
                .add("bytes", () -> resources.poolBytes)
                .add("usedBytes", this::poolUsed);
        env.metricsSystem().registerSource(gauges);
    }

    /** The running application's instance. A JVM may run several applications, one after another. */
    public static synchronized NativeExecutor get() {
        SparkEnv env = SparkEnv.get();
        if (current == null || current.env != env) {
            stop();
            current = new NativeExecutor(env);
        }
        return current;
    }

    /** Frees the pool and ends the threads, when the application stops. */
    public static synchronized void stop() {
        if (current != null) {
            current.close();
            current = null;
        }
    }

    /**
     * Loads the library, and returns why native code cannot run on this executor, if it cannot. Under
     * {@code spark.tungsten.strict} a library that does not load is an exception.
     */
    public static Optional<String> obstacle() {
        if (Probe.obstacle().isPresent()) {
            return Probe.obstacle();
        }
        SparkEnv env = SparkEnv.get();
        if (!Settings.isEnabled(env.conf())) {
            return Optional.of("spark.tungsten.enabled is false");
        }
        Class<?> manager = env.shuffleManager().getClass();
        if (manager.getName().startsWith("dev.tungsten.spark.")
                && manager.getClassLoader() != NativeExecutor.class.getClassLoader()) {
            // This copy would open a second pool, and so take twice the memory that was allowed.
            return Optional.of("the task's class loader has a second copy of the jar; give the jar in one way only");
        }
        Optional<String> obstacle = NativeLibrary.load(localFolders());
        if (obstacle.isPresent() && get().settings.strict) {
            throw new IllegalStateException("spark.tungsten.strict is set, and " + obstacle.get());
        }
        return obstacle;
    }

    /** The handle of the native pool. The library must be loaded. */
    public synchronized long pool() {
        if (pool == 0) {
            pool = Native.openPool(resources.poolBytes, resources.taskSlots, settings.blockSize);
        }
        return pool;
    }

    /** The bytes that tasks hold of the pool. */
    public synchronized long poolUsed() {
        return pool == 0 || watcher.isShutdown() ? 0 : Native.poolUsed(pool);
    }

    /** Spark's folders for shuffle files and spills. */
    static String[] localFolders() {
        File[] local = SparkEnv.get().blockManager().diskBlockManager().localDirs();
        return Arrays.stream(local).map(File::getPath).toArray(String[]::new);
    }

    Future<?> watch(Runnable check) {
        return watcher.scheduleWithFixedDelay(check, WATCH_MILLIS, WATCH_MILLIS, TimeUnit.MILLISECONDS);
    }

    Future<?> spillInBackground(Runnable spill) {
        return spillers.submit(spill);
    }

    private synchronized void close() {
        watcher.shutdown();
        spillers.shutdown();
        if (pool != 0) {
            Native.closePool(pool);
        }
    }

    private static ThreadFactory daemons(String name) {
        return work -> {
            Thread thread = new Thread(work, name);
            thread.setDaemon(true);
            return thread;
        };
    }
}
