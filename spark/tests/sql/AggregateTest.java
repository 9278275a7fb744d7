package dev.tungsten.spark;

import static dev.tungsten.spark.Plans.PLUGIN;
import static dev.tungsten.spark.Plans.nodes;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertNotEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;
import static org.junit.Assume.assumeTrue;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.SparkEnv;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec;
import org.junit.Test;

/** TungstenAggregate at run time: which code takes the rows, its memory, its errors and its metrics. */
public class AggregateTest {
  private static final String NODE = "TungstenAggregate";
  /** Spark's first-level map then holds 1,024 groups, so small inputs outgrow it. */
  private static final String SETTINGS = PLUGIN + " sql.shuffle.partitions=2 sql.codegen.aggregate.fastHashMap.capacityBit=10";
  private static final String COMPARE_RETRIES = "sql.shuffle.orderIndependentChecksum.enableFullRetryOnMismatch";
  private static final boolean CAN_COMPARE_RETRIES = org.apache.spark.package$.MODULE$.SPARK_VERSION().compareTo("4.1") > 0;
  private static final String SPARK_ONLY = "spark.tungsten.sql.aggregate.enabled=false";

  private static String range(int rows) {
    return "range(0, " + rows + ", 1, 2)";
  }

  /** Runs {@code work} with a setting, given as `key=value`, changed in the session. */
  private static <T> T with(App app, String setting, Supplier<T> work) {
    app.sql.conf().set(setting.split("=")[0], setting.split("=")[1]);
    try {
      return work.get();
    } finally {
      app.sql.conf().unset(setting.split("=")[0]);
    }
  }

  private static List<String> sorted(Dataset<Row> query) {
    return query.collectAsList().stream().map(Row::toString).sorted().toList();
  }

  /** Asserts that Spark's own aggregate gives the same rows, and returns the query as it ran with ours. */
  private static Dataset<Row> compare(App app, String sql) {
    Dataset<Row> ours = app.sql.sql(sql);
    assertTrue(sql, sorted(ours).equals(with(app, SPARK_ONLY, () -> sorted(app.sql.sql(sql)))));
    assertEquals(0, App.manager().poolUsed());
    assertEquals(0, SparkEnv.get().memoryManager().executionMemoryUsed());
    assertEquals(List.of(), App.openSpills());
    return ours;
  }

  private static long ofFinal(Dataset<Row> query, String metric) {
    return nodes(query, NODE).get(0).longMetric(metric).value();
  }

  private static long ofPartial(Dataset<Row> query, String metric) {
    return nodes(query, NODE).get(nodes(query, NODE).size() - 1).longMetric(metric).value();
  }

  @Test
  public void fewGroupsStayInSparksCodeUnlessTheyHoldLargeDecimals() {
    try (App app = App.tungsten(SETTINGS)) {
      Dataset<Row> doubles = compare(app, "SELECT id % 4, sum(1 / (id + 1)) FROM " + range(50_000) + " GROUP BY 1");
      assertEquals(List.of(0L, 8L), List.of(ofPartial(doubles, "nativeRows"), ofPartial(doubles, "numOutputRows")));
      assertEquals(List.of(8L, 4L), List.of(ofFinal(doubles, "nativeRows"), ofFinal(doubles, "numOutputRows")));

      String sums = "SELECT id % 4, sum(1 / (id + 1)), avg(decimal(id) / 7) FROM " + range(50_000) + " GROUP BY 1";
      Dataset<Row> decimals = compare(app, sums);
      assertEquals(List.of(50_000L, 8L), List.of(ofPartial(decimals, "nativeRows"), ofPartial(decimals, "numOutputRows")));
      assertTrue(decimals.queryExecution().executedPlan().toString().contains(NODE + "(keys="));
      app.sql.conf().set("spark.sql.adaptive.enabled", "false");
      assertTrue(app.sql.sql(sums).queryExecution().executedPlan().toJSON().contains("groupingExpressions"));
    }
  }

  @Test
  public void manyGroupsChangeToNativeCodeAndKeepTheirOrder() {
    String values = "(SELECT id, nullif(id, id - id % 3) AS v FROM " + range(40_000) + ")";
    String functions = "first(v), last(v), first(v, true), last(v, true), first(v) FILTER (WHERE id > 9000), last(v) FILTER (WHERE id < 9000)";
    // All rows of a group are in one map task, so that the order of fetching does not matter.
    String sql = "SELECT id div 20000, id % 5000, count(*), " + functions + " FROM " + values + " GROUP BY 1, 2";
    try (App app = App.tungsten(SETTINGS, COMPARE_RETRIES + "=false")) {
      for (String setting : List.of("spark.tungsten.sql.exchange.enabled=true", "spark.tungsten.sql.exchange.enabled=false")) {
        Dataset<Row> query = with(app, setting, () -> compare(app, sql));
        assertTrue(ofPartial(query, "nativeRows") > 30_000 && ofPartial(query, "nativeRows") < 40_000);
        assertEquals(ofPartial(query, "numOutputRows"), ofFinal(query, "nativeRows"));
        assertTrue(ofPartial(query, "peakMemory") > 0 && ofFinal(query, "peakMemory") > 0);
      }
      assertEquals(40_000, ofPartial(with(app, "spark.sql.codegen.wholeStage=false", () -> compare(app, sql)), "nativeRows"));
      // Spark then gives up the generated code, and runs its own operators one by one.
      assertEquals(0, ofPartial(with(app, "spark.sql.codegen.hugeMethodLimit=10", () -> compare(app, sql)), "nativeRows"));
    }
  }

  @Test
  public void aPartialAggregateNeverSpillsAndAFinalOneDoes() {
    // A final task's groups outgrow the memory even if no other task runs beside it.
    String sql = "SELECT sum(n * k), count(*) FROM (SELECT id % 300000 AS k, count(*) AS n FROM " + range(1_200_000) + " GROUP BY 1)";
    for (String memory : List.of("tungsten.memory=4m", App.offHeap("4m") + " buffer.pageSize=64k")) {
      try (App app = App.tungsten(SETTINGS, App.PACKED, memory)) {
        for (String setting : List.of("spark.tungsten.sql.exchange.enabled=true", "spark.sql.adaptive.enabled=false")) {
          Dataset<Row> query = with(app, setting, () -> compare(app, sql));
          assertTrue("groups came out more than once", ofPartial(query, "numOutputRows") > 1_000_000);
          assertTrue("the final aggregate spilled", ofFinal(query, "spillSize") > 0);
          assertEquals(0, ofPartial(query, "spillSize"));
        }
        assertEquals(3, app.sql.sql("SELECT DISTINCT id * 3 FROM " + range(200_000)).javaRDD().take(3).size());
        assertEquals(0, App.manager().poolUsed());
      }
    }
  }

  /** The number of rows that the last shuffle's partial aggregate gave, and then its map tasks' checksums. */
  private static List<Long> attempt(String memory, String rows) throws ReflectiveOperationException {
    try (App app = App.tungsten(SETTINGS, COMPARE_RETRIES + "=true sql.adaptive.enabled=false", "tungsten.memory=" + memory)) {
      Dataset<Row> query = app.sql.sql("SELECT id % 50000, sum(id) FROM " + rows + " GROUP BY 1");
      query.queryExecution().toRdd().count();
      assertTrue(ofPartial(query, "nativeRows") > 0);
      List<Long> figures = new ArrayList<>(List.of(ofPartial(query, "numOutputRows")));
      int shuffle = ((ShuffleExchangeExec) nodes(query, "TungstenExchange").get(0)).shuffleDependency().shuffleId();
      for (MapStatus status : ((MapOutputTrackerMaster) SparkEnv.get().mapOutputTracker()).shuffleStatuses().apply(shuffle).mapStatuses()) {
        figures.add((Long) MapStatus.class.getMethod("checksumValue").invoke(status));
      }
      return figures;
    }
  }

  @Test
  public void attemptsThatSplitGroupsDifferentlyAgreeUnlessTheirInputDiffers() throws ReflectiveOperationException {
    assumeTrue(CAN_COMPARE_RETRIES);
    String shuffled = "(SELECT /*+ REPARTITION(2, parity) */ id, id % 2 AS parity FROM ";
    for (List<String> inputs :
        List.of(
            List.of(range(300_000), range(300_000), range(300_002)),
            List.of(shuffled + range(300_000) + ")", shuffled + "range(299999, -1, -1, 3))", shuffled + range(300_002) + ")"))) {
      List<Long> roomy = attempt("64m", inputs.get(0));
      List<Long> tight = attempt("3m", inputs.get(1));
      assertNotEquals("the groups were split differently", roomy.get(0), tight.get(0));
      assertEquals(roomy.subList(1, 3), tight.subList(1, 3));
      assertNotEquals(roomy.get(2), attempt("64m", inputs.get(2)).get(2));
    }
  }

  @Test
  public void aPartialWhoseAttemptsCouldDifferStaysWithSpark() {
    assumeTrue(CAN_COMPARE_RETRIES);
    String rows = " FROM (SELECT /*+ REPARTITION(2, id) */ id FROM " + range(99) + ") GROUP BY ";
    try (App app = App.tungsten(SETTINGS, COMPARE_RETRIES + "=true sql.execution.combineAdjacentAggregation=false");
        Log log = new Log("dev.tungsten.spark.sql.ReplaceOperators")) {
      assertEquals(99, ofPartial(compare(app, "SELECT sum(decimal(id))" + rows + "id % 3"), "nativeRows"));
      assertEquals(99, ofPartial(compare(app, "SELECT sum(decimal(id))" + rows + "id"), "nativeRows"));
      assertEquals(0, log.count("could differ"));
      assertEquals(0, ofPartial(compare(app, "SELECT sum(decimal(id)), sum(id / 2)" + rows + "id"), "nativeRows"));
      assertEquals(0, ofPartial(compare(app, "SELECT sum(decimal(id)), sum(id / 2)" + rows + "id % 3"), "nativeRows"));
      app.sql.conf().set("spark.tungsten.sql.exchange.enabled", "false");
      assertEquals(0, ofPartial(compare(app, "SELECT sum(decimal(id))" + rows + "id % 3"), "nativeRows"));
      assertEquals(3, log.count("could differ"));
    }
    try (App app = App.tungsten(SETTINGS, COMPARE_RETRIES + "=true io.compression.codec=lzf")) {
      assertEquals(0, ofPartial(compare(app, "SELECT sum(decimal(id))" + rows + "id % 3"), "nativeRows"));
    }
  }

  @Test
  public void rowsFromJoinsGeneratorsAndOtherAggregatesAllArrive() {
    try (App app = App.tungsten(SETTINGS, COMPARE_RETRIES + "=false")) {
      for (String setting : List.of("spark.tungsten.sql.exchange.enabled=true", "spark.tungsten.sql.exchange.enabled=false")) {
        for (String rows :
            List.of(
                "(SELECT explode(sequence(id, 30000)) AS k, id AS v FROM " + range(4) + ")",
                "(SELECT /*+ MERGE(a) */ a.id * b.id AS k, b.id AS v FROM " + range(400) + " a JOIN " + range(400) + " b ON a.id % 4 = b.id % 4)",
                "(SELECT id AS k, id % 7 AS v FROM " + range(20_000) + " UNION ALL SELECT id, 1 FROM " + range(9000) + ")")) {
          String sql = "SELECT k, count(DISTINCT v), sum(v + (SELECT max(id) FROM range(5))) FROM " + rows + " GROUP BY k";
          assertTrue(ofPartial(with(app, setting, () -> compare(app, sql)), "nativeRows") > 0);
        }
      }
    }
  }

  @Test
  public void hugeKeysAndTasksWithoutMemoryGoThroughSpark() {
    String key = "repeat('x', int(CASE WHEN id % 1000 = 0 THEN 6000000 WHEN id % 10 = 0 THEN 16300 + id % 70 ELSE id % 50 END))";
    String sql = "SELECT length(k), n, s FROM (SELECT " + key + " AS k, count(*) AS n, sum(decimal(id)) AS s FROM " + range(3000) + " GROUP BY 1)";
    try (App app = App.tungsten(SETTINGS, "tungsten.memory=4m")) {
      for (String setting : List.of("spark.sql.codegen.wholeStage=true", "spark.sql.codegen.wholeStage=false")) {
        long nativeRows = ofPartial(with(app, setting, () -> compare(app, sql)), "nativeRows");
        assertTrue(nativeRows >= 2700 && nativeRows < 3000);
      }
      // The first step of this DISTINCT has the same key twice.
      String longest = "(SELECT repeat('x', int(16300 + id)) AS k, id FROM " + range(90) + ")";
      compare(app, "SELECT length(k), count(DISTINCT k), sum(decimal(id)), avg(decimal(id)) FROM " + longest + " GROUP BY k");
    }
    try (App app = App.tungsten(SETTINGS, "tungsten.memory=1k")) {
      Dataset<Row> query = compare(app, "SELECT id % 9000, sum(decimal(id)), max(id) FROM " + range(30_000) + " GROUP BY 1");
      assertEquals(List.of(0L, 0L, 9000L), List.of(ofPartial(query, "nativeRows"), ofFinal(query, "nativeRows"), ofFinal(query, "numOutputRows")));
    }
  }

  @Test
  public void anOverflowRaisesSparksOwnError() {
    try (App app = App.tungsten(SETTINGS, "sql.ansi.enabled=true")) {
      for (String value : List.of("9223372036854775807 - id", "cast(repeat('9', 38) AS decimal(38, 0))", "make_ym_interval(0, 2000000000)")) {
        // With two rows only the final aggregate overflows. The decimal makes the partial one native.
        for (int rows : List.of(2, 4)) {
          String sql = "SELECT id div 9, max(decimal(id) / 7), sum(" + value + ") FROM " + range(rows) + " GROUP BY 1";
          Supplier<String> error = () -> ExceptionUtils.getThrowableList(assertThrows(Exception.class, () -> app.sql.sql(sql).collect()))
              .stream().filter(ArithmeticException.class::isInstance).findFirst().orElseThrow().toString();
          assertEquals(with(app, SPARK_ONLY, error), error.get());
        }
      }
    }
  }

  @Test
  public void whatStaysWithSparkSaysWhyAndSharesItsBuffersWithUs() {
    try (App app = App.tungsten(SETTINGS);
        Log log = new Log("dev.tungsten.spark.sql.ReplaceOperators")) {
      assertEquals(List.of(), nodes(compare(app, "SELECT id % 3, bit_or(id) FROM " + range(99) + " GROUP BY 1"), NODE));
      assertTrue(log.count("HashAggregate stays with Spark: Tungsten lacks the function bit_or") > 0);

      // Only a group's first row is divided, so the zero does no harm.
      String sql = "SELECT id div 50, first(1 / (id % 50 - 7)), avg(decimal(id)), try_sum(id) FROM " + range(100) + " GROUP BY 1";
      Dataset<Row> mixed = with(app, "spark.sql.ansi.enabled=true", () -> compare(app, sql));
      assertEquals(List.of(1, 2L), List.of(nodes(mixed, "HashAggregate").size(), ofFinal(mixed, "nativeRows")));
      assertTrue(log.count("the argument of first is not a plain column") > 0);
    }
  }
}
