package dev.tungsten.spark.differential;

import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.api.java.UDF2;
import org.apache.spark.sql.types.DataTypes;

/** The functions that whole queries call. Their state is static, so they work in local mode only. */
final class Udfs {
    /** How often {@code counted} has been called. */
    static final AtomicLong calls = new AtomicLong();

    private Udfs() {}

    static void register(SparkSession spark) {
        if (!spark.conf().get("differential.hasUdfs", "").isEmpty()) {
            return;
        }
        spark.conf().set("differential.hasUdfs", "true");
        spark.udf().register("counted", (UDF1<Long, Long>) Udfs::counted, DataTypes.LongType);
        spark.udf().register("not_zero", (UDF1<Long, Long>) Udfs::notZero, DataTypes.LongType);
        spark.udf()
                .register(
                        "backwards_after_loss", (UDF2<Long, Long, Long>) Udfs::backwardsAfterLoss, DataTypes.LongType);
    }

    private static Long counted(Long value) {
        calls.incrementAndGet();
        return value;
    }

    /** It raises an error with ANSI off too. */
    private static Long notZero(Long value) {
        if (value != null && value == 0) {
            throw new IllegalArgumentException("not_zero was called outside its guard");
        }
        return value;
    }

    private static Long backwardsAfterLoss(Long id, Long perPartition) {
        return Loss.hasHappened() ? id - id % perPartition + (perPartition - 1 - id % perPartition) : id;
    }
}
