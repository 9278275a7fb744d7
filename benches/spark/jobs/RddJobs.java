import java.io.Serializable;
import java.util.Collections;
import java.util.SplittableRandom;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.api.java.function.PairFunction;
import org.apache.spark.sql.SparkSession;
import scala.Tuple2;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

/** RDD jobs over generated data, with Spark's default serializer. Each returns a digest of its result. */
public final class RddJobs {
    private static final int MAP_TASKS = 4;
    private static final int REDUCE_TASKS = 16;

    private static final class Visit implements Serializable {
        private static final long serialVersionUID = 1;
        private final long time;
        private final String page;
        private final double seconds;

        Visit(SplittableRandom random) {
            time = 1_700_000_000_000L + random.nextInt(1 << 30);
            page = "/products/" + random.nextInt(50_000);
            seconds = random.nextInt(6000) / 10.0;
        }

        long digest() {
            return time ^ page.hashCode() ^ Double.hashCode(seconds);
        }
    }

    private RddJobs() {}

    /** Scala's pairs of a string and an int have class tags, for which Spark picks Kryo. The Java API's have none. */
    @SuppressWarnings("unchecked")
    public static long wordCount(SparkSession spark, int count, int distinct, boolean asInScala) {
        JavaPairRDD<String, Integer> words =
                generate(spark, count, random -> new Tuple2<>(word(random.nextInt(distinct)), 1));
        if (asInScala) {
            ClassTag<Integer> ints = (ClassTag<Integer>) (ClassTag<?>) ClassTag$.MODULE$.Int();
            words = JavaPairRDD.fromRDD(words.rdd(), ClassTag$.MODULE$.apply(String.class), ints);
        }
        return words.reduceByKey(Integer::sum, REDUCE_TASKS)
                .map(counted -> (long) counted._1().hashCode() * counted._2())
                .fold(0L, Long::sum);
    }

    /** Up to seven letters and digits, which differ for every number. */
    private static String word(int number) {
        return Long.toString(number * 2654435761L % (1L << 32), 36);
    }

    public static long groupByKey(SparkSession spark, int count) {
        return generate(spark, count, random -> new Tuple2<>("user" + random.nextInt(count / 20), new Visit(random)))
                .groupByKey(REDUCE_TASKS)
                .map(group -> {
                    long sum = 0;
                    for (Visit visit : group._2()) {
                        sum += visit.digest();
                    }
                    return sum * group._1().hashCode();
                })
                .fold(0L, Long::sum);
    }

    /** The digest counts the keys that are out of order too. */
    public static long sortByKey(SparkSession spark, int count) {
        return generate(spark, count, random -> new Tuple2<>(random.nextLong(), new Visit(random)))
                .sortByKey(true, REDUCE_TASKS)
                .mapPartitions(visits -> {
                    long sum = 0;
                    for (long previous = Long.MIN_VALUE; visits.hasNext(); ) {
                        Tuple2<Long, Visit> visit = visits.next();
                        sum += visit._1() * visit._2().digest() + (visit._1() < previous ? 1 : 0);
                        previous = visit._1();
                    }
                    return Collections.singleton(sum).iterator();
                })
                .fold(0L, Long::sum);
    }

    private static <K, V> JavaPairRDD<K, V> generate(
            SparkSession spark, int count, PairFunction<SplittableRandom, K, V> draw) {
        return JavaSparkContext.fromSparkContext(spark.sparkContext())
                .parallelize(IntStream.range(0, MAP_TASKS).boxed().collect(Collectors.toList()), MAP_TASKS)
                .flatMap(task -> java.util.Collections.nCopies(count / MAP_TASKS, new SplittableRandom(task))
                        .iterator())
                .mapToPair(draw);
    }
}
