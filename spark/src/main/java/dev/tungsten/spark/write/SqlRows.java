package dev.tungsten.spark.write;

import dev.tungsten.spark.versions.SparkVersions;
import java.io.IOException;
import org.apache.spark.Partitioner;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.metric.SQLMetric;
import scala.Product2;
import scala.collection.Iterator;

/** Does for Spark SQL's rows what their serializer would do. No other class of the writer needs Spark SQL. */
final class SqlRows {
    private SqlRows() {}

    /**
     * Returns the number of rows. Spark reuses the row and its pair, so each is copied before the next is asked for.
     */
    static <K, V> long copy(Iterator<Product2<K, V>> records, Partitioner partitioner, NativeWriter writer)
            throws IOException {
        Batch batch = writer.batch;
        long rows = 0;
        for (; records.hasNext(); rows++) {
            Product2<K, V> record = records.next();
            UnsafeRow row = (UnsafeRow) record._2();
            batch.addPrefixed(
                    partitioner.getPartition(record._1()),
                    row.getBaseObject(),
                    row.getBaseOffset(),
                    row.getSizeInBytes());
        }
        return rows;
    }

    /** Adaptive execution plans from the exchange's size. If that stayed at 0, it would broadcast any input. */
    static void reportDataSize(ShuffleDependency<?, ?, ?> dependency, long bytes) {
        SQLMetric dataSize = (SQLMetric) SparkVersions.dataSizeMetric(dependency.serializer());
        if (dataSize != null) {
            dataSize.add(bytes);
        }
    }
}
