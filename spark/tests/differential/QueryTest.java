package dev.tungsten.spark.differential;

import static org.junit.Assert.assertTrue;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.AfterClass;
import org.junit.Test;
import org.junit.runner.RunWith;
import org.junit.runners.Parameterized;

/**
 * Whole queries give stock Spark's rows, whatever stands around our operators. A seed draws settings and 25 queries.
 * The variable SEEDS chooses the seeds, as in {@code 7..8}, and QUERIES some of each seed's queries, as in {@code 3..4}.
 */
@RunWith(Parameterized.class)
public class QueryTest {
    private static final int PER_SEED = 25;
    private static final List<Long> QUERIES = Comparison.range("QUERIES", "0.." + PER_SEED);
    private static final Comparison comparison = new Comparison("QueryTest");

    @Parameterized.Parameter
    public long seed;

    @Parameterized.Parameters(name = "seed {0}")
    public static List<Long> seeds() {
        return Comparison.range("SEEDS", "0..1");
    }

    @Test(timeout = 900_000)
    public void weGiveStockSparksRows() throws Exception {
        Map<String, Job> jobs = new LinkedHashMap<>();
        for (long query : QUERIES) {
            // Each query has dice of its own, so that it can be replayed alone.
            jobs.put("QUERIES=" + query + ".." + (query + 1), QueryJobs.draw(new Dice(seed << 20 | query), query));
        }
        comparison.run(seed, Setup.drawStable(new Dice(~seed)), jobs);
    }

    /** The test must not pass by falling back, by never spilling, or by drawing queries that stock Spark fails. */
    @AfterClass
    public static void tungstenTookPart() {
        System.out.printf("%n%s%n", comparison);
        if (QUERIES.size() < PER_SEED || Comparison.STOCK_ONLY) {
            return;
        }
        Activity activity = comparison.activity;
        Set<String> verbs = activity.nativeRows.keySet();
        assertTrue(
                verbs.toString(),
                verbs.containsAll(Set.of("aggregated", "joined", "partitioned", "sorted", "windowed")));
        assertTrue("most queries ran no operator natively", comparison.ranNatively * 2 > comparison.compared);
        assertTrue("no task spilled", activity.spills > 0);
        assertTrue("no stage ran again", activity.fetchFailures > 0);
        assertTrue(
                "stock Spark failed over a sixth of the queries", comparison.failedOnStock * 5 <= comparison.compared);
    }
}
