package dev.tungsten.spark;

import static dev.tungsten.spark.Plans.PLUGIN;
import static dev.tungsten.spark.Plans.compare;
import static dev.tungsten.spark.Plans.metric;
import static dev.tungsten.spark.Plans.nodes;
import static dev.tungsten.spark.Plans.with;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataTypes;
import org.junit.AfterClass;
import org.junit.Before;
import org.junit.BeforeClass;
import org.junit.Test;

/** Scans below broadcast joins give stock Spark's rows in its order, though they drop rows and replace keys. */
public class JoinFilterTest {
    private static final String NODE = "TungstenJoinFilter";
    private static final int ROWS = 6000;
    private static final int MANY_ROWS = 20_000;
    /** Each is made from n, which runs from -100 to 99. Every seventh row is null in all. */
    private static final String KEYS =
            "tinyint(n) AS b, smallint(n * 300) AS h, int(n) AS i, n * 92233720368547758 AS l, "
                    + "date_add(DATE'1970-01-01', int(n)) AS d, timestamp_seconds(n) AS t, cast(n / 4 AS decimal(7, 2)) AS c, "
                    + "cast(n * 1000000007 AS decimal(18, 3)) AS e, concat(repeat('é', int(n) & 7), n) AS s, double(n) AS f";

    private static final AtomicLong CALLS = new AtomicLong();
    private static App app;

    @BeforeClass
    public static void start() {
        app = App.tungsten(PLUGIN, "sql.shuffle.partitions=2");
        String numbers = "SELECT id, if(id % 7 = 0, null, id % 200 - 100) AS n FROM range(0, " + ROWS + ", 1, 1)";
        String fact = "SELECT id, " + KEYS + ", array(id) AS list FROM (" + numbers + ")";
        app.sql.sql(fact).write().saveAsTable("fact");
        app.sql.sql(fact).write().format("orc").saveAsTable("orc");
        app.sql.sql(fact).write().option("parquet.enable.dictionary", "false").saveAsTable("plain");
        app.sql
                .sql("SELECT id, i, id % 4 AS p FROM fact")
                .write()
                .partitionBy("p")
                .saveAsTable("parts");
        // Ten keys, of which one comes twice, and a null.
        app.sql
                .sql("SELECT id, " + KEYS
                        + " FROM (SELECT id, if(id = 11, null, id % 10 * 20 - 100) AS n FROM range(0, 12, 1, 1))")
                .write()
                .saveAsTable("dim");
        app.sql
                .sql("SELECT id, if(id % 11 = 0, null, int(id * 7919 % 10500 - 250)) AS k FROM range(0, " + MANY_ROWS
                        + ", 1, 1)")
                .write()
                .saveAsTable("sales");
        app.sql
                .sql("SELECT int(id) AS k, if(id % 13 = 0, null, concat('brand', id % 17)) AS brand, id * 3 AS price "
                        + "FROM range(0, 10000, 1, 1) WHERE id % 50 != 1")
                .write()
                .saveAsTable("item");
    }

    /** A test that changes one of these leaves Spark's default behind. Planning is quicker without adaptive execution. */
    @Before
    public void restoreSettings() {
        app.sql.conf().set("spark.sql.ansi.enabled", "true");
        app.sql.conf().set("spark.sql.adaptive.enabled", "false");
    }

    @AfterClass
    public static void stop() {
        app.close();
    }

    private static Dataset<Row> same(String sql) {
        return compare(app, sql).ours();
    }

    private static long dropped(String sql) {
        return metric(same(sql), NODE, "droppedRows");
    }

    /** Asserts that at least nine in ten of the rows were dropped, as they are by `dim`. */
    private static void assertDropsMost(String sql) {
        long dropped = dropped(sql);
        assertTrue(sql + " dropped " + dropped, dropped >= ROWS * 0.9 && dropped < ROWS);
    }

    private static String join(String table, String on) {
        return "SELECT /*+ BROADCAST(y) */ x.id, y.id FROM " + table + " x JOIN dim y ON " + on;
    }

    @Test
    public void everyTypeOfKeyDropsRowsInEveryFormat() {
        for (String key : "b h i l d t c e s".split(" ")) {
            assertDropsMost(join("fact", "x." + key + " = y." + key));
        }
        for (String table : List.of("fact", "plain", "orc")) {
            assertDropsMost(
                    "SELECT /*+ BROADCAST(y) */ x.* FROM " + table + " x JOIN dim y USING (b, h, i, l, d, t, c, e, s)");
        }
        assertEquals(0, dropped(join("fact", "x.i <=> y.i")));
    }

    @Test
    public void keysMayBeWidenedOrHaveSeveralFields() {
        for (String on : List.of(
                "x.b = y.i",
                "x.i = y.b",
                "x.b = y.b AND x.h = y.h AND x.i = y.i",
                "x.f = y.f AND x.c = y.c",
                "length(x.s) = length(y.s) AND x.h = y.h")) {
            assertDropsMost(join("fact", on));
        }
        assertDropsMost(join("(SELECT id, bigint(i) AS wide FROM fact)", "x.wide = y.i"));
        // A cast that wraps makes other values equal.
        assertEquals(0L, (long)
                with(app, "spark.sql.ansi.enabled=false", () -> dropped(join("fact", "tinyint(x.h) = y.b"))));
    }

    @Test
    public void onlyJoinsThatDropRowsFilter() {
        String select = "SELECT /*+ BROADCAST(y) */ x.id FROM ";
        assertDropsMost(select + "dim y JOIN fact x ON x.i = y.i AND x.id > y.id");
        assertDropsMost(select + "fact x SEMI JOIN dim y ON x.i = y.i");
        for (String sql : List.of(
                select + "fact x LEFT JOIN dim y ON x.i = y.i",
                select + "dim y RIGHT JOIN fact x ON x.i = y.i",
                select + "fact x ANTI JOIN dim y ON x.i = y.i",
                select + "fact x FULL JOIN dim y ON x.i = y.i ORDER BY x.id, y.id",
                "SELECT id FROM fact WHERE i NOT IN (SELECT i FROM dim WHERE i < 0)",
                "SELECT id FROM fact x WHERE id < 9 OR EXISTS (SELECT * FROM dim y WHERE x.i = y.i)")) {
            assertEquals(sql, 0, dropped(sql));
        }
    }

    @Test
    public void rowsAreDroppedBelowOtherJoins() {
        for (String lower : List.of("JOIN", "LEFT JOIN", "SEMI JOIN", "ANTI JOIN")) {
            String sql = "SELECT /*+ BROADCAST(a, y) */ x.id, y.id FROM fact x " + lower
                    + " item a ON x.id = a.k JOIN dim y ON x.s = y.s";
            assertDropsMost(sql);
        }
        // The upper join's key is not the scan's column of the same name.
        assertEquals(
                0,
                dropped(
                        "SELECT /*+ BROADCAST(a, y) */ x.i, y.id FROM fact x JOIN (SELECT id, -100 + int(id % 2) AS i FROM fact) a "
                                + "ON x.id = a.id JOIN dim y ON a.i = y.i"));
    }

    @Test
    public void aFilterThatDropsLittlePauses() {
        app.sql
                .sql("SELECT id FROM range(0, " + MANY_ROWS + ", 1, 1) WHERE id % 16 > 0")
                .write()
                .saveAsTable("most");
        // It drops a sixteenth of the first batch, and nothing after that.
        assertEquals(
                4096 / 16, dropped("SELECT /*+ BROADCAST(y) */ x.id FROM sales x SEMI JOIN most y ON x.id = y.id"));
    }

    @Test
    public void relationsWithoutKeysDropEveryRow() {
        assertEquals(ROWS, dropped(join("fact", "x.i = y.i AND y.id < 0")));
        // Without the tests that Spark infers, a relation may be made of null keys alone.
        String nulls = join("fact", "x.i = y.i AND y.id = 11");
        assertEquals(ROWS, (long) with(app, "spark.sql.constraintPropagation.enabled=false", () -> dropped(nulls)));
    }

    @Test
    public void partitionValuesMissingColumnsAndCachesAreKeysToo() {
        String byPartition = "SELECT /*+ BROADCAST(y) */ x.* FROM parts x JOIN dim y ON x.p = y.id WHERE y.i = -80";
        String noPruning = "spark.sql.optimizer.dynamicPartitionPruning.enabled=false";
        assertEquals(ROWS * 3 / 4, (long) with(app, noPruning, () -> dropped(byPartition)));

        app.sql
                .read()
                .schema("id long, i int, absent int")
                .parquet(app.sql.table("fact").inputFiles())
                .createOrReplaceTempView("wider");
        assertEquals(ROWS, (long)
                with(app, "spark.sql.parquet.filterPushdown=false", () -> dropped(join("wider", "x.absent = y.i"))));

        Dataset<Row> cached = app.sql.sql("SELECT id, i FROM fact").cache();
        cached.createOrReplaceTempView("cached");
        try {
            // Spark reads a cache by rows, so there are no batches to filter.
            assertEquals(0, dropped(join("cached", "x.i = y.i")));
        } finally {
            cached.unpersist(true);
        }
    }

    @Test
    public void pruningAndReuseStillWork() {
        for (String adaptive : List.of("spark.sql.adaptive.enabled=true", "spark.sql.adaptive.enabled=false")) {
            String pruned =
                    "SELECT /*+ BROADCAST(y, z) */ x.* FROM parts x JOIN dim y ON x.p = y.id JOIN dim z ON x.i = z.i WHERE y.i = -100";
            Dataset<Row> query = with(app, adaptive, () -> same(pruned));
            long dropped = metric(query, NODE, "droppedRows");
            assertEquals(adaptive, ROWS / 4, dropped + metric(query, NODE, "numOutputRows"));
            assertTrue(dropped > 0);

            String counts = "SELECT /*+ BROADCAST(y) */ x.i, count(*) FROM fact x JOIN dim y ON x.i = y.i GROUP BY 1";
            String whole = "SELECT i, count(*) FROM fact WHERE i IS NOT NULL GROUP BY 1";
            query = with(
                    app,
                    adaptive,
                    () -> same(counts + " UNION ALL " + counts + " UNION ALL " + whole + " ORDER BY 1, 2"));
            assertEquals(adaptive, 1, nodes(query, NODE).size());
        }
    }

    @Test
    public void errorsOfRowsThatAJoinWouldDropAreStillRaised() {
        for (String sql : List.of(
                join("(SELECT * FROM fact WHERE 1 / (id - 1) < 2)", "x.i = y.i"),
                join("fact", "x.i = y.i AND 1 div (x.id - 1) = y.id"),
                "SELECT /*+ BROADCAST(a, y) */ x.id FROM fact x JOIN item a ON x.id = a.k AND a.price / (x.id - 2) > 0 JOIN dim y ON x.i = y.i")) {
            for (String setting : List.of("spark.tungsten.enabled=false", "spark.tungsten.enabled=true")) {
                Exception error = assertThrows(
                        sql,
                        Exception.class,
                        () -> with(app, setting, () -> app.sql.sql(sql).collectAsList()));
                assertTrue(error.toString(), ExceptionUtils.getStackTrace(error).contains("DIVIDE_BY_ZERO"));
            }
        }
        // A row without a match never comes to its own join's condition, or to what is above that.
        assertDropsMost(join("fact", "x.i = y.i AND y.id / (x.id - 1) >= 0"));
    }

    @Test
    public void whatCountsRowsStillSeesThemAll() {
        for (String below : List.of(
                "(SELECT i, rand(3) + monotonically_increasing_id() AS id FROM fact)",
                "(SELECT * FROM fact WHERE rand(3) < 0.5)",
                "(SELECT * FROM fact TABLESAMPLE (50 PERCENT) REPEATABLE (3))",
                "(SELECT * FROM fact LIMIT 500)")) {
            assertEquals(below, 0, dropped(join(below, "x.i = y.i")));
        }
        assertDropsMost("SELECT *, rand(3), monotonically_increasing_id() FROM (" + join("fact", "x.i = y.i") + ")");
        assertTrue(dropped(join("fact", "x.i = y.i") + " LIMIT 5") > 0);
        assertDropsMost(join("(SELECT * FROM fact WHERE id > (SELECT max(id) FROM dim))", "x.i = y.i"));

        app.sql
                .udf()
                .register("counted", (UDF1<Long, Boolean>) id -> CALLS.incrementAndGet() > 0, DataTypes.BooleanType);
        same(join("(SELECT * FROM fact WHERE i IS NULL OR counted(id))", "x.id = y.id"));
        assertEquals(2 * (ROWS - (ROWS + 6) / 7), CALLS.get());

        Dataset<Row> dim = functions.broadcast(app.sql.table("dim"));
        Dataset<Row> observed = compare(
                        app,
                        () -> app.sql
                                .table("fact")
                                .observe("seen", functions.expr("count(*)"))
                                .join(dim, "i"))
                .ours();
        assertEquals(
                ROWS, observed.queryExecution().observedMetrics().apply("seen").getLong(0));
    }

    @Test
    public void keysAreReplacedOnlyWhereNothingCouldTell() {
        String joined = " FROM sales x JOIN item y ON x.k = y.k";
        Map.of(
                        "x.id, brand" + joined,
                        true,
                        "x.id, brand, rand(3) FROM sales x LEFT JOIN item y ON x.k = y.k",
                        true,
                        "brand, sum(x.id)" + joined + " AND x.id > length(brand) GROUP BY 1 ORDER BY 1",
                        true,
                        "x.k, brand" + joined,
                        false,
                        "y.k, brand" + joined,
                        false,
                        "x.id, brand" + joined + " AND x.id > y.k",
                        false,
                        "x.id, brand" + joined + " WHERE x.k > x.id % 9000",
                        false,
                        "x.id, brand, z.id" + joined + " LEFT JOIN dim z ON x.k = z.i",
                        false,
                        // Every row of the relation is different, or a key has several.
                        "x.id, price" + joined,
                        false,
                        "x.id, brand FROM sales x JOIN (SELECT k, brand FROM item UNION ALL SELECT 7, 'more') y ON x.k = y.k",
                        false)
                .forEach((sql, replaces) -> {
                    Dataset<Row> query = same("SELECT /*+ BROADCAST(y) */ " + sql);
                    long replaced = metric(query, NODE, "replacedKeys");
                    assertEquals(sql, replaces, replaced > 0);
                    assertEquals(
                            sql,
                            metric(query, NODE, "numOutputRows"),
                            replaced + metric(query, NODE, "prefetchedKeys"));
                });
    }

    @Test
    public void keysOfLargeRowsAreNotReplaced() {
        Dataset<Row> query = same("SELECT /*+ BROADCAST(y) */ x.id, hash(text, x.id) FROM sales x JOIN "
                + "(SELECT k, if(k < 30, repeat(string(k + 10), 50000), brand) AS text FROM item) y ON x.k = y.k");
        assertEquals(0, metric(query, NODE, "replacedKeys"));
        assertTrue(metric(query, NODE, "prefetchedKeys") > 0);
    }

    @Test
    public void lookupsPauseForRowsThatNeverComeToTheJoinAndForCloseKeys() {
        Dataset<Row> query =
                same("SELECT /*+ BROADCAST(y) */ * FROM sales x LEFT JOIN item y ON x.k = y.k WHERE x.id % 100 = 0");
        assertEquals(4096, metric(query, NODE, "prefetchedKeys"));
        query = same("SELECT /*+ BROADCAST(y) */ x.id, price FROM fact x JOIN item y ON x.i = y.k");
        assertEquals(0, metric(query, NODE, "prefetchedKeys"));
    }

    @Test
    public void otherReadersAndBatchSizesGiveTheSameRows() {
        for (String setting : List.of(
                "spark.sql.sources.useV1SourceList=avro",
                "spark.sql.columnVector.offheap.enabled=true",
                "spark.sql.parquet.columnarReaderBatchSize=7")) {
            with(app, setting, () -> {
                app.sql.read().parquet(app.sql.table("fact").inputFiles()).createOrReplaceTempView("files");
                assertDropsMost(
                        "SELECT /*+ BROADCAST(a, y) */ x.s, brand FROM files x JOIN item a ON x.id = a.k JOIN dim y ON x.s = y.s");
                return null;
            });
        }
    }

    @Test
    public void settingsTurnItOff() {
        for (String setting : List.of(
                "spark.tungsten.sql.joinFilter.enabled",
                "spark.tungsten.sql.join.enabled",
                "spark.sql.codegen.wholeStage")) {
            assertEquals(List.of(), nodes(with(app, setting + "=false", () -> same(join("fact", "x.i = y.i"))), NODE));
        }
    }
}
