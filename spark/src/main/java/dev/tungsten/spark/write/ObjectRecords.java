package dev.tungsten.spark.write;

import dev.tungsten.spark.config.Settings;
import dev.tungsten.spark.objects.CombiningMap;
import dev.tungsten.spark.objects.HeapCharge;
import dev.tungsten.spark.objects.ObjectBuffer;
import java.io.IOException;
import java.util.BitSet;
import org.apache.spark.Partitioner;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.TaskContext;
import org.apache.spark.serializer.JavaSerializer;
import org.apache.spark.serializer.SerializerInstance;
import scala.Product2;
import scala.collection.Iterator;

/**
 * Writes records that cannot be serialized one by one and moved as bytes, because they are combined first, or because
 * their serializer's output refers back to earlier records, as Java serialization's does.
 *
 * <p>Each partition gets a stream of its own. An object is serialized when Spark's own writer would do it, so one that
 * is reused or shared arrives as it would there: at once under the bypass threshold, and else at the end of the input.
 *
 * <p>The input is asked {@code hasNext} once for each record and once at its end, as Spark's sorter asks it. A user's
 * iterator over a cursor often advances there.
 */
final class ObjectRecords {
    /** A stream that is resumed describes its classes again. That is negligible after this many bytes of objects. */
    private static final long MIN_BYTES_TO_RESUME = 64 << 10;

    private final ShuffleDependency<Object, Object, Object> dependency;
    private final Partitioner partitioner;
    private final int partitions;
    private final SerializerInstance serializer;
    private final Batch batch;
    private final PartitionOutput out;
    private final TaskContext context;
    private final Settings settings;
    private final BitSet begun = new BitSet();
    private long written;
    private long peakBytes;

    private ObjectRecords(
            ShuffleDependency<Object, Object, Object> dependency, NativeWriter writer, Settings settings) {
        this.dependency = dependency;
        this.settings = settings;
        partitioner = dependency.partitioner();
        partitions = partitioner.numPartitions();
        serializer = dependency.serializer().newInstance();
        batch = writer.batch;
        out = new PartitionOutput(batch);
        context = writer.task().context();
    }

    static boolean areIn(ShuffleDependency<?, ?, ?> dependency) {
        return dependency.mapSideCombine() || !dependency.serializer().supportsRelocationOfSerializedObjects();
    }

    /** Returns the number of records written, which combining makes fewer than those read. */
    @SuppressWarnings("unchecked")
    static long copy(Iterator<?> input, ShuffleDependency<?, ?, ?> dependency, NativeWriter writer, Settings settings)
            throws IOException {
        Iterator<Product2<Object, Object>> records = (Iterator<Product2<Object, Object>>) input;
        ObjectRecords objects =
                new ObjectRecords((ShuffleDependency<Object, Object, Object>) dependency, writer, settings);
        if (dependency.mapSideCombine()) {
            objects.buffer(
                    records,
                    CombiningMap.ofMapTask(objects.dependency.aggregator().get()));
        } else if (objects.partitions > settings.bypassThreshold) {
            objects.buffer(records, new ObjectBuffer());
        } else {
            objects.stream(records);
        }
        objects.context.taskMetrics().incPeakExecutionMemory(objects.peakBytes);
        return objects.written;
    }

    /** With few partitions, all their streams are open at once. */
    private void stream(Iterator<Product2<Object, Object>> records) throws IOException {
        PartitionStream[] streams = new PartitionStream[partitions];
        for (; records.hasNext(); written++) {
            Product2<Object, Object> record = records.next();
            int partition = partitionOf(record._1());
            if (streams[partition] == null) {
                streams[partition] = PartitionStream.begin(partition, serializer, new PartitionOutput(batch));
            }
            streams[partition].write(record._1(), record._2());
        }
        for (PartitionStream stream : streams) {
            if (stream != null) {
                stream.end();
            }
        }
    }

    private void buffer(Iterator<Product2<Object, Object>> records, ObjectBuffer buffer) throws IOException {
        // Combiners with a key ordering go straight to Spark's sorter, since our map cannot sort by one.
        boolean sorts = dependency.mapSideCombine() && dependency.keyOrdering().isDefined();
        for (boolean ended = false; !ended; ) {
            try (HeapCharge charge = new HeapCharge(buffer, context, settings)) {
                ended = !sorts && fill(records, buffer, charge);
                long bytes = charge.bytes();
                peakBytes = Math.max(peakBytes, bytes);
                if (!ended && !canResumeAfter(bytes)) {
                    overflow(buffer, charge, records);
                    return;
                }
                write(buffer);
            }
        }
    }

    /** Returns true at the end of the input, and false at the end of the memory. */
    private boolean fill(Iterator<Product2<Object, Object>> records, ObjectBuffer buffer, HeapCharge charge) {
        while (records.hasNext()) {
            Product2<Object, Object> record = records.next();
            // Spark's sorter does not call a partitioner that has only one partition.
            buffer.add(partitions == 1 ? 0 : partitionOf(record._1()), record._1(), record._2());
            if (!charge.coversUpdate()) {
                return false;
            }
        }
        return true;
    }

    /** Whether a full buffer can be written out, and filled again, without making the output larger. */
    private boolean canResumeAfter(long bytes) {
        return !dependency.mapSideCombine()
                && dependency.serializer().getClass() == JavaSerializer.class
                && bytes >= partitions * MIN_BYTES_TO_RESUME;
    }

    private void write(ObjectBuffer buffer) throws IOException {
        int[] order = buffer.inPartitionOrder(partitions);
        for (int at = 0; at < order.length; ) {
            int partition = buffer.partition(order[at]);
            PartitionStream stream = open(partition);
            for (; at < order.length && buffer.partition(order[at]) == partition; at++) {
                stream.write(buffer.key(order[at]), buffer.value(order[at]));
            }
            stream.end();
        }
        written += order.length;
        buffer.clear();
    }

    private void overflow(ObjectBuffer buffer, HeapCharge charge, Iterator<Product2<Object, Object>> rest)
            throws IOException {
        try (OverflowSorter sorter = new OverflowSorter(buffer, this::partitionOf, dependency, context)) {
            sorter.insert(charge, rest);
            sorter.drain(this::writePartition);
            peakBytes = Math.max(peakBytes, sorter.peakBytes());
        }
    }

    private void writePartition(int partition, java.util.Iterator<Product2<Object, Object>> records)
            throws IOException {
        if (records.hasNext()) {
            PartitionStream stream = open(partition);
            for (; records.hasNext(); written++) {
                Product2<Object, Object> record = records.next();
                stream.write(record._1(), record._2());
            }
            stream.end();
        }
    }

    private PartitionStream open(int partition) throws IOException {
        if (begun.get(partition)) {
            return PartitionStream.resume(partition, serializer, out);
        }
        begun.set(partition);
        return PartitionStream.begin(partition, serializer, out);
    }

    private int partitionOf(Object key) {
        int partition = partitioner.getPartition(key);
        if (partition < 0 || partition >= partitions) {
            throw new IllegalArgumentException("the partitioner gave partition " + partition + " of " + partitions);
        }
        return partition;
    }
}
