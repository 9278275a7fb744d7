package dev.tungsten.spark.write;

import java.io.IOException;
import org.apache.spark.Partitioner;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.serializer.SerializationStream;
import scala.Product2;
import scala.collection.Iterator;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

/** Runs records through a relocatable serializer, such as Kryo, into a batch. */
final class SerializedRecords {
    private static final ClassTag<Object> ANY = ClassTag$.MODULE$.Object();

    private SerializedRecords() {}

    /** Returns the number of records. */
    static <K, V> long copy(Iterator<Product2<K, V>> records, ShuffleDependency<K, V, ?> dependency, Batch batch)
            throws IOException {
        Partitioner partitioner = dependency.partitioner();
        PartitionOutput out = new PartitionOutput(batch);
        long count = 0;
        try (SerializationStream stream = dependency.serializer().newInstance().serializeStream(out)) {
            for (; records.hasNext(); count++) {
                Product2<K, V> record = records.next();
                int partition = partitioner.getPartition(record._1());
                if (partition < 0) {
                    throw new IllegalArgumentException("the partitioner gave partition " + partition);
                }
                out.switchTo(partition);
                stream.writeKey(record._1(), ANY);
                stream.writeValue(record._2(), ANY);
                stream.flush();
                // As in Spark's own writer, what a stream writes outside a record belongs to no partition.
                out.switchTo(PartitionOutput.NOWHERE);
            }
        }
        return count;
    }
}
