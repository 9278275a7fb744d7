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
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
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

  /** By memory manager, since a barrier task has two contexts. */
  private static final Map<TaskMemoryManager, NativeTask> OPEN = new ConcurrentHashMap<>();

  /** How many native sorts are open. */
  public final AtomicInteger sorts = new AtomicInteger();

  private final NativeExecutor executor;
  private final TaskContext context;
  private final long handle;
  private final Future<?> watch;
  private final Deque<Runnable> closers = new ConcurrentLinkedDeque<>();
  /** Why native code was cancelled, if a call into Spark or a spill on another thread failed. */
  private final AtomicReference<Throwable> abortCause = new AtomicReference<>();
  /** Whether the task has called native code since the watcher last checked. */
  private volatile boolean progressed;
  /** Only the watcher's thread uses it. */
  private Future<?> backgroundSpill;

  private NativeTask(NativeExecutor executor, TaskContext context) {
    this.executor = executor;
    this.context = context;
    ExecutorResources resources = executor.resources;
    OffHeapConsumer consumer =
        resources.offHeapBytes > 0 ? new OffHeapConsumer(context.taskMemoryManager(), this) : null;
    boolean barrier = context instanceof BarrierTaskContext;
    boolean encrypted = SparkEnv.get().serializerManager().encryptionEnabled();
    handle =
        Native.openTask(executor.pool(), resources.taskSlots, consumer, resources.offHeapBytes, barrier, encrypted);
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

  /** Runs {@code closer} when the task completes, before those that were given earlier. */
  public void onClose(Runnable closer) {
    closers.push(closer);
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

  /** Native code knows only that it was cancelled. Throws the reason if there is one, and else returns {@code e}. */
  public IOException explained(IOException e) {
    context.killTaskIfInterrupted();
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

  /** Makes the task's current or next native call throw {@code cause}. */
  void abort(Throwable cause) {
    abortCause.compareAndSet(null, cause);
    Native.cancel(handle);
  }

  /** Runs on the watcher's thread, because native code sees neither Spark's kill flag nor an interrupt. */
  private void check() {
    if (context.isInterrupted()) {
      Native.cancel(handle);
    } else if (!progressed && (backgroundSpill == null || backgroundSpill.isDone()) && Native.isOverShare(handle)) {
      // A task that waits upstream, as at a barrier, would keep memory that the awaited tasks need.
      backgroundSpill = executor.spillInBackground(this::spillOrAbort);
    }
    progressed = false;
  }

  private void spillOrAbort() {
    try {
      Native.spill(handle);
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
      Native.closeTask(handle);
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
