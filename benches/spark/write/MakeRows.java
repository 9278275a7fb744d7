import java.io.BufferedOutputStream;
import java.io.DataOutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Iterator;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;

/**
 * Writes the three benchmark inputs as Spark SQL frames them in a shuffle: a big-endian 4-byte
 * length, then the UnsafeRow. The first column is always a long, the partitioning key.
 *
 * <p>Usage: MakeRows LINEITEM_PARQUET SCALE OUT_DIR
 */
public final class MakeRows {
    private MakeRows() {}

    public static void main(String[] args) {
        SparkSession spark = SparkSession.builder().master("local[1]").getOrCreate();
        Dataset<Row> lineitem = spark.read().parquet(args[0]);
        double scale = Double.parseDouble(args[1]);
        Path out = Path.of(args[2]);

        save(lineitem.selectExpr("l_partkey", "l_extendedprice"), 6e6 * scale, out.resolve("narrow-2.rows"));
        save(
                lineitem.selectExpr(
                        "l_partkey",
                        "l_orderkey",
                        "l_suppkey",
                        "l_linenumber",
                        "l_quantity",
                        "l_extendedprice",
                        "l_discount",
                        "l_tax",
                        "l_returnflag",
                        "l_linestatus",
                        "l_shipdate",
                        "l_commitdate",
                        "l_receiptdate",
                        "l_shipinstruct",
                        "l_shipmode",
                        "l_comment"),
                1e6 * scale,
                out.resolve("wide-16.rows"));
        save(
                spark.range(2_000_000)
                        .selectExpr(
                                "xxhash64(id)",
                                "unhex(concat(sha2(cast(id as string), 512), md5(cast(id as string))))"),
                2e6 * scale,
                out.resolve("random-2.rows"));
        spark.stop();
    }

    private static void save(Dataset<Row> table, double rows, Path file) {
        String name = file.toString();
        table.queryExecution().toRdd().toJavaRDD().coalesce(1).foreachPartition(all -> {
            try (var out = new DataOutputStream(new BufferedOutputStream(Files.newOutputStream(Path.of(name))))) {
                Iterator<?> source = all;
                for (int n = 0; n < rows && source.hasNext(); n++) {
                    byte[] row = ((UnsafeRow) source.next()).getBytes();
                    out.writeInt(row.length);
                    out.write(row);
                }
            }
        });
    }
}
