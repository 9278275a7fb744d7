package dev.tungsten.spark;

import static dev.tungsten.spark.Plans.COMPARE_RETRIES;
import static dev.tungsten.spark.Plans.PLUGIN;
import static dev.tungsten.spark.Plans.compare;
import static dev.tungsten.spark.Plans.metric;
import static dev.tungsten.spark.Plans.nodes;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNotEquals;
import static org.junit.Assert.assertTrue;
import static org.junit.Assume.assumeTrue;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.LongStream;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.SparkEnv;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec;
import org.junit.Test;

/** With the same input, a task gives the same rows whatever its memory, and checksums that agree where Spark's do. */
public class AttemptsTest {
    private static final String SETTINGS =
            PLUGIN + " sql.shuffle.partitions=2 sql.adaptive.enabled=false sql.ansi.enabled=true";
    private static final boolean CAN_COMPARE_RETRIES = App.VERSION.compareTo("4.1") > 0;
    private static final String ROWS = "range(0, 300000, 1, 2)";

    /** What the last shuffle of a query wrote: the number of rows, and each map task's checksum. */
    private record Attempt(long rows, List<Long> checksums) {}

    private static Attempt attempt(String settings, String sql) throws ReflectiveOperationException {
        try (App app = App.tungsten(SETTINGS, COMPARE_RETRIES + "=true", settings)) {
            Dataset<Row> query = app.sql.sql(sql);
            query.queryExecution().toRdd().count();
            List<SparkPlan> ours = nodes(query, "TungstenExchange");
            ShuffleExchangeExec exchange =
                    (ShuffleExchangeExec) (ours.isEmpty() ? nodes(query, "Exchange") : ours).get(0);
            var tracker = (MapOutputTrackerMaster) SparkEnv.get().mapOutputTracker();
            List<Long> checksums = new ArrayList<>();
            for (MapStatus status : tracker.shuffleStatuses()
                    .apply(exchange.shuffleDependency().shuffleId())
                    .mapStatuses()) {
                checksums.add((Long) MapStatus.class.getMethod("checksumValue").invoke(status));
            }
            return new Attempt(exchange.longMetric("shuffleRecordsWritten").value(), checksums);
        }
    }

    @Test
    public void rowsAndTheirOrderAreTheSameInAnyMemory() {
        // Key -1 has a huge negative value first and two huge ones last, so only a sum in parts would overflow.
        String huge = "CASE id WHEN 0 THEN -9E18BD WHEN 149998 THEN 9E18BD WHEN 149999 THEN 9E18BD ELSE 0 END";
        String values = "(SELECT id, if(id IN (0, 149998, 149999), -1, id % 40000) AS k, bigint(" + huge
                + ") AS v FROM " + ROWS + ")";
        String sums = "SELECT k, sum(1 / (id + 1)), sum(v), first(id) FROM " + values + " GROUP BY k";
        List<List<Row>> numbered = new ArrayList<>();
        for (String memory : List.of("200m", "2m", "1k")) {
            try (App app = App.tungsten(SETTINGS, "tungsten.memory=" + memory)) {
                compare(app, sums + " ORDER BY k");
                Dataset<Row> query = app.sql.sql(sums).selectExpr("*", "monotonically_increasing_id()");
                numbered.add(query.collectAsList());
                for (SparkPlan step : nodes(query, "TungstenAggregate")) {
                    assertEquals(
                            memory.equals("2m"), step.longMetric("spillSize").value() > 0);
                    assertEquals(
                            memory.equals("1k"), step.longMetric("nativeRows").value() == 0);
                }
            }
        }
        assertTrue(numbered.get(0).equals(numbered.get(1)) && numbered.get(0).equals(numbered.get(2)));
    }

    @Test
    public void attemptsThatSplitGroupsDifferentlyAgreeUnlessTheirInputDiffers() throws ReflectiveOperationException {
        assumeTrue(CAN_COMPARE_RETRIES);
        String counts =
                "SELECT id % 50000, count(*), max(id) FROM (SELECT /*+ REPARTITION(2, parity) */ id, id % 2 AS parity FROM ";
        Attempt roomy = attempt("tungsten.memory=64m", counts + ROWS + ") GROUP BY 1");
        Attempt reversed = attempt("tungsten.memory=3m", counts + "range(299999, -1, -1, 3)) GROUP BY 1");
        assertNotEquals("the groups were split differently", roomy.rows(), reversed.rows());
        assertEquals(roomy.checksums(), reversed.checksums());
        // In this pool the aggregate and the writer are both Spark's.
        assertEquals(
                roomy.checksums(),
                attempt("tungsten.memory=1k", counts + ROWS + ") GROUP BY 1").checksums());
        assertNotEquals(
                roomy.checksums(),
                attempt("tungsten.memory=64m", counts + "range(0, 300002, 1, 2)) GROUP BY 1")
                        .checksums());
    }

    @Test
    public void groupsStayWholeAndHaveSparksChecksumsWhereTheirPartsCouldBeToldApart()
            throws ReflectiveOperationException {
        assumeTrue(CAN_COMPARE_RETRIES);
        for (String sql : List.of(
                "SELECT id % 100000, sum(id / 7), first(id) FROM " + ROWS + " GROUP BY 1",
                "SELECT DISTINCT id % 100000 FROM " + ROWS + " WHERE rand(1) < 0.9")) {
            assertEquals(sql, attempt("tungsten.enabled=false", sql), attempt("tungsten.memory=3m", sql));
        }
        String counts = "SELECT id % 100000, count(*) FROM " + ROWS + " GROUP BY 1";
        assertEquals(
                attempt("tungsten.enabled=false", counts),
                attempt("tungsten.memory=3m io.compression.codec=lzf", counts));
    }

    @Test
    public void setsHaveOneChecksumInAnyOrderOfTheirElements() throws ReflectiveOperationException {
        assumeTrue(CAN_COMPARE_RETRIES);
        // One group's set is too large to be sorted in place.
        String sets = "SELECT if(id < 20000, -1, id %% 200), collect_set(id) FROM"
                + " (SELECT /*+ REPARTITION(2, parity) */ id, id %% 2 AS parity FROM range(%s)) GROUP BY 1";
        assertEquals(
                attempt("tungsten.memory=64m", sets.formatted("0, 30000, 1, 2")),
                attempt("tungsten.memory=64m", sets.formatted("29999, -1, -1, 2")));
    }

    @Test
    public void tiesKeepTheirOrderAtAnySizeOfRowAndInAnyMemory() {
        String rows =
                "SELECT id, nullif(id % 4, 0) AS k, repeat('x', int(if(id % 100 = 41, 20000, 9))) FROM range(0, 300, 1, 1)";
        // Spark's own radix sort moves tied rows for each null, so the plain rule is the measure here.
        List<Long> expected = LongStream.range(0, 300)
                .boxed()
                .sorted(Comparator.comparing(id -> id % 4))
                .toList();
        for (String memory : List.of("64m", "1k")) {
            try (App app = App.tungsten(SETTINGS, "tungsten.memory=" + memory)) {
                Dataset<Row> query = app.sql.sql(rows + " SORT BY k");
                assertEquals(
                        expected,
                        query.collectAsList().stream()
                                .map(row -> row.getLong(0))
                                .toList());
                assertEquals(memory.equals("1k") ? 0 : 300, metric(query, "TungstenSort", "nativeRows"));
            }
        }
    }
}
