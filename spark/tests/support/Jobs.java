package dev.tungsten.spark;

import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.apache.spark.HashPartitioner;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.function.VoidFunction;
import scala.Tuple2;

/** Jobs over made-up data. Each returns something that depends on every row. */
final class Jobs {
    private static final String ROWS =
            "(SELECT id, id % 997 AS key, repeat(string(id), int(id % 7)) AS text, nullif(id % 5, 0) AS maybe"
                    + " FROM range(0, 40000, 1, 4))";

    static final Map<String, String> QUERIES = new TreeMap<>(Map.of(
            "join", "SELECT /*+ MERGE(a) */ a.id, b.text FROM " + ROWS + " a JOIN " + ROWS + " b ON a.key = b.id",
            "aggregate", "SELECT id % 9001, maybe, count(*), max(text) FROM " + ROWS + " GROUP BY 1, 2",
            "order by", "SELECT * FROM " + ROWS + " ORDER BY text DESC, id",
            "window", "SELECT id, row_number() OVER (PARTITION BY key ORDER BY id) FROM " + ROWS,
            "repartition", "SELECT /*+ REPARTITION(211, key) */ * FROM " + ROWS,
            "round robin", "SELECT /*+ REPARTITION(7) */ * FROM " + ROWS,
            "large rows",
                    "SELECT /*+ REPARTITION(3, id) */ id, repeat(string(id), int(65490 + id * id * id % 200003))"
                            + " FROM range(0, 60, 1, 2)"));

    private Jobs() {}

    /** The count and a hash of the rows. Only an ordered query's depends on their order. */
    static String digest(App app, String query) {
        Stream<String> rows = app.sql.sql(query).collectAsList().stream().map(Object::toString);
        List<String> list = (query.endsWith("DESC, id") ? rows : rows.sorted()).toList();
        return list.size() + ":" + list.hashCode();
    }

    static JavaPairRDD<String, Integer> words(App app, int count) {
        return app.context
                .parallelize(IntStream.range(0, count).boxed().toList(), 4)
                .mapToPair(n -> new Tuple2<>("word" + n * 31 % 1009, n));
    }

    static Map<String, Long> groupByKey(App app) {
        return new TreeMap<>(
                words(app, 30_000).groupByKey(5).mapValues(Jobs::sum).collectAsMap());
    }

    static List<String> join(App app) {
        return words(app, 30_000).join(words(app, 1500), 203).map(Object::toString).collect().stream()
                .sorted()
                .toList();
    }

    static List<String> sortByKey(App app) {
        return words(app, 30_000)
                .mapToPair(it -> new Tuple2<>(it._1() + it._2(), 1))
                .sortByKey(false, 6)
                .keys()
                .collect();
    }

    static Map<String, Integer> wordCount(App app) {
        return new TreeMap<>(words(app, 30_000)
                .mapValues(n -> 1)
                .reduceByKey(Integer::sum, 5)
                .collectAsMap());
    }

    /** Map tasks that each give some incompressible KiB records, and call {@code before} with each one's number. */
    static JavaPairRDD<Integer, byte[]> noise(App app, int tasks, int records, VoidFunction<Integer> before) {
        return app.context
                .parallelize(IntStream.range(0, tasks).boxed().toList(), tasks)
                .flatMapToPair(task -> noise(new Random(task), records, before))
                .partitionBy(new HashPartitioner(5));
    }

    private static Iterator<Tuple2<Integer, byte[]>> noise(Random random, int records, VoidFunction<Integer> before) {
        return IntStream.range(0, records)
                .mapToObj(number -> {
                    try {
                        before.call(number);
                    } catch (Exception e) {
                        org.apache.spark.unsafe.Platform.throwException(e);
                    }
                    byte[] bytes = new byte[1024];
                    random.nextBytes(bytes);
                    return new Tuple2<>(number, bytes);
                })
                .iterator();
    }

    static long digest(JavaPairRDD<Integer, byte[]> noise) {
        return noise.map(Jobs::hash).fold(0L, Long::sum);
    }

    /** What {@link #digest(JavaPairRDD)} must give, worked out without Spark. */
    static long expectedDigest(int tasks, int records) {
        long sum = 0;
        for (int task = 0; task < tasks; task++) {
            for (var all = noise(new Random(task), records, number -> {}); all.hasNext(); ) {
                sum += hash(all.next());
            }
        }
        return sum;
    }

    private static long hash(Tuple2<Integer, byte[]> record) {
        return (record._1() + 1L) * java.util.Arrays.hashCode(record._2());
    }

    private static long sum(Iterable<Integer> values) {
        return StreamSupport.stream(values.spliterator(), false)
                .mapToLong(n -> (long) n * n)
                .sum();
    }
}
