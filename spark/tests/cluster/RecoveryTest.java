package dev.tungsten.spark;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.util.List;
import java.util.stream.LongStream;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.function.MapFunction;
import org.apache.spark.sql.Encoders;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.Timeout;

/** Spark's own recovery works on our output. */
public class RecoveryTest {
    @Rule
    public final Timeout timeout = Timeout.seconds(600);

    @Test
    public void everyRowArrivesOnceThoughAnExecutorDiesBetweenTwoRoundRobins() throws InterruptedException {
        try (App app = RemoteFetchTest.cluster("shuffle.io.maxRetries=0 sql.adaptive.enabled=false")) {
            File once = app.folder.resolve("killed").toFile();
            MapFunction<Long, Long> dieOnce = id -> {
                if (TaskContext.get().partitionId() == 4 && !once.exists() && once.createNewFile()) {
                    Runtime.getRuntime().halt(137);
                }
                return id;
            };
            var rows = app.sql
                    .range(0, 100_000, 1, 6)
                    .repartition(8)
                    .map(dieOnce, Encoders.LONG())
                    .repartition(5);
            List<Long> expected = LongStream.range(0, 100_000).boxed().toList();
            Tally tally = app.natively(() -> assertEquals(
                    expected, rows.collectAsList().stream().sorted().toList()));
            assertTrue(once.exists() && tally.mapTasks > 6 + 8);
        }
    }

    @Test
    public void aDamagedBlockIsWrittenAgain() throws InterruptedException {
        recoverFromDamage();
    }

    @Test
    public void aDamagedPackedBlockIsWrittenAgain() throws InterruptedException {
        recoverFromDamage(App.PACKED);
    }

    private static void recoverFromDamage(String... settings) throws InterruptedException {
        try (App app = RemoteFetchTest.cluster(settings)) {
            var noise = Jobs.noise(app, 4, 2000, n -> {});
            app.natively(noise::count);
            assertTrue(app.context
                            .parallelize(List.of(1, 2, 3, 4), 4)
                            .map(n -> damageLocalOutputs())
                            .reduce(Integer::sum)
                    > 0);
            Tally tally = app.natively(() -> assertEquals(Jobs.expectedDigest(4, 2000), Jobs.digest(noise)));
            assertTrue(tally.fetchFailures > 0);
        }
    }

    private static int damageLocalOutputs() throws IOException {
        int damaged = 0;
        for (var files = SparkEnv.get()
                        .blockManager()
                        .diskBlockManager()
                        .getAllFiles()
                        .iterator();
                files.hasNext(); ) {
            File file = files.next();
            if (file.getName().endsWith(".data")) {
                try (RandomAccessFile data = new RandomAccessFile(file, "rw")) {
                    data.seek(1000);
                    data.writeLong(0);
                    damaged++;
                }
            }
        }
        return damaged;
    }
}
