package dev.tungsten.spark.differential;

import dev.tungsten.spark.differential.Job.Trait;
import java.io.File;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import org.apache.commons.io.FileUtils;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.functions;

/** Whole queries: a table of {@link Facts}, some {@link Steps}, and a way to take the result. */
final class QueryJobs {
    private enum Ending {
        COLLECT,
        READ_PARTITIONS,
        WRITE_PARQUET,
        WRITE_PARTITIONED_ORC,
        LOSE_OUTPUTS,
        LOSE_OUTPUTS_AND_REORDER,
        DAMAGE_OUTPUTS
    }

    private static final List<Ending> RETRIES =
            List.of(Ending.LOSE_OUTPUTS, Ending.LOSE_OUTPUTS_AND_REORDER, Ending.DAMAGE_OUTPUTS);

    private QueryJobs() {}

    /** A seed's first query loses a map output and its second is heavy, so that even one seed has retries and spills. */
    static Job draw(Dice dice, long number) {
        Ending ending = number == 0 ? dice.pick(RETRIES.subList(0, 2)) : drawEnding(dice);
        boolean retries = RETRIES.contains(ending);
        boolean reordered = ending == Ending.LOSE_OUTPUTS_AND_REORDER;
        boolean heavy = number == 1 || dice.oneIn(retries ? 2 : 100);
        Facts facts = heavy
                ? Facts.drawHeavy(dice, reordered)
                : reordered ? Facts.drawSmall(dice, "", true) : Facts.drawSmall(dice);
        Query query = new Query(dice, facts, reordered, retries);
        addSteps(dice, query, heavy, retries);
        if (ending == Ending.WRITE_PARTITIONED_ORC) {
            query.mayDropSorts();
        }
        if (query.hasJoin && (ending == Ending.WRITE_PARQUET || ending == Ending.WRITE_PARTITIONED_ORC)) {
            query.order = Query.Order.UNKNOWN;
        }
        // How far a failed attempt gets depends on the sizes of blocks.
        query.hasStableCalls &= !retries;
        // A second budget would show little more of a tiny table, or of a small one whose result stock Spark
        // determines.
        boolean repeated = facts.isHeavy() || !query.isExact() && facts.rows() >= 600;
        Set<Trait> traits = repeated ? Set.of(Trait.MAY_RAISE, Trait.REPEATED) : Set.of(Trait.MAY_RAISE);
        return new Job(
                ending + " of " + query, spark -> run(spark, query, ending), lines -> promised(query, lines), traits);
    }

    private static Ending drawEnding(Dice dice) {
        if (dice.oneIn(25)) {
            return dice.pick(RETRIES);
        }
        if (dice.oneIn(12)) {
            return dice.pick(List.of(Ending.WRITE_PARQUET, Ending.WRITE_PARTITIONED_ORC));
        }
        return dice.oneIn(4) ? Ending.READ_PARTITIONS : Ending.COLLECT;
    }

    private static void addSteps(Dice dice, Query query, boolean heavy, boolean retries) {
        Steps steps = new Steps(dice, query);
        if (heavy) {
            steps.addHolder();
            if (dice.oneIn(3)) {
                steps.addNeighbour();
            }
        } else if (!retries && dice.oneIn(100)) {
            steps.stackWindows(dice.pick(12, 60));
        } else {
            // Only a filter right above a file's scan meets its column batches.
            if (!query.facts.table().format().isEmpty() && dice.oneIn(2)) {
                steps.filter();
            } else if (dice.oneIn(5)) {
                steps.addNeighbour();
            }
            for (int left = dice.pick(1, 1, 2, 2, 3); left > 0; left--) {
                steps.addOperator();
                if (!dice.oneIn(3)) {
                    steps.addNeighbour();
                }
            }
        }
        // The last stage must read a shuffle in several tasks.
        if (retries && (!query.endsInShuffle || dice.oneIn(2))) {
            steps.exchange();
        }
    }

    /** The first line tells how often the query called its UDF. */
    private static List<String> run(SparkSession spark, Query query, Ending ending) {
        Udfs.register(spark);
        Udfs.calls.set(0);
        try {
            List<String> lines = new ArrayList<>(take(spark, query.open(spark), ending));
            if (query.hasJoin && !query.isExact()) {
                lines.sort(null);
            }
            lines.add(0, query.hasStableCalls ? Udfs.calls + " calls of counted" : "calls are not compared");
            return lines;
        } catch (Exception failure) {
            awaitTasks(spark);
            throw new IllegalStateException(failure);
        } finally {
            spark.catalog().clearCache();
        }
    }

    /** A failed query's other tasks run on for a moment, and their calls must not count as the next query's. */
    private static void awaitTasks(SparkSession spark) {
        spark.sparkContext().cancelAllJobs();
        int cores = spark.sparkContext().defaultParallelism();
        spark.range(0, cores, 1, cores).javaRDD().count();
    }

    /** A difference in the rows says more than one in the calls, so the calls go last. */
    private static List<String> promised(Query query, List<String> lines) {
        List<String> promised = new ArrayList<>(query.promised(lines.subList(1, lines.size())));
        promised.add(lines.get(0));
        return promised;
    }

    private static List<String> take(SparkSession spark, Dataset<Row> result, Ending ending) throws Exception {
        return switch (ending) {
            case COLLECT -> Job.text(result);
            case READ_PARTITIONS -> withPartitions(result).collect();
            case WRITE_PARQUET -> written(spark, result, "parquet");
            case WRITE_PARTITIONED_ORC -> written(spark, result.selectExpr("int(pmod(k, 2)) AS p", "*"), "orc", "p");
            case LOSE_OUTPUTS, LOSE_OUTPUTS_AND_REORDER -> Loss.collect(spark, withPartitions(result), false);
            case DAMAGE_OUTPUTS -> Loss.collect(spark, withPartitions(result), true);
        };
    }

    private static JavaRDD<String> withPartitions(Dataset<Row> result) {
        return result.javaRDD().map(row -> "partition " + TaskContext.getPartitionId() + ": " + Job.show(row));
    }

    /** Each file's rows in their order, after the file's folder and the number of the task that wrote it. */
    private static List<String> written(SparkSession spark, Dataset<Row> result, String format, String... folders) {
        File path = new File(System.getProperty("java.io.tmpdir"), "written");
        try {
            result.write().format(format).partitionBy(folders).save(path.getPath());
            Dataset<Row> files =
                    spark.read().schema(result.schema()).format(format).load(path.getPath());
            return files
                    .select(
                            functions.expr("regexp_extract(input_file_name(), 'written/(.*part-[0-9]+)')"),
                            functions.col("*"))
                    .drop(folders)
                    .collectAsList()
                    .stream()
                    .sorted(Comparator.comparing(row -> row.getString(0)))
                    .map(Job::show)
                    .toList();
        } finally {
            FileUtils.deleteQuietly(path);
        }
    }
}
