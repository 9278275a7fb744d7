import java.util.Arrays;
import java.util.Locale;
import org.apache.spark.ml.clustering.KMeans;
import org.apache.spark.ml.feature.CountVectorizer;
import org.apache.spark.ml.feature.VectorAssembler;
import org.apache.spark.ml.recommendation.ALS;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** MLlib on generated data. Each job returns its answer, rounded where the order of a floating sum can change it. */
public final class MlJobs {
    private MlJobs() {}

    /** Returns the error of the model on its training data. */
    public static String als(SparkSession spark, int count) {
        Dataset<Row> ratings = range(spark, count)
                .selectExpr("int(id % " + count / 25 + ") AS user", "int(pmod(xxhash64(id), 2000)) AS item")
                .selectExpr("*", "float(1 + (user % 7 * (item % 5)) % 5) AS rating");
        Dataset<Row> predicted = new ALS().setSeed(1).setMaxIter(3).fit(ratings).transform(ratings);
        return rounded(predicted
                .selectExpr("sqrt(avg(pow(prediction - rating, 2)))")
                .first()
                .getDouble(0));
    }

    /** Returns the sum of squared distances to the centres. */
    public static String kMeans(SparkSession spark, int count) {
        String[] names = {"a", "b", "c", "d"};
        String coordinate = "pmod(xxhash64(id %% 20, '%1$s'), 100) + pmod(xxhash64(id, '%1$s'), 1000) / 100 AS %1$s";
        String[] columns = Arrays.stream(names)
                .map(name -> String.format(coordinate, name))
                .toArray(String[]::new);
        VectorAssembler assembler = new VectorAssembler().setInputCols(names).setOutputCol("features");
        Dataset<Row> points = assembler.transform(range(spark, count).selectExpr(columns));
        return rounded(new KMeans()
                .setSeed(1)
                .setK(20)
                .setMaxIter(5)
                .fit(points)
                .summary()
                .trainingCost());
    }

    /** Returns a digest of the words that are in three documents or more. */
    public static String countVectorizer(SparkSession spark, int count) {
        String words =
                "transform(sequence(1, 10), n -> concat('w', pmod(xxhash64(id, n), n * " + count / 25 + "))) AS words";
        String[] vocabulary = new CountVectorizer()
                .setInputCol("words")
                .setMinDF(3)
                .fit(range(spark, count).selectExpr(words))
                .vocabulary();
        return vocabulary.length + " "
                + Arrays.stream(vocabulary).mapToLong(String::hashCode).sum();
    }

    private static Dataset<Long> range(SparkSession spark, int count) {
        return spark.range(0, count, 1, 8);
    }

    private static String rounded(double answer) {
        return String.format(Locale.ROOT, "%.4g", answer);
    }
}
