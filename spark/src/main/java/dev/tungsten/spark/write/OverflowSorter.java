package dev.tungsten.spark.write;

import dev.tungsten.spark.objects.CombiningMap;
import dev.tungsten.spark.objects.HeapCharge;
import dev.tungsten.spark.objects.ObjectBuffer;
import dev.tungsten.spark.versions.SparkVersions;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.function.ToIntFunction;
import org.apache.spark.Partitioner;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.TaskContext;
import org.apache.spark.util.collection.ExternalSorter;
import scala.Option;
import scala.Product2;
import scala.Tuple2;
import scala.collection.Iterator;
import scala.collection.JavaConverters;

/**
 * Takes over from an {@link ObjectBuffer} that has outgrown the task's memory. Writing the buffer out and starting
 * again would repeat keys in the output, so Spark's own sorter gets its records and the rest, and spills them.
 */
final class OverflowSorter implements AutoCloseable {
    interface Sink {
        void write(int partition, java.util.Iterator<Product2<Object, Object>> records) throws IOException;
    }

    /**
     * Spark's sorter asks for each record's partition as it takes it. Those of the buffer keep the ones that they have,
     * since the user's partitioner may answer otherwise when it is asked again.
     */
    private static final class KeptPartitions extends Partitioner {
        private static final long serialVersionUID = 1;

        private final transient ObjectBuffer buffer;
        private final transient ToIntFunction<Object> partitionOf;
        private final int partitions;
        private int asked;

        KeptPartitions(ObjectBuffer buffer, ToIntFunction<Object> partitionOf, int partitions) {
            this.buffer = buffer;
            this.partitionOf = partitionOf;
            this.partitions = partitions;
        }

        @Override
        public int numPartitions() {
            return partitions;
        }

        @Override
        public int getPartition(Object key) {
            return asked < buffer.size() ? buffer.partition(asked++) : partitionOf.applyAsInt(key);
        }
    }

    private final TaskContext context;
    private final boolean ordersByHashCode;
    private final ExternalSorter<Object, Object, Object> sorter;

    OverflowSorter(
            ObjectBuffer buffer,
            ToIntFunction<Object> partitionOf,
            ShuffleDependency<Object, Object, Object> dependency,
            TaskContext context) {
        this.context = context;
        boolean combines = buffer instanceof CombiningMap;
        ordersByHashCode = combines && dependency.keyOrdering().isEmpty();
        sorter = SparkVersions.externalSorter(
                context,
                combines ? Option.apply(((CombiningMap) buffer).afterHandOver()) : Option.empty(),
                new KeptPartitions(buffer, partitionOf, dependency.partitioner().numPartitions()),
                combines ? dependency.keyOrdering() : Option.empty(),
                dependency.serializer());
    }

    /** Takes the buffer's records with their charge, and then {@code rest}. */
    void insert(HeapCharge charge, Iterator<Product2<Object, Object>> rest) {
        sorter.insertAll(charge.handOver(sorter, rest));
    }

    /** Gives each partition's records to {@code sink}, in the order in which Spark would write them. */
    void drain(Sink sink) throws IOException {
        // Spark's sorter orders hash codes only when it merges spills. Without any, all records are in memory anyway.
        boolean unordered = ordersByHashCode && sorter.diskBytesSpilled() == 0;
        Iterator<Tuple2<Object, Iterator<Product2<Object, Object>>>> partitions = sorter.partitionedIterator();
        while (partitions.hasNext()) {
            Tuple2<Object, Iterator<Product2<Object, Object>>> partition = partitions.next();
            java.util.Iterator<Product2<Object, Object>> records = JavaConverters.asJavaIterator(partition._2());
            sink.write((Integer) partition._1(), unordered ? byHashCode(records) : records);
        }
    }

    private static java.util.Iterator<Product2<Object, Object>> byHashCode(
            java.util.Iterator<Product2<Object, Object>> records) {
        List<Product2<Object, Object>> all = new ArrayList<>();
        records.forEachRemaining(all::add);
        all.sort(Comparator.comparingInt(record -> Objects.hashCode(record._1())));
        return all.iterator();
    }

    long peakBytes() {
        return sorter.peakMemoryUsedBytes();
    }

    @Override
    public void close() {
        context.taskMetrics().incMemoryBytesSpilled(sorter.memoryBytesSpilled());
        context.taskMetrics().incDiskBytesSpilled(sorter.diskBytesSpilled());
        sorter.stop();
    }
}
