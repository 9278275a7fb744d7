package dev.tungsten.spark;

import static dev.tungsten.spark.Plans.PLUGIN;
import static dev.tungsten.spark.Plans.compare;
import static dev.tungsten.spark.Plans.metric;
import static dev.tungsten.spark.Plans.nodes;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;
import static org.junit.Assume.assumeFalse;

import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.spark.SparkConf;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.streaming.StreamingQuery;
import org.junit.Test;
import scala.runtime.AbstractFunction1;
import scala.runtime.BoxedUnit;

/** What the plug-in turns on, and that its nodes get along with the rest of Spark's planning. */
public class PluginTest {
    private static final String SORT = "SELECT id, id % 7 AS k FROM range(0, 3000, 1, 3) ORDER BY k DESC, id";
    private static final String RULE = "dev.tungsten.spark.sql.ReplaceOperators";
    private static final boolean SPARK_3 = App.VERSION.startsWith("3.");

    /** Another vendor's extension. */
    public static class OtherExtension extends AbstractFunction1<SparkSessionExtensions, BoxedUnit> {
        static final AtomicBoolean APPLIED = new AtomicBoolean();

        @Override
        public BoxedUnit apply(SparkSessionExtensions extensions) {
            APPLIED.set(true);
            return BoxedUnit.UNIT;
        }
    }

    private static Dataset<Row> run(SparkSession spark, String sql) {
        Dataset<Row> query = spark.sql(sql);
        query.collectAsList();
        return query;
    }

    @Test
    public void oneSettingIsEnoughFromSpark4AndOtherExtensionsStay() throws Exception {
        SparkConf conf = new SparkConf()
                .setMaster("local[2]")
                .set("spark.plugins", TungstenPlugin.class.getName())
                .set("spark.sql.extensions", OtherExtension.class.getName());
        org.apache.spark.util.Utils$.MODULE$.clearLocalRootDirs();
        try (Log log = new Log(TungstenPlugin.class.getName());
                SparkSession spark = SparkSession.builder().config(conf).getOrCreate()) {
            Dataset<Row> query = run(spark, SORT);
            assertEquals(3000, metric(query, "TungstenSort", "nativeRows"));
            assertEquals(SPARK_3 ? 0 : 3000, metric(query, "TungstenExchange", "nativeRows"));
            assertEquals(SPARK_3 ? 1 : 0, log.count("needs spark.shuffle.manager"));
            assertTrue(OtherExtension.APPLIED.get());
        }
    }

    @Test
    public void theManagerAloneOrTheSwitchOffChangesNoPlan() {
        for (String settings : List.of("", PLUGIN + " tungsten.enabled=false")) {
            try (App app = App.tungsten(settings)) {
                assertFalse(run(app.sql, SORT)
                        .queryExecution()
                        .executedPlan()
                        .toString()
                        .contains("Tungsten"));
            }
        }
    }

    @Test
    public void eachOperatorCanBeTurnedOffInASessionAndTheLogSaysWhy() {
        try (App app = App.tungsten(PLUGIN);
                Log log = new Log(RULE)) {
            app.sql.sql("SET spark.tungsten.sql.sort.enabled=false");
            Dataset<Row> query = run(app.sql, SORT);
            assertEquals(
                    List.of(1, 1),
                    List.of(
                            nodes(query, "Sort").size(),
                            nodes(query, "TungstenExchange").size()));
            app.sql.sql("RESET spark.tungsten.sql.sort.enabled");
            app.sql.sql("SET spark.tungsten.sql.exchange.enabled=false");
            query = run(app.sql, SORT);
            assertEquals(
                    List.of(1, 1),
                    List.of(
                            nodes(query, "TungstenSort").size(),
                            nodes(query, "Exchange").size()));
            assertEquals(1, log.count("Sort stays with Spark: spark.tungsten.sql.sort.enabled is false"));
        }
    }

    @Test
    public void aCollatedKeyStaysWithSpark() {
        assumeFalse(SPARK_3);
        try (App app = App.tungsten(PLUGIN);
                Log log = new Log(RULE)) {
            String names =
                    "(SELECT id, collate(if(id % 2 = 0, 'a', 'B') || id, 'UTF8_LCASE') AS s FROM range(0, 99, 1, 2))";
            for (String key : List.of("s", "array(struct(s))")) {
                Dataset<Row> query = compare(app, "SELECT * FROM " + names + " ORDER BY " + key)
                        .ours();
                assertEquals(
                        List.of(1, 1),
                        List.of(
                                nodes(query, "Sort").size(),
                                nodes(query, "Exchange").size()));
            }
            assertEquals(2, log.count("Sort stays with Spark: a key holds the type string collate UTF8_LCASE"));
        }
    }

    @Test
    public void exchangesAreReusedAndSubqueriesAndCachesWork() {
        for (String adaptive : List.of("true", "false")) {
            try (App app = App.tungsten(
                    PLUGIN,
                    "sql.shuffle.partitions=3 sql.autoBroadcastJoinThreshold=-1",
                    "sql.adaptive.enabled=" + adaptive)) {
                app.sql
                        .sql("SELECT id, id % 500 AS k FROM range(0, 1000, 1, 2)")
                        .createOrReplaceTempView("t");
                Plans.Pair join =
                        compare(app, "SELECT /*+ MERGE(a) */ * FROM t a JOIN t b ON a.k = b.k ORDER BY a.id, b.id");
                assertEquals(1, nodes(join.ours(), "ReusedExchange").size());
                assertEquals(
                        nodes(join.sparks(), "Sort").size(),
                        nodes(join.ours(), "TungstenSort").size());
                assertTrue(join.ours().queryExecution().executedPlan().toJSON().startsWith("["));

                String subquery = "(SELECT max(n) FROM (SELECT rank() OVER (PARTITION BY k ORDER BY id) AS n FROM t))";
                compare(app, "SELECT * FROM t WHERE k < " + subquery + " ORDER BY id + " + subquery);

                List<Row> rows = app.sql.sql(SORT).collectAsList();
                Dataset<Row> cached = app.sql.sql(SORT).cache();
                assertEquals(rows, cached.collectAsList());
                assertEquals(3000, metric(cached, "TungstenSort", "nativeRows"));
            }
        }
    }

    @Test
    public void bucketsThatWeWriteAreWhereSparkLooksForThem() {
        try (App app = App.tungsten(PLUGIN, "sql.autoBroadcastJoinThreshold=-1 sql.shuffle.partitions=5")) {
            app.sql
                    .sql("SELECT id, string(id % 700) AS k, id % 2 AS p FROM range(0, 2000, 1, 2)")
                    .createOrReplaceTempView("t");
            app.sql
                    .table("t")
                    .write()
                    .partitionBy("p")
                    .bucketBy(5, "k")
                    .sortBy("k")
                    .saveAsTable("buckets");
            Dataset<Row> join = compare(app, "SELECT count(*), sum(a.id * b.id) FROM buckets a JOIN t b ON a.k = b.k")
                    .ours();
            assertEquals("only one side is shuffled", 2000, metric(join, "TungstenExchange", "nativeRows"));
        }
    }

    @Test
    public void aStreamKeepsItsStateAcrossBatches() throws Exception {
        try (App app = App.tungsten(PLUGIN, "sql.shuffle.partitions=2")) {
            String input = app.folder.resolve("input").toString();
            app.sql.range(0, 100, 1, 2).write().parquet(input);
            StreamingQuery stream = app.sql
                    .readStream()
                    .schema("id long")
                    .option("maxFilesPerTrigger", 1)
                    .parquet(input)
                    .selectExpr("id % 3 AS k")
                    .groupBy("k")
                    .count()
                    .orderBy("k")
                    .writeStream()
                    .format("memory")
                    .queryName("counts")
                    .outputMode("complete")
                    .option(
                            "checkpointLocation",
                            app.folder.resolve("checkpoint").toString())
                    .start();
            app.natively(stream::processAllAvailable);
            stream.stop();
            assertEquals(
                    "[[0,34], [1,33], [2,33]]",
                    app.sql.table("counts").collectAsList().toString());
        }
    }
}
