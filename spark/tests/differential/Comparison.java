package dev.tungsten.spark.differential;

import dev.tungsten.spark.differential.Job.Trait;
import dev.tungsten.spark.differential.Setup.Side;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.TimeoutException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.LongStream;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.sql.SparkSession;
import org.junit.runners.model.MultipleFailureException;

/**
 * Runs jobs on stock Spark and with Tungsten, reports every one that differs, and keeps count over the seeds. With the
 * variable STOCK_ONLY set, both sides are stock Spark, so any difference is a false alarm of the job's.
 */
final class Comparison {
    static final boolean STOCK_ONLY = System.getenv().containsKey("STOCK_ONLY");

    private static final Pattern LACK_OF_MEMORY =
            Pattern.compile("OutOfMemory|UNABLE_TO_ACQUIRE_MEMORY|Can't acquire|enough memory");
    /** A guard that Spark does not honour, a sum out of range, too deep a plan, or a retry that Spark refuses. */
    private static final Pattern RAISED = Pattern.compile(
            "\\w+_BY_ZERO|CAST_INVALID_INPUT|ARITHMETIC_OVERFLOW|FAILED_EXECUTE_UDF|StackOverflowError|indeterminate");

    final Activity activity = new Activity();
    int compared;
    int ranNatively;
    int failedOnStock;

    private final String test;
    private final Map<String, Integer> stocksErrors = new TreeMap<>();
    private int repeated;
    private int differed;

    Comparison(String test) {
        this.test = test;
    }

    /** The numbers that an environment variable such as {@code 3..5} names. The end is not among them. */
    static List<Long> range(String variable, String otherwise) {
        String[] ends = System.getenv().getOrDefault(variable, otherwise).split("\\.\\.");
        return LongStream.range(Long.parseLong(ends[0]), Long.parseLong(ends[1]))
                .boxed()
                .toList();
    }

    /** Each job's key is the setting of a variable that chooses it alone. */
    void run(long seed, Setup setup, Map<String, Job> jobs) throws Exception {
        List<Trial> trials = new ArrayList<>();
        jobs.forEach((choice, job) -> trials.add(new Trial(job, "SEEDS=%d..%d %s".formatted(seed, seed + 1, choice))));
        try (SparkSession stock = setup.start(Side.STOCK)) {
            trials.forEach(trial -> trial.runOnStock(stock));
        }
        try (SparkSession ours = start(setup, Side.OURS)) {
            for (Trial trial : trials.stream().filter(Trial::isOpen).toList()) {
                long before = activity.allNativeRows();
                trial.runWithTungsten(ours);
                drainEvents(ours);
                compared++;
                ranNatively += activity.allNativeRows() > before ? 1 : 0;
            }
        }
        List<Trial> again = trials.stream()
                .filter(it -> it.isOpen() && it.job.traits().contains(Trait.REPEATED))
                .toList();
        if (!again.isEmpty()) {
            try (SparkSession ours = start(setup, Side.OURS_WITH_LITTLE_MEMORY)) {
                again.forEach(trial -> trial.repeat(ours));
                drainEvents(ours);
                repeated += again.size();
            }
        }
        List<Throwable> failures =
                trials.stream().flatMap(trial -> trial.report(setup).stream()).toList();
        differed += failures.size();
        System.out.printf("seed %d: %d compared so far, %d failed%n", seed, compared, differed);
        MultipleFailureException.assertEmpty(failures);
    }

    private SparkSession start(Setup setup, Side side) {
        SparkSession spark = setup.start(STOCK_ONLY ? Side.STOCK : side);
        spark.sparkContext().addSparkListener(activity);
        return spark;
    }

    private static void drainEvents(SparkSession spark) throws TimeoutException {
        spark.sparkContext().listenerBus().waitUntilEmpty();
    }

    @Override
    public String toString() {
        return "%d compared, %d failed; %d ran our operators, and %d ran under two budgets; stock Spark failed %d more %s%n%s"
                .formatted(compared, differed, ranNatively, repeated, failedOnStock, stocksErrors, activity);
    }

    /** One job on its way through the sessions. */
    private final class Trial {
        private final Job job;
        private final String choice;
        /** The rows that the next run must give. It is null if stock Spark failed. */
        private List<String> expected;

        private String fault;
        private Throwable cause;

        Trial(Job job, String choice) {
            this.job = job;
            this.choice = choice;
        }

        boolean isOpen() {
            return expected != null && fault == null;
        }

        void runOnStock(SparkSession stock) {
            try {
                expected = job.promised().apply(job.rows().apply(stock));
            } catch (Exception | StackOverflowError failure) {
                String text = ExceptionUtils.getThrowableList(failure).toString();
                Matcher excuse = (job.traits().contains(Trait.MAY_RAISE) ? RAISED : LACK_OF_MEMORY).matcher(text);
                if (excuse.find()) {
                    failedOnStock++;
                    stocksErrors.merge(excuse.group(), 1, Integer::sum);
                } else {
                    fail("stock Spark failed, so the job itself is wrong", failure);
                }
            }
        }

        void runWithTungsten(SparkSession ours) {
            try {
                List<String> rows = job.rows().apply(ours);
                compare("stock", "ours", job.promised().apply(rows));
                expected = rows;
            } catch (Exception | AssertionError | StackOverflowError failure) {
                fail("only Tungsten failed", failure);
            }
        }

        void repeat(SparkSession ours) {
            try {
                compare("ours", "ours with little memory", job.rows().apply(ours));
            } catch (Exception | AssertionError | StackOverflowError failure) {
                fail("only Tungsten with little memory failed", failure);
            }
        }

        private void compare(String first, String second, List<String> rows) {
            if (expected.equals(rows)) {
                return;
            }
            int line = 0;
            while (line < expected.size()
                    && line < rows.size()
                    && expected.get(line).equals(rows.get(line))) {
                line++;
            }
            boolean reordered = expected.stream()
                    .sorted()
                    .toList()
                    .equals(rows.stream().sorted().toList());
            fault = "the %s at line %d\n  %s\n  %s"
                    .formatted(
                            reordered ? "order differs" : "rows differ",
                            line,
                            show(first, expected, line),
                            show(second, rows, line));
        }

        private String show(String side, List<String> rows, int line) {
            String row = line < rows.size() ? StringUtils.abbreviate(rows.get(line), 1000) : "nothing";
            return "%s, of %d lines: %s".formatted(side, rows.size(), row);
        }

        private void fail(String what, Throwable failure) {
            String root = String.valueOf(ExceptionUtils.getRootCause(failure))
                    .lines()
                    .findFirst()
                    .orElse("");
            fault = what + ": " + StringUtils.abbreviate(root, 300);
            cause = failure;
        }

        Optional<Throwable> report(Setup setup) {
            String version = org.apache.spark.package$.MODULE$.SPARK_VERSION();
            return Optional.ofNullable(fault)
                    .map(it -> "%s\n  job: %s\n  settings: %s\n  replay: %s spark/tests/run %s %s\n"
                            .formatted(it, job.description(), setup, choice, version, test))
                    .map(message -> new AssertionError(message, cause));
        }
    }
}
