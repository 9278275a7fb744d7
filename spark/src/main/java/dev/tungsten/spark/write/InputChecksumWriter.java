package dev.tungsten.spark.write;

import dev.tungsten.spark.versions.SparkVersions;
import java.io.IOException;
import java.util.OptionalLong;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.shuffle.ShuffleWriter;
import scala.Option;
import scala.Product2;
import scala.collection.Iterator;

/**
 * Wraps Spark's writer in a map task that cannot use the native one. If the task's rows provide a checksum of their
 * input, it reports that in place of Spark's row checksum, so that this attempt agrees with a native one.
 */
public final class InputChecksumWriter<K, V> extends ShuffleWriter<K, V> {
    private final ShuffleWriter<K, V> sparks;
    private OptionalLong checksum = OptionalLong.empty();

    public InputChecksumWriter(ShuffleWriter<K, V> sparks) {
        this.sparks = sparks;
    }

    @Override
    public void write(Iterator<Product2<K, V>> records) throws IOException {
        sparks.write(records);
        checksum = SelfWritingRows.checksumOfInput(records);
    }

    @Override
    public Option<MapStatus> stop(boolean success) {
        Option<MapStatus> status = sparks.stop(success);
        if (status.isEmpty() || !checksum.isPresent()) {
            return status;
        }
        return Option.apply(SparkVersions.mapStatus(
                status.get().location(), getPartitionLengths(), status.get().mapId(), checksum.getAsLong()));
    }

    @Override
    public long[] getPartitionLengths() {
        return sparks.getPartitionLengths();
    }
}
