package dev.tungsten.spark.differential;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.stream.LongStream;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.sql.SparkSession;
import org.junit.AfterClass;
import org.junit.Test;
import org.junit.runner.RunWith;
import org.junit.runners.Parameterized;

/**
 * Wherever stock Spark passes, Tungsten passes, with the same rows. A seed draws settings and one job of each kind.
 * The variable SEEDS chooses the seeds, as in {@code 7..8}, and KINDS some of the kinds, as in {@code exchange,rdd}.
 */
@RunWith(Parameterized.class)
public class DifferentialTest {
  /** To add a kind of job, add its line here. */
  private static final Map<String, Function<Dice, Job>> KINDS = new TreeMap<>();

  static {
    KINDS.put("aggregate", AggregateJobs::draw);
    KINDS.put("exchange", ExchangeJobs::draw);
    KINDS.put("partition", KeyJobs::drawPartitioning);
    KINDS.put("sort", KeyJobs::drawSort);
    KINDS.put("rdd", RddJobs::draw);
  }

  private static final int CLUSTER_EVERY = 20;
  private static final String LACK_OF_MEMORY =
      "(?s).*(OutOfMemory|UNABLE_TO_ACQUIRE_MEMORY|Can't acquire|enough memory).*";
  private static final AtomicLong nativeWrites = new AtomicLong();
  private static int compared;
  private static int failedOnStock;

  @Parameterized.Parameter public long seed;

  @Parameterized.Parameters(name = "seed {0}")
  public static List<Long> seeds() {
    String[] range = System.getenv().getOrDefault("SEEDS", "0..2").split("\\.\\.");
    return LongStream.range(Long.parseLong(range[0]), Long.parseLong(range[1])).boxed().toList();
  }

  @Test(timeout = 900_000)
  public void weGiveStockSparksRows() throws Exception {
    Setup setup = new Setup(new Dice(seed), seed % CLUSTER_EVERY == CLUSTER_EVERY - 1);
    List<Job> jobs = new ArrayList<>();
    List<List<String>> expected = new ArrayList<>();
    try (SparkSession stock = setup.start(false)) {
      for (Job job : drawJobs()) {
        try {
          expected.add(job.rows().apply(stock));
          jobs.add(job);
        } catch (Exception failure) {
          // Only a lack of memory may fail stock Spark. Any other failure means that the job itself is wrong.
          if (!failure.toString().matches(LACK_OF_MEMORY)) {
            throw new AssertionError("stock Spark failed" + context(setup, job), failure);
          }
          failedOnStock++;
        }
      }
    }
    try (SparkSession ours = setup.start(true)) {
      ours.sparkContext().addSparkListener(new NativeWrites());
      for (int i = 0; i < jobs.size(); i++) {
        compare(expected.get(i), ours, jobs.get(i), context(setup, jobs.get(i)));
      }
      ours.sparkContext().listenerBus().waitUntilEmpty();
    }
  }

  /** Each kind has dice of its own, so that a new kind leaves the others' jobs as they were. */
  private List<Job> drawJobs() {
    String names = System.getenv().getOrDefault("KINDS", String.join(",", KINDS.keySet()));
    List<Job> jobs = new ArrayList<>();
    for (String name : names.split(",")) {
      assertTrue(name + " is not among " + KINDS.keySet(), KINDS.containsKey(name));
      jobs.add(KINDS.get(name).apply(new Dice(seed * 31 + name.hashCode())));
    }
    return jobs;
  }

  private static void compare(List<String> expected, SparkSession ours, Job job, String context) {
    List<String> rows;
    try {
      rows = job.rows().apply(ours);
    } catch (Exception failure) {
      throw new AssertionError("only Tungsten failed" + context, failure);
    }
    for (int row = 0; row < Math.min(expected.size(), rows.size()); row++) {
      assertEquals("row " + row + " differs" + context, expected.get(row), rows.get(row));
    }
    assertEquals("the number of rows differs" + context, expected.size(), rows.size());
    compared++;
  }

  private String context(Setup setup, Job job) {
    return "\n  job: %s\n  settings: %s\n  replay: make test-differential SPARK=%s SEEDS=%d..%d\n"
        .formatted(job.description(), setup, org.apache.spark.package$.MODULE$.SPARK_VERSION(), seed, seed + 1);
  }

  @AfterClass
  public static void tungstenTookPart() {
    System.out.printf(
        "%n%d jobs compared, with %s map tasks written by Tungsten; stock Spark failed %d more%n",
        compared, nativeWrites, failedOnStock);
    assertTrue("Tungsten wrote no map task", nativeWrites.get() > 0);
  }

  private static final class NativeWrites extends SparkListener {
    @Override
    public void onTaskEnd(SparkListenerTaskEnd task) {
      nativeWrites.addAndGet(
          task.taskInfo().accumulables().count(it -> it.name().contains("map tasks written by Tungsten")));
    }
  }
}
