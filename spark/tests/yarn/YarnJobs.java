package dev.tungsten.spark;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerExecutorRemoved;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.unsafe.Platform;

/** The applications of {@link YarnTest}. Each fails unless its shuffled and sorted rows are those that went in. */
public final class YarnJobs {
    enum Job {
        FULL,
        KILLED,
        SERVED
    }

    private static final long MIB = 1 << 20;
    /** It makes a row of 280 bytes, which do not compress. */
    private static final String NOISE = IntStream.range(0, 30)
            .mapToObj(seed -> "xxhash64(id, " + seed + ")")
            .collect(Collectors.joining(", ", "array(", ")"));

    private final SparkSession spark = SparkSession.builder().getOrCreate();
    private final Tally tally = new Tally();
    /** The reason for each executor that has gone. Spark may announce one twice. */
    private final Map<String, String> removals = new ConcurrentHashMap<>();

    private YarnJobs() {
        spark.sparkContext().addSparkListener(tally);
        spark.sparkContext().addSparkListener(new SparkListener() {
            @Override
            public void onExecutorRemoved(SparkListenerExecutorRemoved removed) {
                removals.putIfAbsent(removed.executorId(), removed.reason());
            }
        });
    }

    public static void main(String[] arguments) throws Exception {
        YarnJobs jobs = new YarnJobs();
        try {
            switch (Job.valueOf(arguments[0])) {
                case FULL -> jobs.full();
                case KILLED -> jobs.killed();
                case SERVED -> jobs.served();
            }
        } finally {
            jobs.spark.stop();
        }
    }

    /** Each task has 300 MB, for a pool of 96 MiB and 127 MiB of Spark's execution memory. */
    private void full() throws TimeoutException {
        check(shuffled(2_200_000, 2), 2_200_000);
        assertTrue("writers held pages of the heap too: " + tally.peakMemory, tally.peakMemory > 160 * MIB);
        assertTrue("writers and sorts outgrew both", tally.diskBytesSpilled > 0 && tally.reducersSpilled > 0);
        assertEquals(Map.of(), removals);
    }

    /** This also shows that YARN enforces the limit within which {@link #full} stays. */
    private void killed() throws TimeoutException {
        JavaRDD<InternalRow> rows = shuffled(50_000, 6).map(row -> {
            TaskContext task = TaskContext.get();
            if (task.partitionId() == 0 && task.attemptNumber() == 0 && task.stageAttemptNumber() == 0) {
                Platform.setMemory(Platform.allocateMemory(900 * MIB), (byte) 1, 900 * MIB);
                TimeUnit.MINUTES.sleep(1);
                throw new IllegalStateException("YARN has not killed this container");
            }
            return row;
        });
        check(rows, 50_000);
        assertEquals(removals.toString(), 1, removals.size());
        assertTrue(removals.toString(), removals.toString().contains("physical memory"));
    }

    private void served() throws TimeoutException, InterruptedException {
        JavaRDD<InternalRow> rows = shuffled(20_000, 6);
        while (!spark.sparkContext().getExecutorIds().isEmpty()) {
            TimeUnit.MILLISECONDS.sleep(50);
        }
        check(rows, 20_000);
        assertEquals("no map task ran again", 6, tally.mapTasks);
        assertTrue("merged blocks were read", tally.mergedBlocksRead > 0);
    }

    /** Adaptive execution has run the map stage when this returns. */
    private JavaRDD<InternalRow> shuffled(int rows, int tasks) {
        return rowsOf("SELECT /*+ REPARTITION(%d, id) */ * FROM (%s) SORT BY -id".formatted(tasks, input(rows, tasks)));
    }

    private static String input(int rows, int tasks) {
        return "SELECT id, %s FROM range(0, %d, 1, %d)".formatted(NOISE, rows, tasks);
    }

    private JavaRDD<InternalRow> rowsOf(String sql) {
        return spark.sql(sql).queryExecution().toRdd().toJavaRDD();
    }

    private void check(JavaRDD<InternalRow> shuffled, int rows) throws TimeoutException {
        assertEquals(digest(rowsOf(input(rows, 2))), digest(shuffled));
        spark.sparkContext().listenerBus().waitUntilEmpty();
        assertEquals("native writes", tally.mapTasks, tally.nativeWrites);
        var report = Tungsten.report(spark);
        assertTrue(report.toString(), (Long) report.get("sortTasks") > 0 && (Long) report.get("fallbacks") == 0);
    }

    private static long digest(JavaRDD<InternalRow> rows) {
        return rows.map(row -> (long) row.hashCode()).fold(0L, Long::sum);
    }
}
