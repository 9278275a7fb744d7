package dev.tungsten.spark.write;

import dev.tungsten.spark.objects.CombiningMap;
import dev.tungsten.spark.objects.ObjectBuffer;
import dev.tungsten.spark.versions.SparkVersions;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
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

  private final TaskContext context;
  private final boolean combines;
  private final ExternalSorter<Object, Object, Object> sorter;

  OverflowSorter(ObjectBuffer buffer, ShuffleDependency<Object, Object, Object> dependency, TaskContext context) {
    this.context = context;
    combines = buffer instanceof CombiningMap;
    sorter =
        SparkVersions.externalSorter(
            context,
            combines ? Option.apply(((CombiningMap) buffer).afterHandOver()) : Option.empty(),
            dependency.partitioner(),
            combines ? dependency.keyOrdering() : Option.empty(),
            dependency.serializer());
  }

  void insert(Iterator<Product2<Object, Object>> records) {
    sorter.insertAll(records);
  }

  /** Gives each partition's records to {@code sink}. Combined keys come in the order of their hash codes. */
  void drain(Sink sink) throws IOException {
    // Spark's sorter orders keys only when it merges spills. Without any, all records are in memory anyway.
    boolean unordered = combines && sorter.diskBytesSpilled() == 0;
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
