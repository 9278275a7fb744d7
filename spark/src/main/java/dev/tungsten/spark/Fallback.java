package dev.tungsten.spark;

import dev.tungsten.spark.config.Settings;
import dev.tungsten.spark.versions.SparkVersions;
import java.util.Optional;
import org.apache.spark.ShuffleDependency;

/** Which shuffles are left to Spark's own writer, and why. */
final class Fallback {
    private static final int MAX_PARTITIONS = 1 << 24;

    private Fallback() {}

    /** The reasons that the driver can see. An executor may still lack the library or the memory. */
    static Optional<String> reason(ShuffleDependency<?, ?, ?> dependency, Settings settings) {
        int partitions = dependency.partitioner().numPartitions();
        if (settings.obstacle().isPresent()) {
            return settings.obstacle();
        } else if (partitions < 1 || partitions > MAX_PARTITIONS) {
            return Optional.of("it has " + partitions + " partitions");
        } else if (SparkVersions.wantsRowChecksums(dependency) && !SparkVersions.hasSqlRows(dependency)) {
            return Optional.of("it checksums records that are not SQL rows");
        }
        return Optional.empty();
    }
}
