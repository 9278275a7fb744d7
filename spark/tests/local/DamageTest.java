package dev.tungsten.spark;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.RandomAccessFile;
import java.nio.file.Path;
import java.util.List;
import java.util.function.LongSupplier;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkConf;
import org.apache.spark.serializer.DeserializationStream;
import org.apache.spark.serializer.JavaSerializer;
import org.apache.spark.serializer.JavaSerializerInstance;
import org.apache.spark.serializer.SerializerInstance;
import org.junit.Test;

/** A damaged block is a fetch failure, whatever reads it. Spark 3.5.0 guards the fewest of a stream's methods. */
public class DamageTest {
    private static final List<String> SETTINGS = List.of(
            "",
            App.PACKED,
            "io.encryption.enabled=true shuffle.detectCorrupt.useExtraMemory=true reducer.maxSizeInFlight=1m");

    /** A buffered stream asks what is available when a read falls short. */
    public static class Buffering extends JavaSerializer {
        private static final long serialVersionUID = 1;

        public Buffering() {
            super(new SparkConf());
        }

        @Override
        public SerializerInstance newInstance() {
            return new JavaSerializerInstance(100, false, Buffering.class.getClassLoader()) {
                @Override
                public DeserializationStream deserializeStream(InputStream in) {
                    return super.deserializeStream(new BufferedInputStream(in, 1));
                }
            };
        }
    }

    @Test
    public void sqlRowsAreWrittenAgain() throws IOException {
        for (String settings : SETTINGS) {
            try (App app = App.tungsten(settings, "sql.adaptive.enabled=false")) {
                var rows = app.sql
                        .range(0, 50_000, 1, 1)
                        .selectExpr("id", "md5(string(id))")
                        .repartition(1)
                        .queryExecution()
                        .toRdd();
                assertRecovers(
                        app,
                        1_249_975_000L,
                        () -> rows.toJavaRDD().map(row -> row.getLong(0)).reduce(Long::sum));
            }
        }
    }

    @Test
    public void objectsAreWrittenAgain() throws IOException {
        for (String serializer : List.of(App.KRYO, "serializer=" + Buffering.class.getName())) {
            for (boolean sorts : List.of(false, true)) {
                try (App app = App.tungsten(serializer)) {
                    var one = new HashPartitioner(1);
                    var noise = app.context.parallelizePairs(
                            Jobs.noise(app, 1, 1000, n -> {}).collect(), 1);
                    var shuffled = sorts ? noise.repartitionAndSortWithinPartitions(one) : noise.partitionBy(one);
                    assertRecovers(app, Jobs.expectedDigest(1, 1000), () -> Jobs.digest(shuffled));
                }
            }
        }
    }

    /** Overwrites a part of the newest map output, and then cuts short the one that replaces it. */
    private static void assertRecovers(App app, long expected, LongSupplier job) throws IOException {
        List<Path> older = app.files();
        app.natively(() -> assertEquals(expected, job.getAsLong()));
        for (boolean cuts : List.of(false, true)) {
            List<Path> known = older;
            Path newest = app.files().stream()
                    .filter(it -> it.toString().endsWith(".data") && !known.contains(it))
                    .findAny()
                    .orElseThrow();
            older = app.files();
            try (RandomAccessFile data = new RandomAccessFile(newest.toFile(), "rw")) {
                data.seek(data.length() * 3 / 4);
                if (cuts) {
                    data.setLength(data.getFilePointer());
                } else {
                    data.write(new byte[64]);
                }
            }
            assertTrue(app.natively(() -> assertEquals(expected, job.getAsLong())).fetchFailures > 0);
        }
    }
}
