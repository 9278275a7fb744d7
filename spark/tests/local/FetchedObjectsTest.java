package dev.tungsten.spark.read;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.util.NoSuchElementException;
import java.util.stream.Stream;
import org.apache.spark.SparkConf;
import org.apache.spark.TaskContext;
import org.apache.spark.TaskContext$;
import org.apache.spark.serializer.JavaSerializer;
import org.apache.spark.serializer.SerializerInstance;
import org.apache.spark.storage.BlockId;
import org.junit.Test;
import scala.Tuple2;
import scala.collection.JavaConverters;
import scala.reflect.ClassTag$;

/** The iterator over fetched objects, alone. */
public class FetchedObjectsTest {
    private final SerializerInstance serializer = new JavaSerializer(new SparkConf()).newInstance();

    @Test
    @SuppressWarnings("deprecation") // Scala 2.12 has no other converter.
    public void nextNeedsNoHasNextAndFailsAfterTheEnd() {
        TaskContext context = TaskContext$.MODULE$.empty();
        var metrics = context.taskMetrics().createTempShuffleReadMetrics();
        var blocks = Stream.of(block(), block(1, 2), block(), block(3, 4), block(5), block())
                .iterator();
        var records = new FetchedObjects(JavaConverters.asScalaIterator(blocks), serializer, context, metrics);
        assertEquals(1, records.next()._1());
        var rest = records.drop(2);
        assertEquals(4, rest.next()._1());
        assertEquals(5, rest.next()._1());
        assertThrows(NoSuchElementException.class, records::next);
        assertFalse(records.hasNext());
        assertEquals(5, context.taskMetrics().shuffleReadMetrics().recordsRead());
    }

    private Tuple2<BlockId, InputStream> block(int... keys) {
        var bytes = new ByteArrayOutputStream();
        try (var stream = serializer.serializeStream(bytes)) {
            for (int key : keys) {
                stream.writeKey(key, ClassTag$.MODULE$.Any()).writeValue("value", ClassTag$.MODULE$.Any());
            }
        }
        return new Tuple2<>(null, new ByteArrayInputStream(bytes.toByteArray()));
    }
}
