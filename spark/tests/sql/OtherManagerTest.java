package dev.tungsten.spark;

import static dev.tungsten.spark.Plans.PLUGIN;
import static dev.tungsten.spark.Plans.compare;
import static dev.tungsten.spark.Plans.metric;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.spark.SparkConf;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.ShuffleHandle;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.shuffle.ShuffleReader;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.junit.Test;
import scala.Product2;
import scala.Tuple2;

/** Beside a shuffle manager that is not ours, every operator but the exchange runs natively. */
public class OtherManagerTest {
    /** It stands in for a remote shuffle service's manager: its reader is its own, and gives rows in another order. */
    public static final class StandIn extends SortShuffleManager {
        static volatile boolean hasRead;

        public StandIn(SparkConf conf) {
            super(conf);
        }

        @Override
        @SuppressWarnings("unchecked")
        public <K, C> ShuffleReader<K, C> getReader(
                ShuffleHandle handle,
                int startMap,
                int endMap,
                int startPartition,
                int endPartition,
                TaskContext context,
                ShuffleReadMetricsReporter metrics) {
            hasRead = true;
            ShuffleReader<K, C> sparks =
                    super.getReader(handle, startMap, endMap, startPartition, endPartition, context, metrics);
            return () -> sparks.read()
                    .<Product2<K, C>>map(pair -> new Tuple2<>(pair._1(), (C) ((UnsafeRow) pair._2()).copy()))
                    .toList()
                    .reverseIterator();
        }
    }

    private static final String QUERY = """
            WITH sums AS (SELECT /*+ BROADCAST(d) */ k, sum(f.id) AS total, max(string(f.id)) AS text
                          FROM fact f JOIN range(0, 700, 2) d ON k = d.id GROUP BY k),
                 counts AS (SELECT k, count(*) AS n FROM fact GROUP BY k)
            SELECT * FROM (SELECT /*+ MERGE(sums) */ *, rank() OVER (PARTITION BY n ORDER BY total) AS place
                           FROM sums JOIN counts USING (k))
            WHERE place <= 3 ORDER BY total, k""";

    @Test
    public void everyOtherOperatorRunsAndTheRowsAreSparks() {
        try (App app = App.tungsten(
                PLUGIN, App.PACKED, "sql.shuffle.partitions=3", "shuffle.manager=" + StandIn.class.getName())) {
            app.sql
                    .sql("SELECT id, id * 31 % 700 AS k FROM range(0, 5000, 1, 2)")
                    .write()
                    .saveAsTable("fact");
            Dataset<Row> query =
                    App.result(app::notNatively, () -> compare(app, QUERY)).ours();
            assertTrue(StandIn.hasRead);
            for (String node : List.of("Sort", "Aggregate", "Window", "TopN", "Join")) {
                assertTrue(node, metric(query, "Tungsten" + node, "nativeRows") > 0);
            }
            assertTrue(metric(query, "TungstenJoinFilter", "droppedRows") > 0);
            assertEquals(
                    Set.of("exchanges: the shuffle manager is not Tungsten's"),
                    ((Map<?, ?>) Tungsten.report(app.sql).get("leftToSpark")).keySet());
        }
    }
}
