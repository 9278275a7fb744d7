package dev.tungsten.spark;

import static dev.tungsten.spark.FullPool.openWriter;
import static dev.tungsten.spark.Unspillable.takeForGood;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import dev.tungsten.spark.jni.Native;
import dev.tungsten.spark.memory.NativeExecutor;
import dev.tungsten.spark.memory.NativeTask;
import java.io.Serializable;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.function.Function;
import org.apache.spark.api.java.function.VoidFunction;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.MemoryMode;
import org.apache.spark.sql.functions;
import org.apache.spark.util.TaskCompletionListener;
import org.junit.Before;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.Timeout;
import scala.Tuple2;
import scala.collection.Iterator;
import scala.runtime.AbstractFunction1;

/** The native pool, and spilling in both directions under Spark's off-heap memory. Local tasks share the statics. */
public class MemoryTest {
    private static final long MIB = 1 << 20;
    private static final AtomicLong SEEN = new AtomicLong();
    private static final Set<Path> FOLDERS = ConcurrentHashMap.newKeySet();
    private static final AtomicBoolean POOL_WAS_FULL = new AtomicBoolean();
    private static CountDownLatch latch;
    private static volatile boolean running;

    /** A deadlock must fail, not hang. */
    @Rule
    public final Timeout timeout = Timeout.seconds(300);

    /** Another operator of the task. */
    private static final class Operator extends MemoryConsumer {
        Operator(TaskContext task) {
            super(task.taskMemoryManager(), MIB, MemoryMode.OFF_HEAP);
            task.addTaskCompletionListener((TaskCompletionListener) done -> freeMemory(getUsed()));
        }

        @Override
        public long spill(long size, MemoryConsumer trigger) {
            long freed = trigger == this ? 0 : getUsed();
            freeMemory(freed);
            SEEN.addAndGet(freed);
            return freed;
        }
    }

    @Before
    public void reset() {
        SEEN.set(0);
        FOLDERS.clear();
    }

    private static Tally shuffle(App app, int tasks, int records, VoidFunction<Integer> before) {
        long expected = Jobs.expectedDigest(tasks, records);
        Tally tally = app.natively(() -> assertEquals(expected, Jobs.digest(Jobs.noise(app, tasks, records, before))));
        assertEquals(0, App.manager().poolUsed());
        return tally;
    }

    @Test
    public void sixteenWritersTakeTurnsInASmallPool() {
        try (App app = App.tungsten(App.KRYO, "master=local[16] tungsten.memory=2m")) {
            Tally tally = shuffle(
                    app, 32, 3000, n -> SEEN.accumulateAndGet(App.manager().poolUsed(), Math::max));
            assertTrue(tally.diskBytesSpilled > 0 && MIB < SEEN.get() && SEEN.get() <= 2 * MIB);
        }
    }

    @Test
    public void theDefaultPoolIsAQuarterOfTheOverhead() {
        try (App app = App.tungsten(App.KRYO, "master=local[1] driver.memoryOverhead=32m tungsten.spillToHeap=false")) {
            Tally tally = shuffle(app, 1, 20_000, n -> {});
            assertTrue(tally.diskBytesSpilled > 0 && 7 * MIB < tally.peakMemory && tally.peakMemory <= 8 * MIB);
        }
    }

    @Test
    public void spillsUseBothLocalFoldersAndNoOther() {
        try (App app = App.tungsten(App.KRYO, "tungsten.memory=2m")) {
            shuffle(app, 1, 8000, n -> FOLDERS.addAll(n == 7999 ? App.openSpills() : List.of()));
            assertEquals(
                    Set.of(app.folder.resolve("a"), app.folder.resolve("b")),
                    FOLDERS.stream().map(Path::getParent).collect(Collectors.toSet()));
        }
    }

    @Test
    public void aTaskThatWaitsUpstreamGivesWayToOneItWaitsFor() {
        try (App app = App.tungsten(App.KRYO, "master=local[1] tungsten.memory=8m")) {
            shuffle(app, 1, 20_000, n -> {
                if (App.manager().poolUsed() > 7 * MIB && !POOL_WAS_FULL.getAndSet(true)) {
                    long other = Native.openTask(NativeExecutor.get().pool(), 1, null, null, 0, false, false);
                    Native.closeWriter(openWriter(other, 1 << 20));
                    Native.closeTask(other);
                    // The thread that passes on kills must not be the one that waits for a disk.
                    assertTrue(Thread.getAllStackTraces().keySet().stream()
                            .anyMatch(it -> it.getName().endsWith("spiller")));
                }
            });
            assertTrue(POOL_WAS_FULL.get());
        }
    }

    @Test
    public void aPackedShuffleIsWrittenInAPoolBelowTheWritersMinimum() {
        try (App app = App.tungsten(App.KRYO, App.PACKED, "tungsten.memory=1k")) {
            assertTrue(shuffle(app, 2, 2000, n -> {}).diskBytesSpilled > 0);
        }
    }

    @Test
    public void aBarrierStageRunsThoughThePoolHoldsTooFewWriters() {
        long nativeWrites = nativeWritesOfABarrierStage("");
        assertTrue(0 < nativeWrites && nativeWrites < 16);
        assertEquals(16, nativeWritesOfABarrierStage(App.PACKED));
    }

    private static long nativeWritesOfABarrierStage(String codec) {
        try (App app = App.tungsten(App.KRYO, codec, "master=local[16] tungsten.memory=2m")) {
            var numbers = app.context.parallelize(Collections.nCopies(16, 1), 16);
            var barrier = numbers.rdd()
                    .barrier()
                    .mapPartitions(new Unchanged(), false, numbers.classTag())
                    .toJavaRDD();
            var pairs = barrier.mapToPair(n -> {
                BarrierTaskContext.get().barrier();
                return new Tuple2<>(n, n);
            });
            return app.tally(() -> assertEquals(
                            16, pairs.partitionBy(new HashPartitioner(2)).count()))
                    .nativeWrites;
        }
    }

    private static final class Unchanged extends AbstractFunction1<Iterator<Integer>, Iterator<Integer>>
            implements Serializable {
        private static final long serialVersionUID = 1;

        @Override
        public Iterator<Integer> apply(Iterator<Integer> numbers) {
            return numbers;
        }
    }

    @Test
    public void anUpstreamOperatorThatHoldsAllMemoryIsSpilled() {
        try (App app = App.tungsten(App.KRYO, App.offHeap("16m"))) {
            shuffle(
                    app,
                    1,
                    8000,
                    n -> assertTrue(n > 0 || new Operator(TaskContext.get()).acquireMemory(16 * MIB) > 0));
            assertTrue(SEEN.get() > 8 * MIB);
        }
    }

    @Test
    public void anOperatorGetsAllOfSparksMemoryBesideTheWriter() {
        try (App app = App.tungsten(App.KRYO, App.PACKED, "master=local[1]", App.offHeap("16m"))) {
            for (int record : new int[] {0, 5000}) {
                shuffle(app, 1, 6000, n -> assertTrue(n != record || takeForGood(16 * MIB) == 16 * MIB));
            }
        }
    }

    @Test
    public void aHashJoinThatFillsSparksMemoryPassesAsWithStockSpark() {
        String settings =
                "master=local[1] sql.adaptive.enabled=false sql.autoBroadcastJoinThreshold=-1 sql.shuffle.partitions=1 "
                        + App.offHeap("64m");
        String expected;
        try (App app = App.stock(settings)) {
            expected = fullHashJoins(app);
        }
        try (App app = App.tungsten(settings, App.PACKED)) {
            assertEquals(expected, App.result(app::natively, () -> fullHashJoins(app)));
        }
    }

    /** In the first, the join is built before the writer opens. In the second, the writer opens first. */
    private static String fullHashJoins(App app) {
        String join =
                "SELECT /*+ SHUFFLE_HASH(a) */ a.id, length(a.text) + b.id AS size FROM (SELECT id, string(id) AS key,"
                        + " rpad(string(id), 4000, 'x') AS text FROM range(0, %d, 1, 2)) a JOIN range(0, 20000, 1, 2) b"
                        + " ON key = string(b.id)";
        var first = app.sql.sql(String.format(join, 16_000));
        var second =
                app.sql.sql("SELECT id, id FROM range(0, 5, 1, 1)").union(app.sql.sql(String.format(join, 15_000)));
        return Stream.of(first, second.coalesce(1))
                .map(rows -> rows.repartition(10, functions.col("id"))
                        .selectExpr("count(*)", "sum(hash(*))")
                        .first()
                        .toString())
                .collect(Collectors.joining());
    }

    @Test
    public void fixedBuffersThatSparkLentMoveToThePoolWhenSparkWantsThemBack() {
        try (App app = App.tungsten(App.KRYO, "master=local[1] tungsten.memory=8m", App.offHeap("16m"))) {
            Function<Integer, Long> work = unused -> {
                long other = Native.openTask(NativeExecutor.get().pool(), 1, null, null, 0, false, false);
                long filler = openWriter(other, 6 << 20);
                long writer = openWriter(NativeTask.of(TaskContext.get()).handle(), 2 << 20);
                assertTrue(SparkEnv.get().memoryManager().executionMemoryUsed() > 2 * MIB);
                Native.closeWriter(filler);
                Native.closeTask(other);
                long granted = takeForGood(16 * MIB);
                Native.closeWriter(writer);
                return granted;
            };
            assertEquals(16 * MIB, (long)
                    app.context.parallelize(List.of(0), 1).map(work).first());
            app.assertNothingIsLeft();
        }
    }

    @Test
    public void anotherOperatorMakesTheWriterSpill() {
        try (App app = App.tungsten(App.KRYO, App.offHeap("16m"))) {
            VoidFunction<Integer> ask =
                    n -> assertTrue(n != 9000 || new Operator(TaskContext.get()).acquireMemory(10 * MIB) == 10 * MIB);
            assertTrue(shuffle(app, 1, 9010, ask).diskBytesSpilled > 8 * MIB);
        }
    }

    @Test
    public void aSecondThreadSpillsTheWriterWhileItAsksForMemory() {
        latch = new CountDownLatch(1);
        running = true;
        try (App app = App.tungsten(App.KRYO, App.offHeap("16m"))) {
            Tally tally = shuffle(app, 1, 60_000, n -> {
                if (n == 0) {
                    TaskContext task = TaskContext.get();
                    new Thread(() -> askForEverything(task)).start();
                } else if (n == 59_999) {
                    running = false;
                    latch.await();
                }
            });
            assertTrue(tally.diskBytesSpilled > 0 && SEEN.get() > 10);
        }
    }

    private static void askForEverything(TaskContext task) {
        Operator operator = new Operator(task);
        while (running) {
            synchronized (task.taskMemoryManager()) {
                operator.freeMemory(operator.acquireMemory(16 * MIB));
            }
            SEEN.incrementAndGet();
            java.util.concurrent.locks.LockSupport.parkNanos(200_000);
        }
        latch.countDown();
    }
}
