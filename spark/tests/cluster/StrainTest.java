package dev.tungsten.spark;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.spark.TaskContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerSpeculativeTaskSubmitted;
import org.apache.spark.scheduler.SparkListenerTaskStart;
import org.junit.Test;

/** 2,000 map tasks through one executor with tight memory, random kills and speculative attempts. */
public class StrainTest {
    private static final int TASKS = 250;
    private static final int RECORDS = 1500;

    private static final class Killer extends SparkListener {
        final AtomicInteger kills = new AtomicInteger();
        final AtomicInteger speculations = new AtomicInteger();
        private final Random random = new Random(1);
        private final App app;

        Killer(App app) {
            this.app = app;
        }

        @Override
        public void onTaskStart(SparkListenerTaskStart task) {
            if (random.nextInt(12) == 0
                    && app.context.sc().killTaskAttempt(task.taskInfo().taskId(), random.nextBoolean(), "strain")) {
                kills.incrementAndGet();
            }
        }

        @Override
        public void onSpeculativeTaskSubmitted(SparkListenerSpeculativeTaskSubmitted task) {
            speculations.incrementAndGet();
        }
    }

    @Test(timeout = 900_000)
    public void resultsHoldAndNothingPilesUp() throws InterruptedException {
        String settings = "master=local-cluster[1,4,1024] tungsten.memory=3m task.maxFailures=20 speculation=true"
                + " speculation.interval=20ms speculation.minTaskRuntime=10ms cleaner.referenceTracking=false"
                + " executor.extraJavaOptions=-XX:+AlwaysPreTouch\t-Xms1g";
        long expected = Jobs.expectedDigest(TASKS, RECORDS);
        try (App app = App.tungsten(App.KRYO, settings)) {
            Killer killer = new Killer(app);
            app.context.sc().addSparkListener(killer);
            List<Long> early = null;
            List<Long> late = null;
            for (int shuffle = 0; shuffle < 8; shuffle++) {
                var noise = Jobs.noise(app, TASKS, RECORDS, StrainTest::straggle);
                assertTrue(app.natively(() -> assertEquals(expected, Jobs.digest(noise))).diskBytesSpilled > 0);
                // An attempt that lost its race may still be running.
                Thread.sleep(1500);
                app.context.sc().env().blockManager().master().removeShuffle(shuffle, true);
                late = app.context
                        .parallelize(List.of(0), 1)
                        .map(unused -> measure())
                        .first();
                early = shuffle == 1 ? late : early;
            }
            System.out.printf(
                    "%s kills, %s speculations; pool, files, descriptors, resident KiB: %s, then %s%n",
                    killer.kills, killer.speculations, early, late);
            assertTrue(killer.kills.get() > 100 && killer.speculations.get() > 0);
            assertEquals(List.of(0L, 0L), late.subList(0, 2));
            // The JIT goes on compiling, and keeps what it compiles.
            assertTrue(late.get(2) <= early.get(2) + 2 && late.get(3) <= early.get(3) + (64 << 10));
        }
    }

    private static void straggle(int record) throws InterruptedException {
        TaskContext task = TaskContext.get();
        if (record == RECORDS - 1 && task.partitionId() == TASKS - 1 && task.attemptNumber() == 0) {
            Thread.sleep(1000);
        }
    }

    private static List<Long> measure() throws IOException {
        var blocks = org.apache.spark.SparkEnv.get().blockManager().diskBlockManager();
        long files = blocks.getAllFiles().size() + App.openSpills().size();
        // Kryo cannot rebuild what `List.of` makes.
        return Arrays.asList(App.manager().poolUsed(), files, App.descriptors().count(), App.residentKib());
    }
}
