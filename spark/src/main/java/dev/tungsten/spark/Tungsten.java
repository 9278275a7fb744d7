package dev.tungsten.spark;

import dev.tungsten.spark.report.DriverReport;
import dev.tungsten.spark.versions.Scala;
import java.util.Map;
import java.util.function.Function;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.QueryExecution;

/** Tells a program on the driver what Tungsten takes. The Python module's functions of the same names call these. */
public final class Tungsten {
    private Tungsten() {}

    /** A line for each node of a query's plan: whether it is Tungsten's, and if not, why. It does not run the query. */
    public static String explain(Dataset<?> frame) {
        return Scala.<Function<QueryExecution, String>>instance("plan.Explanation")
                .apply(frame.queryExecution());
    }

    /** The driver's summary so far: {@code setup}, a count under the name of each gauge, and {@code leftToSpark}. */
    public static Map<String, Object> report(SparkSession spark) {
        return DriverReport.summaryOf(spark.sparkContext());
    }
}
