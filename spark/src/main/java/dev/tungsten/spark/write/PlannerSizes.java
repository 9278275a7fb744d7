package dev.tungsten.spark.write;

import dev.tungsten.spark.read.BlockDecoder;
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Arrays;
import org.apache.spark.SparkEnv;
import org.apache.spark.network.util.LimitedInputStream;
import org.apache.spark.serializer.SerializerManager;
import org.apache.spark.storage.ShuffleBlockId;

/**
 * Estimates the size that each partition of a packed map output would have under Spark's codec. Adaptive execution
 * coalesces and splits by these sizes, so the real, smaller ones would change its plans.
 *
 * <p>Bytes that do not compress cost the same in both codecs, and of those that packed saves, Spark's codec keeps some
 * share. So an estimate is {@code packed + share * (plain - packed)}. The share is measured by decoding the first
 * blocks of some partitions and giving them to Spark's own codec. The largest partitions are measured one by one,
 * since a hot key compresses unlike the rest.
 */
final class PlannerSizes {
  /** One plain byte in this many is sampled. A sampled byte costs about three times as much as a written one. */
  private static final int SAMPLED_ONE_IN = 256;
  private static final int MAX_SAMPLES = 64;
  /** How many of the largest partitions may have a sample of their own, if they are this many times the mean. */
  private static final int MAX_OUTLIERS = 4;
  private static final int OUTLIER_FACTOR = 2;
  /** Spark's codecs add headers, so even a partition that packed cannot shrink has this much for them to keep. */
  private static final int FRAMING = 64;
  /** Task threads last, and a decoder is too large to make for every small task. */
  private static final ThreadLocal<BlockDecoder> DECODER = ThreadLocal.withInitial(() -> new BlockDecoder(true));

  private final SerializerManager sparks = SparkEnv.get().serializerManager();
  private final FileInputStream data;
  private final long[] packed;
  private final long[] plain;
  private final long[] offsets;
  /** Totals of the samples since {@link #takeShare}: the bytes that packed saved, and those that Spark's codec kept. */
  private long saved;
  private long kept;

  private PlannerSizes(FileInputStream data, long[] packed, long[] plain) {
    this.data = data;
    this.packed = packed;
    this.plain = plain;
    offsets = new long[packed.length];
    for (int partition = 1; partition < packed.length; partition++) {
      offsets[partition] = offsets[partition - 1] + packed[partition - 1];
    }
  }

  /** Takes the data file, and its partitions' lengths as stored and before compression. */
  static long[] estimate(File data, long[] packed, long[] plain) throws IOException {
    try (FileInputStream in = new FileInputStream(data)) {
      return new PlannerSizes(in, packed, plain).estimate();
    }
  }

  private long[] estimate() throws IOException {
    long[] sizes = new long[packed.length];
    // The plain lengths of the partitions that have no estimate yet.
    long[] rest = plain.clone();
    long total = Arrays.stream(rest).sum();
    long filled = Arrays.stream(rest).filter(length -> length > 0).count();
    for (int outliers = 0; outliers < MAX_OUTLIERS && filled > 1; outliers++) {
      int largest = indexOfLargest(rest);
      if (rest[largest] <= OUTLIER_FACTOR * (total - rest[largest]) / (filled - 1)) {
        break;
      }
      sample(largest);
      sizes[largest] = size(largest, takeShare());
      total -= rest[largest];
      rest[largest] = 0;
      filled--;
    }
    if (filled > 0) {
      sampleEvenly(rest, total, Math.min(total / filled, BlockDecoder.MAX_BLOCK));
    }
    double share = takeShare();
    for (int partition = 0; partition < rest.length; partition++) {
      if (rest[partition] > 0) {
        sizes[partition] = size(partition, share);
      }
    }
    return sizes;
  }

  /** Samples the partitions that lie at even steps through {@code lengths}, so each in proportion to its bytes. */
  private void sampleEvenly(long[] lengths, long total, long bytesPerSample) throws IOException {
    long step = total / Math.max(1, Math.min(total / SAMPLED_ONE_IN / bytesPerSample, MAX_SAMPLES));
    long untilSample = step / 2;
    for (int partition = 0; partition < lengths.length; partition++) {
      untilSample -= lengths[partition];
      if (untilSample < 0) {
        sample(partition);
        untilSample = Math.floorMod(untilSample, step);
      }
    }
  }

  /** Adds a partition's first block, or its first few if they are small, to the totals. */
  private void sample(int partition) throws IOException {
    BlockDecoder decoder = DECODER.get();
    data.getChannel().position(offsets[partition]);
    InputStream stored = sparks.wrapForEncryption(new LimitedInputStream(data, packed[partition]));
    long aboutOneBlock = (long) ((double) packed[partition] / plain[partition] * BlockDecoder.MAX_BLOCK);
    int step = (int) Math.min(aboutOneBlock * 5 / 4 + FRAMING, BlockDecoder.STORED);
    int consumed = 0;
    for (int read = 0; consumed == 0; ) {
      int count = stored.read(decoder.array, read, Math.min(step, BlockDecoder.STORED - read));
      if (count <= 0) {
        throw new IOException("a map output that was just written is cut short");
      }
      read += count;
      consumed = decoder.decode(0, read);
    }
    ByteCount compressed = new ByteCount();
    try (OutputStream codec = sparks.wrapForCompression(new ShuffleBlockId(0, 0, partition), compressed)) {
      codec.write(decoder.array, decoder.output(), decoder.produced());
    }
    saved += saving(decoder.produced(), consumed);
    kept += compressed.bytes - consumed;
  }

  private double takeShare() {
    double share = (double) kept / saved;
    kept = 0;
    saved = 0;
    return share;
  }

  private long size(int partition, double share) {
    return packed[partition] + Math.round(share * saving(plain[partition], packed[partition]));
  }

  private static long saving(long plain, long packed) {
    return Math.max(plain - packed, 0) + FRAMING;
  }

  private static int indexOfLargest(long[] values) {
    int largest = 0;
    for (int index = 1; index < values.length; index++) {
      largest = values[index] > values[largest] ? index : largest;
    }
    return largest;
  }

  private static final class ByteCount extends OutputStream {
    long bytes;

    @Override
    public void write(int value) {
      bytes++;
    }

    @Override
    public void write(byte[] values, int offset, int length) {
      bytes += length;
    }
  }
}
