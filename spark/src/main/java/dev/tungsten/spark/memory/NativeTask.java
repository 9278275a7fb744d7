package dev.tungsten.spark.memory;

import dev.tungsten.spark.config.ExecutorResources;
import dev.tungsten.spark.jni.Native;
import java.io.IOException;
import java.util.Arrays;
import java.util.Collections;
import java.util.Deque;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.TaskKilledException;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.TaskMemoryManager;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.util.TaskCompletionListener;

/**
 * The native side of one Spark task. The task's writer and operators all take their memory from it, so they can
 * spill one another. It passes Spark's kills on to native code, and closes when the Spark task completes.
 */
public final class NativeTask {
    /** A call into native code. */
    public interface Call {
        long run() throws IOException;
    }

    /** How long a task waits for another to give up its memory. The other may itself be waiting for Spark's memory. */
    private static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(30);

    /**
     * How long a task waits until Spark stops counting a task that gave up its memory among those that share the pool.
     * That takes longer only if the other task has a request of its own waiting.
     */
    private static final long FORGETTING_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

    /** A task may have one operator open for each so many bytes of its slot's part of the pool. */
    private static final long POOL_PER_OPERATOR = 256 << 10;

    /** The open tasks. The key is the memory manager, since a barrier task has two contexts. */
    private static final Map<TaskMemoryManager, NativeTask> OPEN = new ConcurrentHashMap<>();

    final ExecutionCharge charge;
    private final NativeExecutor executor;
    private final TaskContext context;
    /**
     * At most one of these two is there. Native code uses the kind of execution memory that Spark's operators would.
     */
    private final HeapPages heap;

    private final OffHeapConsumer offHeap;
    private final long handle;
    private final Future<?> watch;
    private final Deque<Runnable> closers = new ConcurrentLinkedDeque<>();
    /** A permit for each operator that the task may still open. */
    private final Semaphore operators;
    /** Why native code was cancelled, if a call into Spark or a spill on another thread failed. */
    private final AtomicReference<Throwable> abortCause = new AtomicReference<>();
    /** The bytes on disk that the task's metrics have been told of. */
    private final AtomicLong countedSpills = new AtomicLong();
    /** Whether the task has called native code since the watcher last checked. */
    private volatile boolean progressed;
    /** The task for which this one has given up Spark's memory. It takes no more until that one completes. */
    private volatile TaskContext yieldsTo;
    /** Whether the writer is in its last merge, during which it cannot be spilled. */
    private volatile boolean merging;
    /** Only the watcher's thread uses it. */
    private Future<?> backgroundSpill;

    private NativeTask(NativeExecutor executor, TaskContext context) {
        this.executor = executor;
        this.context = context;
        charge = new ExecutionCharge(executor, context);
        ExecutorResources resources = executor.resources;
        operators = new Semaphore((int) (resources.poolBytes / resources.taskSlots / POOL_PER_OPERATOR));
        offHeap = resources.offHeapBytes > 0 ? new OffHeapConsumer(context.taskMemoryManager(), this) : null;
        RunningTasks.enter(context);
        int tasks = RunningTasks.expectedBeside(context, resources.taskSlots);
        boolean usesHeap = offHeap == null && executor.settings.usesHeap;
        heap = usesHeap ? new HeapPages(this, context, executor.executionPool, executor.heapPressure, tasks) : null;
        boolean barrier = context instanceof BarrierTaskContext;
        boolean encrypted = SparkEnv.get().serializerManager().encryptionEnabled();
        handle = Native.openTask(executor.pool(), tasks, heap, offHeap, resources.offHeapBytes, barrier, encrypted);
        watch = executor.watch(this::check);
    }

    /** The native task of a Spark task, made on first use. {@link NativeExecutor#obstacle} must have found none. */
    public static NativeTask of(TaskContext context) {
        NativeTask task = OPEN.get(context.taskMemoryManager());
        if (task != null) {
            return task;
        }
        NativeTask made = new NativeTask(NativeExecutor.get(), context);
        task = OPEN.putIfAbsent(context.taskMemoryManager(), made);
        if (task != null) {
            made.close();
            return task;
        }
        context.addTaskCompletionListener((TaskCompletionListener) done -> made.close());
        return made;
    }

    static Stream<NativeTask> othersThan(TaskContext context) {
        return OPEN.values().stream().filter(task -> task.context.taskMemoryManager() != context.taskMemoryManager());
    }

    /** The number by which native code finds this task's memory. */
    public long handle() {
        return handle;
    }

    public TaskContext context() {
        return context;
    }

    /** Spark's local folders. Their order depends on the task, so that tasks that spill once use different disks. */
    public String[] spillFolders() {
        String[] folders = NativeExecutor.localFolders();
        Collections.rotate(Arrays.asList(folders), (int) context.taskAttemptId());
        return folders;
    }

    /**
     * Lets the JVM free this map task's heap pages rather than run out of memory, since Spark's own writer might hold
     * none of the heap. The task then runs again. A barrier task cannot run again by itself, so it keeps its pages.
     */
    public void keepHeapSoftly() throws IOException {
        if (heap != null && !(context instanceof BarrierTaskContext)) {
            if (executor.heapPressure.hasTakenPages) {
                // An operator may have taken pages before the writer opened. Every attempt could lose those again.
                returnHeap(Long.MAX_VALUE);
            }
            heap.keepSoftly();
        }
    }

    /**
     * Counts one more open operator, unless the task has its limit. Operators overdraw a full pool, and the limit
     * bounds that. It follows from the settings alone, so a task below it runs natively on every attempt.
     */
    public boolean admitOperator() {
        return operators.tryAcquire();
    }

    public void releaseOperators(int count) {
        operators.release(count);
    }

    /** Runs {@code closer} when the task completes, before those that were given earlier. */
    public void onClose(Runnable closer) {
        closers.push(closer);
    }

    /**
     * Adds a native spill to the task's metrics. Bytes on disk that nobody adds, as after a failure, are added at the
     * end.
     */
    public void countSpill(long diskBytes, long memoryBytes) {
        countedSpills.addAndGet(diskBytes);
        context.taskMetrics().incDiskBytesSpilled(diskBytes);
        context.taskMetrics().incMemoryBytesSpilled(memoryBytes);
    }

    /** Runs a native call, unless the task is killed. A cancellation comes out as its real cause. */
    public long call(Call call) throws IOException {
        context.killTaskIfInterrupted();
        progressed = true;
        try {
            return call.run();
        } catch (IOException e) {
            throw explained(e);
        }
    }

    /** Like {@link #call}, for a writer's last merge. */
    public long merge(Call call) throws IOException {
        merging = true;
        try {
            return call(call);
        } finally {
            merging = false;
        }
    }

    /** Native code knows only that it was cancelled. Throws the reason if there is one, and else returns {@code e}. */
    public IOException explained(IOException e) {
        context.killTaskIfInterrupted();
        if (hasLostPages()) {
            // Spark runs a killed task again, and does not count that as a failure.
            throw new TaskKilledException("the JVM needed the heap that held Tungsten's runs");
        }
        if (abortCause.get() != null) {
            Platform.throwException(abortCause.get());
        }
        return e;
    }

    /** Spills all that can be spilled. Any thread may call it. */
    void spill() throws IOException {
        try {
            Native.spill(handle);
        } catch (IOException e) {
            throw explained(e);
        }
    }

    /**
     * Moves runs from the heap to disk until {@code bytes} are free, and returns how many are. Any thread may call it.
     */
    long returnHeap(long bytes) throws IOException {
        try {
            return Native.returnHeap(handle, bytes);
        } catch (IOException e) {
            throw explained(e);
        }
    }

    /** The bytes of Spark's execution memory that native code holds. */
    long executionMemory() {
        MemoryConsumer consumer = heap != null ? heap : offHeap;
        return consumer == null ? 0 : consumer.getUsed();
    }

    /**
     * Gives up Spark's memory, if that helps a task which was refused {@code wanted} bytes. Returns the bytes freed.
     */
    long yieldTo(TaskContext other, long wanted) {
        long before = executionMemory();
        if (!executor.executionPool.gainsFrom(context.taskAttemptId(), before, wanted)) {
            return 0;
        }
        yieldsTo = other;
        long deadline = System.nanoTime() + PATIENCE_NANOS;
        spillOrAbort(this::giveUpExecutionMemory);
        // This retries because a heap page may be lent but not yet in a run, and because off-heap memory is freed only
        // when the writer's last merge ends.
        while ((heap != null || merging)
                && executionMemory() > 0
                && !other.isInterrupted()
                && System.nanoTime() - deadline < 0) {
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(1));
            spillOrAbort(this::giveUpExecutionMemory);
        }
        deadline = System.nanoTime() + FORGETTING_NANOS;
        while (charge.isKeptKnown() && System.nanoTime() - deadline < 0) {
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(1));
        }
        return Math.max(0, before - executionMemory());
    }

    boolean isYielding() {
        TaskContext other = yieldsTo;
        return other != null && !other.isCompleted();
    }

    /** Makes the task's current or next native call throw {@code cause}. */
    void abort(Throwable cause) {
        abortCause.compareAndSet(null, cause);
        Native.cancel(handle);
    }

    private boolean hasLostPages() {
        return heap != null && heap.isLost();
    }

    /** Runs on the watcher's thread, because native code sees neither Spark's kill flag nor an interrupt. */
    private void check() {
        if (context.isInterrupted() || hasLostPages()) {
            Native.cancel(handle);
        } else if (backgroundSpill == null || backgroundSpill.isDone()) {
            if (!progressed && Native.isOverShare(handle)) {
                // A task that waits upstream, as at a barrier, would keep memory that the awaited tasks need.
                backgroundSpill = executor.spillInBackground(() -> spillOrAbort(this::spillPages));
            } else if (executionMemory() > 0) {
                // The check runs off the watcher's thread, because it takes a lock that Spark holds while it writes
                // cached blocks to disk.
                backgroundSpill = executor.spillInBackground(() -> spillOrAbort(this::giveUpExcess));
            }
        }
        progressed = false;
    }

    /** Frees what another task may be waiting for in Spark's code, and all pages of a heap that is nearly full. */
    private long giveUpExcess() throws IOException {
        long withheld = executor.executionPool.withheldBy(context.taskAttemptId());
        if (heap != null) {
            return Native.returnHeap(handle, executor.heapPressure.isHigh() ? Long.MAX_VALUE : withheld);
        }
        return withheld > 0 ? spillPages() : 0;
    }

    private long giveUpExecutionMemory() throws IOException {
        return heap != null ? Native.returnHeap(handle, Long.MAX_VALUE) : spillPages();
    }

    private long spillPages() throws IOException {
        Native.spill(handle);
        return 0;
    }

    /** Spills on another thread than the task's. A failure aborts the task, and is not thrown to that thread. */
    private void spillOrAbort(Call spill) {
        try {
            spill.run();
        } catch (IOException | RuntimeException e) {
            abort(e);
        }
    }

    private void close() {
        OPEN.remove(context.taskMemoryManager(), this);
        watch.cancel(false);
        // Another thread may be inside a native call, which a closer would otherwise have to wait out.
        Native.cancel(handle);
        try {
            runClosers();
        } finally {
            long uncounted = Math.max(0, Native.spilledBytes(handle) - countedSpills.get());
            countSpill(uncounted, uncounted);
            Native.closeTask(handle);
            if (heap != null) {
                heap.close();
            }
        }
    }

    /** Runs every closer, and then throws the first failure. */
    private void runClosers() {
        Throwable failure = null;
        for (Runnable closer = closers.poll(); closer != null; closer = closers.poll()) {
            try {
                closer.run();
            } catch (Throwable e) {
                failure = failure == null ? e : failure;
            }
        }
        if (failure != null) {
            Platform.throwException(failure);
        }
    }
}
