package dev.tungsten.spark;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import dev.tungsten.spark.jni.Native;
import dev.tungsten.spark.jni.NativeLibrary;
import dev.tungsten.spark.write.Batch;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkEnv;
import org.apache.spark.SparkException;
import org.apache.spark.TaskContext;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.MemoryMode;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.util.TaskCompletionListener;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.Timeout;

/** Failures, kills and clean-up. Local tasks share the statics. */
public class WriterTest {
    private static final List<String> MEMORY = List.of("tungsten.memory=2m", App.offHeap("2m"));
    private static CountDownLatch started;
    private static CountDownLatch ended;

    @Rule
    public final Timeout timeout = Timeout.seconds(300);

    @Test
    public void aSourceThatThrowsAfterASpillLeavesNothing() {
        for (String memory : MEMORY) {
            try (App app = App.tungsten(App.KRYO, memory)) {
                for (Throwable failure : List.of(new IOException(), new AssertionError("an Error"))) {
                    var noise = Jobs.noise(app, 1, 9000, n -> {
                        if (n == 8000 && !App.openSpills().isEmpty()) {
                            Platform.throwException(failure);
                        }
                    });
                    assertEquals(
                            failure.getClass(),
                            assertThrows(SparkException.class, noise::count)
                                    .getCause()
                                    .getClass());
                    app.assertNothingIsLeft();
                }
            }
        }
    }

    @Test
    public void anExceptionUnderTheBudgetIsTheTasksFailure() {
        try (App app = App.tungsten(App.KRYO, App.offHeap("4m"), "unsafe.exceptionOnMemoryLeak=false")) {
            var noise = Jobs.noise(app, 1, 9000, n -> assertTrue(n > 0 || new Faulty().acquireMemory(2 << 20) > 0));
            assertEquals(
                    ArithmeticException.class,
                    assertThrows(SparkException.class, noise::count).getCause().getClass());
            app.assertNothingIsLeft();
        }
    }

    private static final class Faulty extends MemoryConsumer {
        Faulty() {
            super(TaskContext.get().taskMemoryManager(), 1 << 20, MemoryMode.OFF_HEAP);
        }

        @Override
        public long spill(long size, MemoryConsumer trigger) {
            throw new ArithmeticException();
        }
    }

    @Test
    public void aKillStopsAnEndlessWrite() throws Exception {
        for (String memory : MEMORY) {
            try (App app = App.tungsten(App.KRYO, memory)) {
                started = new CountDownLatch(1);
                ended = new CountDownLatch(1);
                var job = Jobs.noise(app, 1, Integer.MAX_VALUE, n -> {
                            if (n == 8000 && !App.openSpills().isEmpty()) {
                                TaskContext.get()
                                        .addTaskCompletionListener((TaskCompletionListener) task -> ended.countDown());
                                started.countDown();
                            }
                        })
                        .countAsync();
                started.await();
                app.context.cancelAllJobs();
                assertThrows(ExecutionException.class, job::get);
                ended.await();
                app.assertNothingIsLeft();
            }
        }
    }

    @Test
    public void unregisteringRemovesTheFiles() {
        try (App app = App.tungsten(App.KRYO)) {
            for (int shuffle = 0; shuffle < 20; shuffle++) {
                var noise = Jobs.noise(app, 2, shuffle, n -> {});
                app.natively(noise::count);
                assertEquals(6, app.files().size());
                int id =
                        ((ShuffleDependency<?, ?, ?>) noise.rdd().dependencies().head()).shuffleId();
                SparkEnv.get().blockManager().master().removeShuffle(id, true);
                app.assertNothingIsLeft();
            }
        }
    }

    @Test
    public void aPartitionOutOfRangeFailsTheTask() {
        try (App app = App.tungsten(App.KRYO)) {
            var shuffled = Jobs.words(app, 4).coalesce(1).partitionBy(new OffByOne());
            assertTrue(assertThrows(SparkException.class, shuffled::count)
                    .getMessage()
                    .contains("has only 2"));
            app.assertNothingIsLeft();
        }
    }

    private static final class OffByOne extends org.apache.spark.Partitioner {
        private static final long serialVersionUID = 1;

        @Override
        public int numPartitions() {
            return 2;
        }

        @Override
        public int getPartition(Object key) {
            return 2;
        }
    }

    @Test
    public void aPanicAndAClosedHandleAreExceptions() throws IOException {
        assertEquals(Optional.empty(), NativeLibrary.load());
        long pool = Native.openPool(8 << 20, 1, 0);
        long task = Native.openTask(pool, 1, null, null, 0, false, false);
        assertThrows(IllegalStateException.class, () -> Native.write(task, 0));
        long writer = Native.openWriter(
                task, 1, "lz4", 1, "ADLER32", 1, 1, false, new String[0], false, false, false, Batch.SIZE);
        assertFalse(Native.poolUsed(pool) == 0);
        String panic = assertThrows(RuntimeException.class, () -> Native.write(writer, Batch.SIZE + 1))
                .getMessage();
        assertTrue(panic, panic.contains("panic"));
        Native.closeWriter(writer);
        Native.closeTask(task);
        assertEquals(0, Native.poolUsed(pool));
        assertThrows(IllegalStateException.class, () -> Native.write(writer, 0));
        Native.closePool(pool);
        assertThrows(IllegalStateException.class, () -> Native.openTask(pool, 1, null, null, 0, false, false));
    }
}
