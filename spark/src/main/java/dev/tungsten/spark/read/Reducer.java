package dev.tungsten.spark.read;

import dev.tungsten.spark.config.Settings;
import dev.tungsten.spark.objects.CombiningMap;
import dev.tungsten.spark.objects.HeapCharge;
import dev.tungsten.spark.objects.ObjectBuffer;
import dev.tungsten.spark.objects.SortingBuffer;
import dev.tungsten.spark.objects.SpillFormat;
import dev.tungsten.spark.versions.SparkVersions;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.spark.Aggregator;
import org.apache.spark.InterruptibleIterator;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.util.TaskCompletionListener;
import org.apache.spark.util.collection.ExternalAppendOnlyMap;
import org.apache.spark.util.collection.ExternalSorter;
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
                : dependency.aggregator().isDefined()
                        && dependency.aggregator().get().getClass() == Aggregator.class;
    }

    @SuppressWarnings("unchecked")
    <K, C> Iterator<Product2<K, C>> read() {
        Iterator<?> result = dependency.keyOrdering().isDefined() ? sort() : combine();
        return new InterruptibleIterator<>(context, (Iterator<Product2<K, C>>) result);
    }

    private Iterator<?> sort() {
        SortingBuffer buffer = new SortingBuffer(dependency.keyOrdering().get());
        return reduce(
                buffer, buffer::inKeyOrder, SpillFormat.ofSortedRecords(dependency.serializer()), this::sortInSpark);
    }

    private Iterator<?> sortInSpark(HeapCharge charge) {
        ExternalSorter<Object, Object, Object> sorter = SparkVersions.externalSorter(
                context, Option.empty(), null, dependency.keyOrdering(), dependency.serializer());
        return sorter.insertAllAndUpdateMetrics(charge.handOver(sorter, records));
    }

    private Iterator<?> combine() {
        Aggregator<Object, Object, Object> users = dependency.aggregator().get();
        CombiningMap map = CombiningMap.ofReducer(
                dependency.mapSideCombine()
                        ? new Aggregator<>(combiner -> combiner, users.mergeCombiners(), users.mergeCombiners())
                        : users);
        return reduce(
                map,
                map::inTableOrder,
                SpillFormat.ofCombiners(),
                charge -> combineInSpark(map.afterHandOver(), charge));
    }

    private Iterator<?> combineInSpark(Aggregator<Object, Object, Object> aggregator, HeapCharge charge) {
        SparkEnv env = SparkEnv.get();
        ExternalAppendOnlyMap<Object, Object, Object> map = new ExternalAppendOnlyMap<>(
                aggregator.createCombiner(),
                aggregator.mergeValue(),
                aggregator.mergeCombiners(),
                env.serializer(),
                env.blockManager(),
                context,
                env.serializerManager());
        map.insertAll(charge.handOver(map, records));
        context.taskMetrics().incMemoryBytesSpilled(map.memoryBytesSpilled());
        context.taskMetrics().incDiskBytesSpilled(map.diskBytesSpilled());
        context.taskMetrics().incPeakExecutionMemory(map.peakMemoryUsedBytes());
        return map.iterator();
    }

    private Iterator<?> reduce(
            ObjectBuffer buffer, Supplier<int[]> order, SpillFormat format, Function<HeapCharge, Iterator<?>> inSpark) {
        HeapCharge charge = new HeapCharge(buffer, context, settings);
        // The user's functions may throw while the buffer is charged.
        context.addTaskCompletionListener((TaskCompletionListener) done -> charge.close());
        while (records.hasNext()) {
            Product2<Object, Object> record = records.next();
            buffer.add(0, record._1(), record._2());
            if (!charge.coversUpdate()) {
                return inSpark.apply(charge);
            }
        }
        context.taskMetrics().incPeakExecutionMemory(charge.bytes());
        return charge.hold(order, format);
    }
}
