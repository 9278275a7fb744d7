package dev.tungsten.spark;

import static org.junit.Assert.assertEquals;

import java.io.IOException;
import java.util.List;
import java.util.Set;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.function.MapFunction;
import org.apache.spark.shuffle.FetchFailedException;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.junit.Test;

/**
 * A stage below a round robin runs again while another task holds the pool. Some reducers have read its first attempt,
 * so a row whose bytes differ in the second would be lost or doubled.
 */
public class FullPoolTest {
    /** With so little execution memory, Spark's own aggregate would spill. */
    private static final String SETTINGS = Plans.PLUGIN
            + " master=local[1] sql.adaptive.enabled=false memory.fraction=0.008 buffer.pageSize=512k"
            + " tungsten.memory=64m tungsten.spillToHeap=true";

    private static volatile FullPool full;

    @Test
    public void floatingSumsKeepTheirDigits() {
        assertEachGroupComesOnce("sum(1 / (id + 1))", 200_000, 800_000);
    }

    @Test
    public void setsKeepTheirOrder() {
        assertEachGroupComesOnce("collect_set(hash(id))", 2000, 20_000);
    }

    private static void assertEachGroupComesOnce(String function, int groups, int rows) {
        full = null;
        try (App app = App.tungsten(SETTINGS)) {
            Dataset<Long> keys = app.sql
                    .sql("SELECT id %% %d, %s FROM range(0, %d, 1, 1) GROUP BY 1".formatted(groups, function, rows))
                    .repartition(4)
                    .map((MapFunction<Row, Long>) FullPoolTest::keyOrFetchFailure, Encoders.LONG());
            List<Long> found = keys.collectAsList();
            full.close();
            assertEquals(
                    List.of(groups, groups),
                    List.of(found.size(), Set.copyOf(found).size()));
            long eachAttempt = rows + groups;
            assertEquals(2 * eachAttempt, Plans.metric(keys, "TungstenAggregate", "nativeRows"));
            assertEquals(0, App.manager().poolUsed());
        }
    }

    private static long keyOrFetchFailure(Row row) throws IOException, FetchFailedException {
        if (TaskContext.getPartitionId() == 2 && full == null) {
            full = new FullPool();
            throw new FetchFailedException(SparkEnv.get().blockManager().shuffleServerId(), 0, 0L, 0, 2, "lost", null);
        }
        return row.getLong(0);
    }
}
