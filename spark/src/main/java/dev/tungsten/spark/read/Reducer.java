package dev.tungsten.spark.read;

import dev.tungsten.spark.config.Settings;
import dev.tungsten.spark.objects.CombiningMap;
import dev.tungsten.spark.objects.HeapCharge;
import dev.tungsten.spark.objects.HeldRecords;
import dev.tungsten.spark.objects.ObjectBuffer;
import dev.tungsten.spark.objects.SortingBuffer;
import dev.tungsten.spark.versions.SparkVersions;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.spark.Aggregator;
import org.apache.spark.InterruptibleIterator;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.TaskContext;
import org.apache.spark.util.TaskCompletionListener;
import scala.Option;
import scala.Product2;
import scala.collection.Iterator;

/**
 * Combines or sorts a reduce task's objects on the heap. If they outgrow the task's memory, the collection that Spark's
 * own reader would have used takes them over, and spills.
 */
final class Reducer {
  private final ShuffleDependency<Object, Object, Object> dependency;
  private final Iterator<Product2<Object, Object>> records;
  private final Settings settings;
  private final TaskContext context;

  @SuppressWarnings("unchecked")
  Reducer(ShuffleDependency<?, ?, ?> dependency, FetchedObjects records, Settings settings, TaskContext context) {
    this.dependency = (ShuffleDependency<Object, Object, Object>) dependency;
    this.records = records;
    this.settings = settings;
    this.context = context;
  }

  /** Whether a shuffle combines or sorts, but not both. A subclass of the aggregator may combine in its own way. */
  static boolean takes(ShuffleDependency<?, ?, ?> dependency) {
    return dependency.keyOrdering().isDefined()
        ? dependency.aggregator().isEmpty()
        : dependency.aggregator().isDefined() && dependency.aggregator().get().getClass() == Aggregator.class;
  }

  @SuppressWarnings("unchecked")
  <K, C> Iterator<Product2<K, C>> read() {
    Iterator<?> result = dependency.keyOrdering().isDefined() ? sort() : combine();
    return new InterruptibleIterator<>(context, (Iterator<Product2<K, C>>) result);
  }

  private Iterator<?> sort() {
    SortingBuffer buffer = new SortingBuffer(dependency.keyOrdering().get());
    return reduce(buffer, buffer::inKeyOrder, this::sortInSpark);
  }

  private Iterator<?> sortInSpark(Iterator<Product2<Object, Object>> all) {
    return SparkVersions.externalSorter(context, Option.empty(), null, dependency.keyOrdering(), dependency.serializer())
        .insertAllAndUpdateMetrics(all);
  }

  private Iterator<?> combine() {
    Aggregator<Object, Object, Object> users = dependency.aggregator().get();
    CombiningMap map =
        new CombiningMap(
            dependency.mapSideCombine()
                ? new Aggregator<>(combiner -> combiner, users.mergeCombiners(), users.mergeCombiners())
                : users);
    return reduce(map, map::inTableOrder, all -> map.afterHandOver().combineValuesByKey(all, context));
  }

  private Iterator<?> reduce(
      ObjectBuffer buffer, Supplier<int[]> order, Function<Iterator<Product2<Object, Object>>, Iterator<?>> inSpark) {
    HeapCharge charge = new HeapCharge(buffer, context, settings);
    // The user's functions may throw while the buffer is charged.
    context.addTaskCompletionListener((TaskCompletionListener) done -> charge.close());
    while (records.hasNext()) {
      Product2<Object, Object> record = records.next();
      buffer.add(0, record._1(), record._2());
      if (!charge.coversUpdate()) {
        return inSpark.apply(charge.handOver(records));
      }
    }
    long bytes = charge.bytes();
    context.taskMetrics().incPeakExecutionMemory(bytes);
    return new HeldRecords(buffer, order.get(), charge, bytes, dependency.serializer(), context);
  }
}
