package dev.tungsten.spark;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import dev.tungsten.spark.config.ExecutorResources;
import dev.tungsten.spark.config.Settings;
import dev.tungsten.spark.memory.NativeExecutor;
import java.util.List;
import org.apache.spark.SparkConf;
import org.junit.Test;

/** Settings mean to us what they mean to Spark. */
public class SettingsTest {
    private static SparkConf conf(String... settings) {
        SparkConf conf = new SparkConf(false);
        for (String setting : settings) {
            conf.set("spark." + setting.split("=")[0], setting.split("=", 2)[1]);
        }
        return conf;
    }

    @Test
    public void referencesAreExpandedAndSpacesDropped() {
        Settings settings = new Settings(conf(
                "site.codec=zstd",
                "site.yes=true",
                "io.compression.codec=${spark.site.codec}",
                "io.compression.zstd.level= 3 ",
                "io.encryption.enabled=${spark.site.yes}",
                "shuffle.sync= true ",
                "shuffle.checksum.algorithm=crc32",
                "tungsten.strict= ${spark.site.yes} "));
        assertEquals(List.of("zstd", 3, "CRC32"), List.of(settings.codec, settings.level, settings.checksumAlgorithm));
        assertTrue(settings.encrypted && settings.sync && settings.strict);
        assertEquals("packed", new Settings(conf("site.codec=PACKED", "tungsten.codec= ${spark.site.codec}")).codec);
        assertFalse(Settings.isEnabled(conf("tungsten.enabled= False")));
    }

    @Test
    public void olderKeysAndBareNumbersAreReadAsSparkReadsThem() {
        Settings settings = new Settings(conf(
                "io.compression.lz4.block.size=4096", "reducer.maxSizeInFlight=24", "maxRemoteBlockSizeFetchToMem=1m"));
        assertEquals(4096, settings.blockSize);
        assertEquals(24 << 20, settings.fetch.maxBytesInFlight);
        assertEquals(1 << 20, settings.fetch.maxBlockInMemory);
    }

    @Test
    public void aBadValueNamesItsKey() {
        for (String key : List.of("tungsten.strict", "tungsten.codec")) {
            String message = assertThrows(IllegalArgumentException.class, () -> new Settings(conf(key + "=1")))
                    .getMessage();
            assertTrue(message, message.contains("spark." + key));
        }
    }

    @Test
    public void aBareHeapSizeIsMebibytesAndThePoolNeedsNoShuffleManager() {
        try (App app = App.stock("master=local[6] task.cpus=2 driver.memory=20480")) {
            List<Long> seen = app.context
                    .parallelize(List.of(0), 1)
                    .map(n -> poolMibAndSlots())
                    .first();
            assertEquals(List.of(512L, 3L), seen);
        }
    }

    private static List<Long> poolMibAndSlots() {
        assertTrue(NativeExecutor.obstacle().isEmpty());
        ExecutorResources resources = NativeExecutor.get().resources;
        return List.of(resources.poolBytes >> 20, (long) resources.taskSlots);
    }
}
