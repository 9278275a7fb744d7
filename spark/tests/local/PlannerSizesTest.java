package dev.tungsten.spark;

import static org.hamcrest.CoreMatchers.is;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import dev.tungsten.spark.memory.NativeExecutor;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.LongBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.spark.FutureAction;
import org.apache.spark.MapOutputStatistics;
import org.apache.spark.SparkException;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.ErrorCollector;

/** With the packed codec, the planner sees about the sizes that stock Spark would have shown it. */
public class PlannerSizesTest {
    private static final String ROWS = " FROM range(0, 60000, 1, 2)";
    /** The rows of the hot key are all alike. */
    private static final String HOT_KEY =
            "SELECT /*+ REPARTITION(20, key) */ if(id % 2 = 0, 0, id) AS key, if(id % 2 = 0, 'none', md5(string(id)))"
                    + ROWS;

    private static final List<String> EXCHANGES = List.of(
            "SELECT /*+ REPARTITION(9, id) */ id, id % 100, 'ship by ' || string(id % 7), hash(id) % 5000" + ROWS,
            "SELECT /*+ REPARTITION(3, id) */ id, unhex(sha2(string(id), 512))" + ROWS,
            // Every partition is much smaller than a block.
            "SELECT /*+ REPARTITION(250, id) */ id, id * 31" + ROWS,
            HOT_KEY,
            // Some partitions hold one text over and over, and others hold digests.
            "SELECT /*+ REPARTITION(8, key) */ id % 4 AS key, if(id % 4 = 1, repeat('x', 32), md5(string(id)))" + ROWS);

    /** Partitions that compress to almost nothing may be off by this many bytes more. */
    private static final int TOO_SMALL_TO_PLAN_BY = 256;

    @Rule
    public final ErrorCollector errors = new ErrorCollector();

    private int estimated;

    @Test
    public void everyPartitionIsWithinAQuarterOfSparksSize() {
        for (String codec : List.of("", "io.compression.codec=zstd", "shuffle.compress=false")) {
            List<Sizes> expected = new ArrayList<>();
            try (App app = App.stock(codec, "sql.adaptive.enabled=false")) {
                EXCHANGES.forEach(query -> expected.add(run(app, query)));
            }
            try (App app = App.tungsten(codec, App.PACKED, "sql.adaptive.enabled=false")) {
                for (int query = 0; query < EXCHANGES.size(); query++) {
                    compare(expected.get(query), run(app, EXCHANGES.get(query)), codec + " " + EXCHANGES.get(query));
                }
            }
        }
        assertTrue("most sizes were estimates: " + estimated, estimated > 200);
    }

    /** The fetch limits go by the same sizes, so one may be above Spark's if the stored partition is. */
    private void compare(Sizes stock, Sizes ours, String what) {
        int understatement = NativeExecutor.get().settings.maxUnderstatement();
        for (int partition = 0; partition < stock.planned.length; partition++) {
            long expected = Math.max(stock.planned[partition], ours.stored[partition] / understatement);
            long planned = ours.planned[partition];
            String place = what + " " + partition + ": " + planned + " for " + expected;
            errors.checkThat(place, Math.abs(planned - expected) <= expected / 4 + TOO_SMALL_TO_PLAN_BY, is(true));
            errors.checkThat(place, planned * understatement >= ours.stored[partition], is(true));
            estimated += planned > ours.stored[partition] * 3 / 2 ? 1 : 0;
        }
    }

    private record Sizes(long[] planned, long[] stored) {}

    private static Sizes run(App app, String query) {
        var dependency =
                ((ShuffleExchangeExec) app.sql.sql(query).queryExecution().executedPlan()).shuffleDependency();
        var stage = new AtomicReference<MapOutputStatistics>();
        Tally tally = app.tally(() -> stage.set(await(app.context.sc().submitMapStage(dependency))));
        long[] stored = new long[dependency.partitioner().numPartitions()];
        for (Path file : app.files()) {
            if (file.getFileName().toString().matches("shuffle_" + dependency.shuffleId() + "_.*index")) {
                addLengths(file, stored);
            }
        }
        assertEquals(Arrays.stream(stored).sum(), tally.bytesWritten);
        return new Sizes(stage.get().bytesByPartitionId(), stored);
    }

    private static <T> T await(FutureAction<T> job) {
        try {
            return job.get();
        } catch (SparkException e) {
            throw new AssertionError(e);
        }
    }

    private static void addLengths(Path index, long[] lengths) {
        try {
            LongBuffer offsets = ByteBuffer.wrap(Files.readAllBytes(index)).asLongBuffer();
            Arrays.setAll(
                    lengths, partition -> lengths[partition] + offsets.get(partition + 1) - offsets.get(partition));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Test
    public void aSkewedJoinIsSplitIntoAboutAsManyTasks() {
        String settings =
                "sql.autoBroadcastJoinThreshold=-1 sql.shuffle.partitions=20 sql.adaptive.advisoryPartitionSizeInBytes=200k"
                        + " sql.adaptive.coalescePartitions.parallelismFirst=false sql.adaptive.coalescePartitions.minPartitionSize=1k"
                        + " sql.adaptive.skewJoin.skewedPartitionThresholdInBytes=800k";
        long expected;
        try (App app = App.stock(settings)) {
            expected = tasksOfASkewedJoin(app);
        }
        try (App app = App.tungsten(settings, App.PACKED)) {
            assertEquals(expected, tasksOfASkewedJoin(app), expected / 4.0);
        }
    }

    private static long tasksOfASkewedJoin(App app) {
        String left = "(SELECT if(id % 2 = 0, 0, id % 5000) AS key, id, id * 3 FROM range(0, 200000, 1, 6))";
        var join = app.sql.sql("SELECT * FROM " + left + " JOIN range(5000) b ON key = b.id + 0 * b.id");
        Tally tally = app.tally(
                () -> assertEquals(200_000, join.queryExecution().toRdd().count()));
        assertTrue(join.queryExecution().executedPlan().toString().contains("skew=true"));
        return tally.resultTasks;
    }
}
