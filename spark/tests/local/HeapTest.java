package dev.tungsten.spark;

import static dev.tungsten.spark.Unspillable.takeForGood;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;
import java.util.function.LongUnaryOperator;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.function.Function;
import org.apache.spark.api.java.function.VoidFunction;
import org.apache.spark.storage.StorageLevel;
import org.apache.spark.util.TaskCompletionListener;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.Timeout;
import scala.Tuple2;

/** Runs on the heap, and giving Spark's memory back to its operators in any task. Local tasks share the statics. */
public class HeapTest {
    private static final long MIB = 1 << 20;
    /** A small pool beside 40 MiB of Spark's memory, of which cached blocks may keep half. */
    private static final String SMALL = App.KRYO
            + " " + Plans.PLUGIN + " tungsten.memory=4m tungsten.spillToHeap=true memory.fraction=0.5"
            + " testing.reservedMemory=0 testing.memory=" + 80 * MIB;

    private static final AtomicLong SEEN = new AtomicLong();
    private static CountDownLatch writerIsFull;
    private static CountDownLatch operatorIsDone;
    private static Thread waiter;

    /** A deadlock must fail, not hang. */
    @Rule
    public final Timeout timeout = Timeout.seconds(300);

    @Before
    public void reset() {
        SEEN.set(0);
        writerIsFull = new CountDownLatch(1);
        operatorIsDone = new CountDownLatch(1);
    }

    private static long executionMemory() {
        return SparkEnv.get().memoryManager().executionMemoryUsed();
    }

    /** One map task of this many KiB, which do not compress. */
    private static Tally shuffle(App app, int records, VoidFunction<Integer> before) {
        long expected = Jobs.expectedDigest(1, records);
        Tally tally = app.tally(() -> assertEquals(expected, Jobs.digest(Jobs.noise(app, 1, records, before))));
        assertEquals(
                List.of(1L, 0L, 0L), List.of(tally.nativeWrites, App.manager().poolUsed(), executionMemory()));
        return tally;
    }

    @Test
    public void rowsWaitUncompressedOnTheHeapOnlyWhereSparksWriterWouldHoldThem() {
        String job = "SELECT /*+ REPARTITION(%d, id) */ id, repeat('y', 200) || id FROM range(0, 60000, 1, 1)";
        try (App app = App.tungsten(SMALL, App.PACKED)) {
            for (int partitions : new int[] {200, 2000}) {
                String query = job.formatted(partitions);
                Tally tally = app.natively(() -> app.sql
                        .sql(query)
                        .write()
                        .format("noop")
                        .mode("overwrite")
                        .save());
                assertEquals(0, tally.diskBytesSpilled);
                assertEquals("peak of " + tally.peakMemory, partitions > 200, tally.peakMemory > 5 * MIB);
            }
        }
    }

    @Test
    public void runsOnTheHeapAreChargedToSparkAndAreNoSpill() {
        try (App app = App.tungsten(SMALL)) {
            Tally tally = shuffle(
                    app, 30_000, n -> SEEN.set(n == 29_999 && App.openSpills().isEmpty() ? executionMemory() : 0));
            assertTrue(SEEN.get() > 24 * MIB && tally.peakMemory > SEEN.get());
            assertEquals(0, tally.diskBytesSpilled + tally.memoryBytesSpilled);

            String sort = "SELECT xxhash64(id) AS key, repeat(string(id), 50) FROM range(0, 300000, 1, 1) SORT BY key";
            tally = app.tally(() ->
                    app.sql.sql(sort).write().format("noop").mode("overwrite").save());
            assertEquals("90 MB of rows fit once they are compressed", 0, tally.reducersSpilled);
        }
    }

    @Test
    public void runsAreCompressedOnlyOnceTheHeapHasNoRoomToSpare() {
        String sort = "SELECT xxhash64(id) AS key, repeat('tungsten', 120) FROM range(0, %d, 1, 1) SORT BY key";
        try (App app = App.tungsten(SMALL)) {
            LongUnaryOperator heldFor = rows -> app.sql
                    .sql(sort.formatted(rows))
                    .javaRDD()
                    .map(row -> executionMemory())
                    .first();
            assertEquals("8 MB of rows stay as they are", 8 * MIB, heldFor.applyAsLong(8000), 2 * MIB);
            assertEquals("a quarter of 40 MiB does", 11 * MIB, heldFor.applyAsLong(40_000), 2 * MIB);
        }
    }

    @Test
    public void onlyWhatTheHeapCannotHoldGoesToDisk() {
        try (App app = App.tungsten(SMALL, "io.encryption.enabled=true")) {
            assertEquals(18 * MIB, shuffle(app, 60_000, n -> {}).diskBytesSpilled, 3 * MIB);
        }
    }

    @Test
    public void anOperatorOfTheTaskGetsWhatItAsksFor() {
        try (App app = App.tungsten(SMALL)) {
            Tally tally = shuffle(app, 30_000, n -> assertTrue(n != 29_999 || takeForGood(20 * MIB) == 20 * MIB));
            assertEquals(8 * MIB, tally.diskBytesSpilled, 3 * MIB);
        }
    }

    @Test
    public void cachedBlocksGiveWayAsFarAsTheirRegion() {
        try (App app = App.tungsten(SMALL)) {
            var blocks = app.context
                    .parallelize(java.util.Collections.nCopies(32, 1), 32)
                    .map(n -> new byte[1 << 20]);
            blocks.persist(StorageLevel.MEMORY_ONLY()).count();
            LongSupplier cached = SparkEnv.get().memoryManager()::storageMemoryUsed;
            assertTrue(cached.getAsLong() > 30 * MIB);
            assertEquals(0, shuffle(app, 18_000, n -> {}).diskBytesSpilled);
            assertTrue(shuffle(app, 40_000, n -> {}).diskBytesSpilled > 14 * MIB);
            assertEquals(20 * MIB, cached.getAsLong(), 1.5 * MIB);
        }
    }

    /** Runs {@code operator} in a task of its own while a writer holds {@code bytes} of Spark's memory, and waits for it. */
    private static long besideAFullWriter(App app, long bytes, Function<Integer, Long> operator) {
        var granted = CompletableFuture.supplyAsync(() -> {
            try {
                writerIsFull.await();
                return app.context.parallelize(List.of(0), 1).map(operator).first();
            } catch (InterruptedException e) {
                throw new AssertionError(e);
            } finally {
                operatorIsDone.countDown();
            }
        });
        VoidFunction<Integer> pause = n -> {
            if (SEEN.get() == 0 && executionMemory() >= bytes) {
                SEEN.set(executionMemory());
                writerIsFull.countDown();
                operatorIsDone.await();
            }
        };
        shuffle(app, 45_000, pause);
        assertTrue(SEEN.get() > 0);
        return granted.join();
    }

    @Test
    public void anOperatorOfAnotherTaskGetsAllThatItWouldBesideSparksWriter() {
        for (String mode : List.of("", App.offHeap("40m"))) {
            reset();
            try (App app = App.tungsten(SMALL, mode)) {
                assertEquals(mode, 39 * MIB, besideAFullWriter(app, 4 * MIB, unused -> takeForGood(39 * MIB)));
            }
        }
    }

    @Test
    public void aTaskThatSparkMakesWaitIsNotLeftWaiting() {
        for (String mode : List.of("", App.offHeap("40m"))) {
            reset();
            try (App app = App.tungsten(SMALL, mode)) {
                assertEquals(mode, 15 * MIB, besideAFullWriter(app, 32 * MIB, unused -> takeForGood(15 * MIB)));
            }
        }
    }

    @Test
    public void aTaskThatWaitsForSparksMemorySurvivesGivingUpItsLastPage() throws Exception {
        giveUpTheLastPageWhileWaiting("");
    }

    @Test
    public void aTaskThatWaitsForOffHeapMemorySurvivesGivingUpItsLastPage() throws Exception {
        giveUpTheLastPageWhileWaiting(App.offHeap("40m"));
    }

    private static void giveUpTheLastPageWhileWaiting(String mode) throws Exception {
        try (App app = App.tungsten(SMALL, mode)) {
            VoidFunction<Integer> hog = unused -> {
                assertEquals(34 * MIB, takeForGood(34 * MIB));
                operatorIsDone.countDown();
                writerIsFull.await();
                while (waiter.getState() != Thread.State.WAITING) {
                    Thread.sleep(1);
                }
                takeForGood(5 * MIB);
                SEEN.set(executionMemory());
            };
            var other = app.context.parallelize(List.of(0), 1).foreachAsync(hog);
            operatorIsDone.await();
            VoidFunction<Integer> waitForMemory = n -> {
                if (writerIsFull.getCount() > 0 && executionMemory() > 35 * MIB) {
                    waiter = Thread.currentThread();
                    writerIsFull.countDown();
                    assertEquals(12 * MIB, takeForGood(12 * MIB));
                }
            };
            shuffle(app, 12_000, waitForMemory);
            other.get();
            assertEquals("the waiting task held nothing", 34 * MIB, SEEN.get());
        }
    }

    @Test
    public void aMapTaskWhosePagesTheJvmFreesRunsAgainWithoutThem() {
        for (int record : new int[] {20_000, 29_999}) {
            try (App app = App.tungsten(SMALL)) {
                VoidFunction<Integer> exhaustTheHeap = n -> {
                    if (n == record && TaskContext.get().attemptNumber() == 0) {
                        assertThrows(OutOfMemoryError.class, () -> SEEN.set(new long[1 << 30].length));
                    } else if (n == record) {
                        SEEN.set(App.openSpills().isEmpty() || executionMemory() > 0 ? 0 : n);
                    }
                };
                assertEquals(Jobs.expectedDigest(1, 30_000), Jobs.digest(Jobs.noise(app, 1, 30_000, exhaustTheHeap)));
                assertEquals("the second attempt used only the disk", record, SEEN.get());
                assertEquals(List.of(0L, 0L), List.of(App.manager().poolUsed(), executionMemory()));
            }
        }
    }

    /** Spark 4 opens a map task's writer after its iterator, which here has sorted all rows by then. */
    @Test
    public void aMapTaskLosesPagesOnlyOnceAlthoughItTookThemBeforeItsWriterOpened() {
        String sort = "SELECT xxhash64(id) AS key, repeat('tungsten', 120) FROM range(0, 8000, 1, 1) SORT BY key";
        try (App app = App.tungsten(SMALL)) {
            var sorted = app.sql.sql(sort).javaRDD().mapPartitions(rows -> {
                assertTrue(rows.hasNext());
                assertTrue(SEEN.get() > 0 || executionMemory() > 4 * MIB);
                return rows;
            });
            var keys = sorted.mapToPair(row -> {
                int attempt = TaskContext.get().attemptNumber();
                if (SEEN.getAndSet(attempt + 1) == attempt && attempt < 3) {
                    assertThrows(OutOfMemoryError.class, () -> SEEN.set(new long[1 << 30].length));
                }
                return new Tuple2<>(row.getLong(0), 0);
            });
            assertEquals(8000, keys.partitionBy(new HashPartitioner(2)).count());
            assertEquals("the attempts", 2, SEEN.get());
        }
    }

    @Test
    public void aKilledTaskLeavesNothing() throws InterruptedException {
        try (App app = App.tungsten(SMALL)) {
            VoidFunction<Integer> waitForTheKill = n -> {
                if (n == 55_000) {
                    SEEN.set(App.openSpills().isEmpty() ? 0 : executionMemory());
                    TaskContext.get()
                            .addTaskCompletionListener((TaskCompletionListener) done -> operatorIsDone.countDown());
                    writerIsFull.countDown();
                    while (!TaskContext.get().isInterrupted()) {
                        Thread.sleep(1);
                    }
                }
            };
            var job = Jobs.noise(app, 1, 60_000, waitForTheKill).countAsync();
            writerIsFull.await();
            job.cancel(true);
            operatorIsDone.await();
            while (app.context.sc().statusTracker().getExecutorInfos()[0].numRunningTasks() > 0) {
                Thread.sleep(1);
            }
            assertTrue(SEEN.get() > 38 * MIB);
            app.assertNothingIsLeft();
        }
    }
}
