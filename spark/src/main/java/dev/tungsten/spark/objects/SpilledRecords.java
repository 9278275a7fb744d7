package dev.tungsten.spark.objects;

import java.io.BufferedInputStream;
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayDeque;
import java.util.Queue;
import org.apache.spark.SparkEnv;
import org.apache.spark.executor.ShuffleWriteMetrics;
import org.apache.spark.network.util.LimitedInputStream;
import org.apache.spark.serializer.DeserializationStream;
import org.apache.spark.serializer.SerializerInstance;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.DiskBlockObjectWriter;
import org.apache.spark.storage.FileSegment;
import scala.Product2;
import scala.Tuple2;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

/** Records in a file, which is compressed and encrypted as Spark's settings say, and is read once. */
final class SpilledRecords implements AutoCloseable {
    /** A serializer's stream may remember every object that it has seen, so a new one starts after this many. */
    private static final int RECORDS_PER_SEGMENT = 10_000;

    private static final int FILE_BUFFER = 32 << 10;
    private static final ClassTag<Object> ANY = ClassTag$.MODULE$.Object();

    private final SparkEnv env = SparkEnv.get();
    private final Tuple2<? extends BlockId, File> block;
    private final Queue<FileSegment> segments = new ArrayDeque<>();
    private final SerializerInstance serializer;
    private DeserializationStream stream;
    private int read;
    private boolean closed;

    /** Writes the records whose numbers are in {@code order} from {@code first} on. */
    SpilledRecords(ObjectBuffer buffer, int[] order, int first, SpillFormat format) {
        serializer = format.serializer.newInstance();
        block = format.newFile.apply(env.blockManager().diskBlockManager());
        DiskBlockObjectWriter writer = env.blockManager()
                .getDiskWriter(block._1(), block._2(), serializer, FILE_BUFFER, new ShuffleWriteMetrics());
        try {
            for (int at = first; at < order.length; ) {
                writer.write(buffer.key(order[at]), buffer.value(order[at]));
                if ((++at - first) % RECORDS_PER_SEGMENT == 0 || at == order.length) {
                    segments.add(writer.commitAndGet());
                }
            }
            writer.close();
        } catch (Throwable failure) {
            writer.closeAndDelete();
            throw failure;
        }
    }

    long diskBytes() {
        return block._2().length();
    }

    Product2<Object, Object> next() throws IOException {
        if (closed) {
            throw new IOException("the spill was deleted when its task ended");
        }
        if (read++ % RECORDS_PER_SEGMENT == 0) {
            closeStream();
            stream = open(segments.remove());
        }
        return new Tuple2<>(stream.readKey(ANY), stream.readValue(ANY));
    }

    private DeserializationStream open(FileSegment segment) throws IOException {
        FileInputStream file = new FileInputStream(segment.file());
        try {
            file.getChannel().position(segment.offset());
            InputStream stored = new BufferedInputStream(new LimitedInputStream(file, segment.length()), FILE_BUFFER);
            return serializer.deserializeStream(env.serializerManager().wrapStream(block._1(), stored));
        } catch (Throwable failure) {
            file.close();
            throw failure;
        }
    }

    private void closeStream() {
        if (stream != null) {
            stream.close();
            stream = null;
        }
    }

    @Override
    public void close() {
        closed = true;
        closeStream();
        block._2().delete();
    }
}
