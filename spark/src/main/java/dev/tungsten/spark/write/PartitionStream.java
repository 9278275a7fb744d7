package dev.tungsten.spark.write;

import java.io.IOException;
import java.io.ObjectStreamConstants;
import org.apache.spark.serializer.SerializationStream;
import org.apache.spark.serializer.SerializerInstance;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

/** A serializer's stream of one partition's records. Spark's reader opens one such stream for each segment. */
final class PartitionStream {
    private static final ClassTag<Object> ANY = ClassTag$.MODULE$.Object();

    private final PartitionOutput out;
    private final SerializationStream stream;

    private PartitionStream(PartitionOutput out, SerializationStream stream) {
        this.out = out;
        this.stream = stream;
    }

    static PartitionStream begin(int partition, SerializerInstance serializer, PartitionOutput out) throws IOException {
        out.switchTo(partition);
        return new PartitionStream(out, serializer.serializeStream(out));
    }

    /**
     * Continues a stream of Java serialization that has ended. A new stream differs from one that was just reset only
     * in its header, so the mark of a reset is written in its place.
     */
    static PartitionStream resume(int partition, SerializerInstance java, PartitionOutput out) throws IOException {
        out.switchTo(PartitionOutput.NOWHERE);
        SerializationStream stream = java.serializeStream(out);
        stream.flush();
        out.switchTo(partition);
        out.write(ObjectStreamConstants.TC_RESET);
        return new PartitionStream(out, stream);
    }

    void write(Object key, Object value) {
        stream.writeKey(key, ANY);
        stream.writeValue(value, ANY);
    }

    void end() throws IOException {
        stream.close();
        out.switchTo(PartitionOutput.NOWHERE);
    }
}
