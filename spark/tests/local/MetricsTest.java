package dev.tungsten.spark;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.zip.CRC32;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.SparkEnv;
import org.apache.spark.SparkException;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec;
import org.junit.Test;

/** What Spark is told of a write: the UI shows it, and plans and retries depend on it. */
public class MetricsTest {
    private static final int MIB = 1 << 20;

    @Test
    public void figuresMatchTheFiles() {
        for (int spills : new int[] {0, 3}) {
            String limit = "shuffle.spill.numElementsForceSpillThreshold=" + (spills == 0 ? 100_000 : 4000);
            try (App app = App.tungsten(App.KRYO, limit)) {
                var noise = Jobs.noise(app, 1, 12_100, n -> {});
                Tally tally = app.natively(noise::count);
                long data = file(app, ".data").toFile().length();
                assertEquals(List.of(data, data), List.of(tally.bytesWritten, tally.bytesRead));
                assertEquals(List.of(12_100L, 12_100L), List.of(tally.recordsWritten, tally.recordsRead));
                assertTrue(tally.writeNanos > 0);
                assertEquals(data * spills * 4000 / 12_100, tally.diskBytesSpilled, data / 100.0);
                assertTrue(
                        tally.memoryBytesSpilled >= spills * 4000 * 1024 && spills > 0 == tally.memoryBytesSpilled > 0);
                // The last run is small. The peak is that of a full one.
                long run = (spills == 0 ? 12_100 : 4000) * 1024;
                assertTrue("peak " + tally.peakMemory, run < tally.peakMemory && tally.peakMemory < run + 8 * MIB);
            }
        }
    }

    @Test
    public void aFailedTaskReportsWhatItSpilled() {
        try (App app = App.tungsten(App.KRYO, "tungsten.memory=2m")) {
            var noise = Jobs.noise(app, 1, 12_000, n -> assertTrue(n < 10_240));
            Tally tally = app.tally(() -> assertThrows(SparkException.class, noise::count));
            assertEquals(9 * MIB, tally.failedTasksSpilled, 1.2 * MIB);
        }
    }

    @Test
    public void aTaskReportsNoMoreMemoryThanItsRecordsFill() {
        try (App app = App.tungsten(App.KRYO)) {
            assertEquals(0, app.natively(Jobs.noise(app, 2, 0, n -> {})::count).peakMemory);
            assertEquals(10 * 1024, app.natively(Jobs.noise(app, 2, 10, n -> {})::count).peakMemory, 500);
        }
    }

    @Test
    public void checksumsAreOfTheChosenAlgorithm() throws Exception {
        try (App app = App.tungsten(App.KRYO, "shuffle.checksum.algorithm=CRC32")) {
            var noise = Jobs.noise(app, 1, 3, n -> {});
            app.natively(noise::count);
            byte[] data = Files.readAllBytes(file(app, ".data"));
            var index = java.nio.ByteBuffer.wrap(Files.readAllBytes(file(app, ".index")))
                    .asLongBuffer();
            var checksums = java.nio.ByteBuffer.wrap(Files.readAllBytes(file(app, ".CRC32")))
                    .asLongBuffer();
            for (int partition = 0; partition < 5; partition++) {
                CRC32 crc = new CRC32();
                crc.update(data, (int) index.get(partition), (int) (index.get(partition + 1) - index.get(partition)));
                assertEquals(crc.getValue(), checksums.get(partition));
            }
        }
    }

    @Test
    public void adaptivePlansAreStockSparks() {
        String settings = "sql.autoBroadcastJoinThreshold=-1 sql.adaptive.autoBroadcastJoinThreshold=100k";
        List<Object> expected;
        try (App app = App.stock(settings)) {
            expected = plans(app, app::notNatively);
        }
        assertEquals(List.of(50_000, false, 100, true, 10), expected);
        try (App app = App.tungsten(settings)) {
            assertEquals(expected, plans(app, app::natively));
        }
    }

    private static List<Object> plans(App app, Consumer<Runnable> runner) {
        List<Object> facts = new ArrayList<>();
        for (int right : new int[] {50_000, 100}) {
            var join = app.sql.sql("SELECT * FROM range(50000) a JOIN range(" + right + ") b ON a.id + 1 = b.id + 1");
            facts.add(App.result(runner, join::collectAsList).size());
            facts.add(join.queryExecution().executedPlan().toString().contains("BroadcastHashJoin"));
        }
        facts.add(App.result(runner, app.sql.range(1000).repartition(50).limit(10)::collectAsList)
                .size());
        return facts;
    }

    @Test
    public void dataSizeAndRowChecksumsAreStockSparks() throws Exception {
        String settings = "sql.adaptive.enabled=false sql.shuffle.orderIndependentChecksum.enabled=true";
        for (String name : List.of("repartition", "large rows")) {
            List<Long> expected;
            try (App app = App.stock(settings)) {
                expected = exchangeFacts(app, app::notNatively, name);
            }
            assertFalse(expected.toString(), expected.contains(0L));
            try (App app = App.tungsten(settings)) {
                assertEquals(expected, exchangeFacts(app, app::natively, name));
            }
        }
    }

    private static List<Long> exchangeFacts(App app, Consumer<Runnable> runner, String query) throws Exception {
        var rows = app.sql.sql(Jobs.QUERIES.get(query));
        runner.accept(rows::collectAsList);
        var exchange = (ShuffleExchangeExec) rows.queryExecution().executedPlan();
        List<Long> facts =
                new ArrayList<>(List.of(exchange.metrics().apply("dataSize").value()));
        if (App.VERSION.compareTo("4.1") > 0) {
            var tracker = (MapOutputTrackerMaster) SparkEnv.get().mapOutputTracker();
            for (MapStatus status : tracker.shuffleStatuses().apply(0).mapStatuses()) {
                facts.add((Long) MapStatus.class.getMethod("checksumValue").invoke(status));
            }
        }
        return facts;
    }

    private static Path file(App app, String ending) {
        return app.files().stream()
                .filter(file -> file.toString().endsWith(ending))
                .findAny()
                .orElseThrow();
    }
}
