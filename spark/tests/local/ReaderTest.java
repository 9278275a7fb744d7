package dev.tungsten.spark;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Iterator;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.spark.SparkConf;
import org.apache.spark.TaskContext;
import org.apache.spark.TaskKilledException;
import org.apache.spark.api.java.function.VoidFunction;
import org.apache.spark.io.LZ4CompressionCodec;
import org.apache.spark.sql.catalyst.InternalRow;
import org.junit.Test;

/** The native read, and the packed files that only it can take. */
public class ReaderTest {
  private static final AtomicInteger KILLS_NOTICED = new AtomicInteger();

  @Test
  public void filesArePackedAndSmallerAndEveryRowIsCounted() throws IOException {
    Tally[] tallies = new Tally[2];
    for (int packed = 0; packed < 2; packed++) {
      try (App app = App.tungsten(packed == 1 ? App.PACKED : "")) {
        var rows = app.sql.sql(Jobs.QUERIES.get("round robin"));
        tallies[packed] = app.natively(rows::collectAsList);
        Path data = app.files().stream().filter(file -> file.toString().endsWith(".data")).findAny().orElseThrow();
        assertEquals(packed == 1 ? 'W' : 'L', Files.readAllBytes(data)[0]);
        assertEquals(40_000, tallies[packed].recordsRead);
        assertEquals(tallies[packed].bytesWritten, tallies[packed].bytesRead);
      }
    }
    assertTrue(tallies[1].bytesWritten < tallies[0].bytesWritten);
  }

  @Test
  public void aKilledReducerSeesNoFurtherRow() {
    try (App app = App.tungsten()) {
      var rows = app.sql.range(0, 1000, 1, 1).repartition(2).queryExecution().toRdd().toJavaRDD();
      VoidFunction<Iterator<InternalRow>> killedAtItsFirstRow =
          partition -> {
            if (TaskContext.get().attemptNumber() > 0) {
              return;
            }
            partition.next();
            TaskContext.get().markInterrupted("by the test");
            assertThrows(TaskKilledException.class, partition::hasNext);
            KILLS_NOTICED.incrementAndGet();
          };
      rows.foreachPartition(killedAtItsFirstRow);
      assertTrue(App.manager().hasDecoded());
      assertEquals(2, KILLS_NOTICED.get());
    }
  }

  @Test
  public void aShuffleThatIsLeftToSparkIsReadBySpark() {
    try (App app = App.tungsten(App.PACKED, App.KRYO, "io.encryption.enabled=true")) {
      assertEquals(1009, App.result(app::notNatively, () -> Jobs.groupByKey(app)).size());
    }
  }

  @Test
  public void aPoolTooSmallForPackedFailsAndSaysSo() {
    try (App app = App.tungsten(App.PACKED, App.KRYO, "tungsten.memory=4k")) {
      String message = assertThrows(Exception.class, () -> Jobs.groupByKey(app)).getMessage();
      assertTrue(message, message.contains("spark.tungsten.memory") && message.contains("unset spark.tungsten.codec"));
    }
  }

  @Test
  public void lz4IsReadNativelyUnlessItsBlocksAreLargeAndSparkCanReadItToo() throws IOException {
    for (String size : new String[] {"64k", "65k"}) {
      try (App app = App.tungsten("io.compression.lz4.blockSize=" + size)) {
        var rows = app.sql.range(0, 100_000, 1, 1).repartition(2);
        assertEquals(100_000, app.natively(rows::collectAsList).recordsRead);
        assertEquals(size.equals("64k"), App.manager().hasDecoded());
        Path data = app.files().stream().filter(file -> file.toString().endsWith(".data")).findAny().orElseThrow();
        byte[] stream = Files.readAllBytes(data);
        byte[] plain = new LZ4CompressionCodec(new SparkConf()).compressedInputStream(new ByteArrayInputStream(stream)).readAllBytes();
        assertEquals(100_000 * 20, plain.length);
        assertArrayEquals(plain, DecodedStreamTest.decode(stream, false));
      }
    }
  }
}
