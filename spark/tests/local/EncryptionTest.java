package dev.tungsten.spark;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.io.ByteArrayInputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.zip.Adler32;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkEnv;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.ShuffleBlockId;
import org.junit.Test;
import scala.Tuple2;

/** With spark.io.encryption.enabled, our files are in Spark's encrypted format, and nothing is in the clear. */
public class EncryptionTest {
    private static final String ENCRYPTED = "io.encryption.enabled=true";
    private static final String MARKER = "MARKER";
    private static final String SUM = "SELECT sum(id) FROM (SELECT /*+ REPARTITION(5, id) */ id FROM range(100000))";
    private static final BlockId BLOCK = new ShuffleBlockId(0, 0, 0);
    private static final List<String> SPILLS = new CopyOnWriteArrayList<>();

    /** Only LZ4 and `packed` are decoded natively, so Spark's own reader reads the others from end to end. */
    @Test
    public void everyCodecAndKeySizeGivesTheRows() {
        List<String> cases = List.of(
                "io.encryption.keySizeBits=128",
                "io.encryption.keySizeBits=192 io.compression.codec=zstd",
                "io.encryption.keySizeBits=256 io.compression.codec=snappy",
                App.PACKED + " tungsten.memory=3m");
        for (String settings : cases) {
            try (App app = App.tungsten(ENCRYPTED, App.KRYO, settings)) {
                app.natively(() ->
                        assertEquals(Jobs.expectedDigest(2, 4000), Jobs.digest(Jobs.noise(app, 2, 4000, n -> {}))));
                app.natively(() ->
                        assertEquals(4_999_950_000L, app.sql.sql(SUM).first().getLong(0)));
            }
        }
    }

    @Test
    public void sparkReadsOurSegments() throws IOException {
        try (App app = App.tungsten(ENCRYPTED, App.KRYO)) {
            var pairs = app.context.parallelizePairs(List.of(new Tuple2<>(1, MARKER + "!")), 1);
            app.natively(pairs.partitionBy(new HashPartitioner(1))::count);
            byte[] segment = read(app, ".data");
            var sparks = SparkEnv.get().serializerManager();
            byte[] records = readAll(sparks.wrapStream(BLOCK, new ByteArrayInputStream(segment)));
            assertTrue(new String(records, ISO_8859_1).contains(MARKER));
            Adler32 checksum = new Adler32();
            checksum.update(segment);
            assertEquals(
                    checksum.getValue(), ByteBuffer.wrap(read(app, ".ADLER32")).getLong());
        }
    }

    /** With a pool that is too small for our writer, Spark's own writes the files. */
    @Test
    public void weReadSparksSegments() {
        try (App app = App.tungsten(ENCRYPTED, "tungsten.memory=4k")) {
            app.notNatively(
                    () -> assertEquals(4_999_950_000L, app.sql.sql(SUM).first().getLong(0)));
            assertTrue(App.manager().hasDecoded());
        }
    }

    /** The run without encryption shows that the search would find the marker. */
    @Test
    public void aKnownTextIsInNoSpillAndNoFile() throws IOException {
        String settings = Plans.PLUGIN + " shuffle.compress=false tungsten.memory=6m master=local[1]";
        // These bytes do not compress, so spills hold them as they are. Compression could take the marker apart.
        String noise = IntStream.range(0, 10)
                .mapToObj(part -> "unhex(sha2(string(id * 10 + " + part + "), 512))")
                .collect(Collectors.joining(", "));
        String rows = "(SELECT concat(binary('MARKER'), " + noise + ") AS text FROM range(0, 20000, 1, 1))";
        for (boolean encrypted : new boolean[] {false, true}) {
            try (App app =
                    App.tungsten(App.KRYO, settings, "sql.shuffle.partitions=1 io.encryption.enabled=" + encrypted)) {
                var pairs = app.context
                        .parallelize(IntStream.range(0, 10_000).boxed().toList(), 1)
                        .mapToPair(n -> {
                            if (n == 9999) {
                                readOpenSpills();
                            }
                            return new Tuple2<>(n, MARKER.repeat(150));
                        });
                app.natively(() -> assertEquals(
                        10_000, pairs.partitionBy(new HashPartitioner(3)).count()));
                assertSpilled("the writer", encrypted);
                assertEquals(!encrypted, new String(read(app, ".data"), ISO_8859_1).contains(MARKER));

                for (String clause : List.of("SORT BY text", "GROUP BY text")) {
                    String query = "SELECT text FROM " + rows + " " + clause;
                    app.sql.sql(query).javaRDD().foreachPartition(result -> {
                        assertTrue(new String((byte[]) result.next().get(0), ISO_8859_1).startsWith(MARKER));
                        readOpenSpills();
                    });
                    assertSpilled(query, encrypted);
                }
            }
        }
    }

    private static void assertSpilled(String who, boolean encrypted) {
        assertTrue(who + " spills", SPILLS.stream().mapToInt(String::length).sum() > 1 << 20);
        assertEquals(who, !encrypted, SPILLS.stream().anyMatch(spill -> spill.contains(MARKER)));
        SPILLS.clear();
    }

    /** Spills have no names, so they are read through this process's descriptors. */
    private static void readOpenSpills() throws IOException {
        for (File descriptor : new File("/proc/self/fd").listFiles()) {
            try {
                if (Files.readSymbolicLink(descriptor.toPath()).toString().matches(".*/blockmgr-.*\\(deleted\\)")) {
                    SPILLS.add(Files.readString(descriptor.toPath(), ISO_8859_1));
                }
            } catch (NoSuchFileException closedMeanwhile) {
                continue;
            }
        }
    }

    private static byte[] read(App app, String suffix) throws IOException {
        Path file = app.files().stream()
                .filter(path -> path.toString().endsWith(suffix))
                .findAny()
                .orElseThrow();
        return Files.readAllBytes(file);
    }

    private static byte[] readAll(InputStream in) throws IOException {
        try (in) {
            return in.readAllBytes();
        }
    }
}
