package dev.tungsten.spark.differential;

import static org.junit.Assert.assertTrue;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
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
    private static final Comparison comparison = new Comparison("DifferentialTest");

    @Parameterized.Parameter
    public long seed;

    @Parameterized.Parameters(name = "seed {0}")
    public static List<Long> seeds() {
        return Comparison.range("SEEDS", "0..2");
    }

    @Test(timeout = 900_000)
    public void weGiveStockSparksRows() throws Exception {
        Map<String, Job> jobs = new LinkedHashMap<>();
        for (String name : System.getenv()
                .getOrDefault("KINDS", String.join(",", KINDS.keySet()))
                .split(",")) {
            assertTrue(name + " is not among " + KINDS.keySet(), KINDS.containsKey(name));
            // Each kind has dice of its own, so that a new kind leaves the others' jobs as they were.
            jobs.put("KINDS=" + name, KINDS.get(name).apply(new Dice(seed * 31 + name.hashCode())));
        }
        comparison.run(seed, Setup.draw(new Dice(seed), seed % CLUSTER_EVERY == CLUSTER_EVERY - 1), jobs);
    }

    @AfterClass
    public static void tungstenTookPart() {
        System.out.printf("%n%s%n", comparison);
        assertTrue("Tungsten wrote no map task", Comparison.STOCK_ONLY || comparison.activity.nativeWrites > 0);
    }
}
