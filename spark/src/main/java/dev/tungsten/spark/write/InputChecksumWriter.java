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
 * One of Spark's writers, for a task of our shuffle that cannot have the native one. Where the task's rows ask for a
 * checksum of their input, it reports that, so that this attempt agrees with one that was native.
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
