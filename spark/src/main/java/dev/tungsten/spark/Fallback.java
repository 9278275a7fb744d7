package dev.tungsten.spark;

import dev.tungsten.spark.config.Settings;
import dev.tungsten.spark.versions.SparkVersions;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.apache.spark.ShuffleDependency;

/** Which shuffles are left to Spark's own writer, and why. */
final class Fallback {
  private static final List<String> CODECS = Arrays.asList("lz4", "zstd", "snappy", "none", Settings.PACKED);
  private static final String CIPHER = "AES/CTR/NoPadding";
  private static final int MAX_PARTITIONS = 1 << 24;

  private Fallback() {}

  /** The reasons that the driver can see. An executor may still lack the library or the memory. */
  static Optional<String> reason(ShuffleDependency<?, ?, ?> dependency, Settings settings) {
    int partitions = dependency.partitioner().numPartitions();
    if (settings.encrypted && !settings.cipher.equalsIgnoreCase(CIPHER)) {
      return Optional.of("Tungsten lacks the cipher transformation " + settings.cipher);
    } else if (!CODECS.contains(settings.codec)) {
      return Optional.of("Tungsten lacks the codec " + settings.codec);
    } else if (!settings.writesToLocalDisk) {
      return Optional.of("spark.shuffle.sort.io.plugin.class is set");
    } else if (partitions < 1 || partitions > MAX_PARTITIONS) {
      return Optional.of("it has " + partitions + " partitions");
    } else if (SparkVersions.wantsRowChecksums(dependency) && !SparkVersions.hasSqlRows(dependency)) {
      return Optional.of("it checksums records that are not SQL rows");
    }
    return Optional.empty();
  }
}
