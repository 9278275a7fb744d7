package dev.tungsten.spark.differential;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.IntStream;
import java.util.stream.StreamSupport;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkConf;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.MemoryMode;
import scala.Tuple2;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

/** RDD jobs, with mutable combiners, null keys, keys with their own equality, and objects that are reused or linked. */
final class RddJobs {
    private enum Keys {
        STRINGS,
        NUMBERS_AND_NULLS,
        NAMES;

        /** Equal keys come as far apart as they can. */
        Object of(int id, int distinct) {
            int number = id % distinct;
            return switch (this) {
                case STRINGS -> "key" + number;
                case NUMBERS_AND_NULLS -> number % 7 == 0 ? null : (Object) (number * -1_000_003L);
                case NAMES -> new Name((id % 3 == 0 ? "NAME" : "name") + number);
            };
        }
    }

    private enum Operation {
        REDUCE,
        AGGREGATE_INTO_LISTS,
        COMBINE_A_REUSED_VALUE,
        TREE_AGGREGATE,
        GROUP_LINKED_OBJECTS,
        PARTITION_A_REUSED_VALUE,
        SORT,
        SORT_NUMBERS,
        JOIN,
        SPILL_COMBINERS
    }

    /** A key that ignores case, and whose hash it shares with others. */
    private static final class Name implements Serializable {
        private static final long serialVersionUID = 1;
        private final String text;

        Name(String text) {
            this.text = text;
        }

        @Override
        public boolean equals(Object other) {
            return other instanceof Name name && name.text.equalsIgnoreCase(text);
        }

        @Override
        public int hashCode() {
            return toString().hashCode() / 4;
        }

        @Override
        public String toString() {
            return text.toLowerCase(Locale.ROOT);
        }
    }

    private static final class Node implements Serializable {
        private static final long serialVersionUID = 1;
        int id;
        Node next;
        Node shared;

        Node(int id) {
            this.id = id;
        }

        /** A ring of two nodes, which both refer to a third that other records share. */
        static Node ring(int id, Node shared) {
            Node first = new Node(id);
            first.next = new Node(-id);
            first.next.next = first;
            first.shared = shared;
            first.next.shared = shared;
            return first;
        }

        String describeRing() {
            return id + " " + next.id + " " + shared.id + " " + (next.next == this) + " " + (next.shared == shared);
        }
    }

    private record Plan(Operation operation, Keys keys, int count, int distinct, int maps, int partitions) {}

    private RddJobs() {}

    static Job draw(Dice dice) {
        Plan plan = new Plan(
                dice.pick(List.of(Operation.values())),
                dice.pick(List.of(Keys.values())),
                dice.pick(2, 500, 12_000, 30_000),
                dice.pick(1, 40, 3001, 1_000_000),
                dice.between(1, 4),
                dice.pick(1, 2, 5, 13, 203));
        return new Job(plan.toString(), spark -> run(plan, JavaSparkContext.fromSparkContext(spark.sparkContext())));
    }

    private static List<String> run(Plan plan, JavaSparkContext context) {
        Keys keys = plan.keys;
        int distinct = plan.distinct;
        int partitions = plan.partitions;
        JavaRDD<Integer> ids =
                context.parallelize(IntStream.range(0, plan.count).boxed().toList(), plan.maps);
        JavaPairRDD<Object, Integer> pairs = ids.mapToPair(id -> new Tuple2<>(keys.of(id, distinct), id));
        return switch (plan.operation) {
            case REDUCE -> sorted(pairs.mapValues(id -> (long) id * id).reduceByKey(Long::sum, partitions));
            case AGGREGATE_INTO_LISTS ->
                sorted(pairs.aggregateByKey(new ArrayList<Integer>(), partitions, RddJobs::add, RddJobs::addAll)
                        .mapValues(list -> list.stream().sorted().toList().toString()));
            case COMBINE_A_REUSED_VALUE ->
                sorted(pairs.mapPartitionsToPair(RddJobs::inOneNode)
                        .combineByKey(node -> new Node(node.id), RddJobs::plus, RddJobs::plus, partitions)
                        .mapValues(sum -> sum.id));
            // Spark shuffles only when there are enough partitions to make a tree.
            case TREE_AGGREGATE ->
                ids.repartition(9).treeAggregate(new ArrayList<Integer>(), RddJobs::add, RddJobs::addAll).stream()
                        .sorted()
                        .map(String::valueOf)
                        .toList();
            case GROUP_LINKED_OBJECTS -> {
                Node shared = new Node(42);
                yield sorted(pairs.mapValues(id -> Node.ring(id, shared))
                        .groupByKey(partitions)
                        .mapValues(RddJobs::describeRings));
            }
            case PARTITION_A_REUSED_VALUE -> {
                JavaPairRDD<Object, Node> nodes = serializesAtOnce(context.getConf(), partitions)
                        ? pairs.mapPartitionsToPair(RddJobs::inOneNode)
                        : pairs.mapValues(Node::new);
                yield sorted(nodes.partitionBy(new HashPartitioner(partitions)).mapValues(node -> node.id));
            }
            case SORT ->
                pairs.keys()
                        .mapToPair(key -> new Tuple2<>(key, 1))
                        .sortByKey(new ByText(), true, partitions)
                        .map(String::valueOf)
                        .collect();
            case SORT_NUMBERS ->
                ids.mapToPair(id -> new Tuple2<>(id % distinct * 0x9E3779B97F4A7C15L, 1))
                        .sortByKey(partitions % 2 == 0, partitions)
                        .map(String::valueOf)
                        .collect();
            case JOIN -> sorted(pairs.join(pairs.reduceByKey(Math::max, 3), partitions));
            case SPILL_COMBINERS -> spillCombiners(context, plan);
        };
    }

    /**
     * Spark shuffles pairs that are tagged as strings with Kryo, but spills their combiners with the application's
     * serializer. Only Java's keeps the total of a {@link LongAdder}, so under Kryo the combiner is a list.
     */
    private static List<String> spillCombiners(JavaSparkContext context, Plan plan) {
        // A reducer's combiners must take over 5 MiB, which Spark holds without charging or spilling them.
        JavaPairRDD<String, String> pairs = context.parallelize(
                        IntStream.range(0, 3000).boxed().toList(), plan.maps)
                .mapToPair(id -> new Tuple2<>("%8000d".formatted(id % 2000), "" + id));
        ClassTag<String> tag = ClassTag$.MODULE$.apply(String.class);
        JavaPairRDD<String, String> strings = JavaPairRDD.fromRDD(pairs.rdd(), tag, tag);
        HashPartitioner partitioner = new HashPartitioner(Math.min(plan.partitions, 2));
        if (context.getConf().contains("spark.serializer")) {
            return sorted(strings.combineByKey(
                            id -> add(new ArrayList<>(), Integer.valueOf(id)),
                            (list, id) -> add(list, Integer.valueOf(id)),
                            RddJobs::addAll,
                            partitioner,
                            false,
                            null)
                    .mapPartitionsToPair(RddJobs::underPressure)
                    .mapValues(list -> list.stream().sorted().toList().toString()));
        }
        return sorted(strings.combineByKey(
                        id -> plus(new LongAdder(), Long.parseLong(id)),
                        (sum, id) -> plus(sum, Long.parseLong(id)),
                        (sum, more) -> plus(sum, more.sum()),
                        partitioner,
                        false,
                        null)
                .mapPartitionsToPair(RddJobs::underPressure));
    }

    /** Asks for all of the task's memory before it reads a record, as a later step of the task might. */
    private static <T> Iterator<T> underPressure(Iterator<T> records) {
        MemoryConsumer greedy = new MemoryConsumer(TaskContext.get().taskMemoryManager(), 1 << 20, MemoryMode.ON_HEAP) {
            @Override
            public long spill(long bytes, MemoryConsumer trigger) {
                return 0;
            }
        };
        greedy.freeMemory(greedy.acquireMemory(Runtime.getRuntime().maxMemory()));
        return records;
    }

    /** Where Spark's writer holds on to objects, what a reused one gives depends on when it spills. */
    private static boolean serializesAtOnce(SparkConf conf, int partitions) {
        return conf.contains("spark.serializer")
                || partitions <= conf.getInt("spark.shuffle.sort.bypassMergeThreshold", 200);
    }

    /** Passes every value in the same object, as Hadoop's readers do. */
    private static Iterator<Tuple2<Object, Node>> inOneNode(Iterator<Tuple2<Object, Integer>> pairs) {
        Node node = new Node(0);
        return new Iterator<>() {
            @Override
            public boolean hasNext() {
                return pairs.hasNext();
            }

            @Override
            public Tuple2<Object, Node> next() {
                Tuple2<Object, Integer> pair = pairs.next();
                node.id = pair._2();
                return new Tuple2<>(pair._1(), node);
            }
        };
    }

    private static String describeRings(Iterable<Node> rings) {
        return StreamSupport.stream(rings.spliterator(), false)
                .map(Node::describeRing)
                .sorted()
                .toList()
                .toString();
    }

    private static ArrayList<Integer> add(ArrayList<Integer> list, Integer id) {
        list.add(id);
        return list;
    }

    private static ArrayList<Integer> addAll(ArrayList<Integer> list, ArrayList<Integer> more) {
        list.addAll(more);
        return list;
    }

    private static Node plus(Node sum, Node more) {
        sum.id += more.id;
        return sum;
    }

    private static LongAdder plus(LongAdder sum, long more) {
        sum.add(more);
        return sum;
    }

    /** Each pair with the partition that it arrived in. */
    private static List<String> sorted(JavaPairRDD<?, ?> pairs) {
        return pairs.map(pair -> pair + " in " + TaskContext.getPartitionId()).collect().stream()
                .sorted()
                .toList();
    }

    private static final class ByText implements Comparator<Object>, Serializable {
        private static final long serialVersionUID = 1;

        @Override
        public int compare(Object left, Object right) {
            return String.valueOf(left).compareTo(String.valueOf(right));
        }
    }
}
