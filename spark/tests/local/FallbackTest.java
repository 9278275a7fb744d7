package dev.tungsten.spark;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;

import java.util.Arrays;
import java.util.List;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkConf;
import org.apache.spark.shuffle.sort.io.LocalDiskShuffleDataIO;
import org.junit.Test;
import scala.Tuple2;

/** Which shuffles are left to Spark, and what the log says of them. */
public class FallbackTest {
    /** An I/O plug-in that Tungsten does not know. */
    public static class OtherDataIO extends LocalDiskShuffleDataIO {
        public OtherDataIO(SparkConf conf) {
            super(conf);
        }
    }

    @Test
    public void eachObstacleIsLoggedOnce() {
        String[][] cases = {
            {"io.encryption.enabled=true io.crypto.cipher.transformation=AES/CFB8/NoPadding", "transformation AES/CFB8"
            },
            {"io.compression.codec=lzf", "the codec lzf"},
            {"shuffle.sort.io.plugin.class=" + OtherDataIO.class.getName(), "spark.shuffle.sort.io.plugin.class"},
            {"tungsten.memory=100k", "spark.tungsten.memory"},
        };
        for (String[] it : cases) {
            try (App app = App.tungsten(App.KRYO, it[0]);
                    Log log = new Log()) {
                app.notNatively(
                        () -> assertEquals(Jobs.expectedDigest(4, 100), Jobs.digest(Jobs.noise(app, 4, 100, n -> {}))));
                assertEquals(
                        log.lines.toString(),
                        1,
                        log.lines.stream().filter(line -> line.contains(it[1])).count());
                assertFalse(log.lines.toString(), log.lines.toString().contains("written by Tungsten"));
            }
        }
    }

    @Test
    public void turnedOffItIsStockSparkWhateverItsOtherSettings() {
        try (App app = App.tungsten(App.KRYO, "tungsten.enabled=false tungsten.codec=unheard-of");
                Log log = new Log()) {
            assertEquals(
                    1009,
                    App.result(app::notNatively, () -> Jobs.groupByKey(app)).size());
            assertFalse(App.manager().hasDecoded());
            assertEquals(List.of(), log.lines);
        }
    }

    @Test
    public void nullKeysAndValuesAreTaken() {
        try (App app = App.tungsten(App.KRYO)) {
            List<Tuple2<String, String>> pairs =
                    Arrays.asList(new Tuple2<>(null, "a"), new Tuple2<>(null, null), new Tuple2<>("a", null));
            var shuffled = app.context.parallelizePairs(pairs, 1).partitionBy(new HashPartitioner(2));
            app.natively(() -> assertEquals(pairs, shuffled.collect()));
        }
    }
}
