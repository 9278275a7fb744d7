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
 * <p>Bytes that do not compress cost the same in both codecs. Of the bytes that packed saves, Spark's codec fails to
 * save some share. So an estimate is {@code packed + share * (plain - packed)}. The share is measured by decoding the
 * first blocks of some partitions and giving them to Spark's own codec. It depends on the data, so partitions are
 * grouped by how well they packed and by whether they are large, and each group is measured by itself.
 */
final class PlannerSizes {
    /** One plain byte in this many is sampled. A sampled byte costs about three times as much as a written one. */
    private static final int SAMPLED_ONE_IN = 256;

    private static final int MAX_SAMPLES = 64;
    private static final int RATIO_CLASSES = 8;
    /** A partition of more than this many times the mean is likely to hold a hot key. */
    private static final int LARGE_FACTOR = 2;
    /** A partition of a block or more, with at least one in this many of the task's bytes, is a group by itself. */
    private static final int MAX_ALONE = 16;
    /**
     * Bytes added to every saving for the headers of Spark's codecs, so that an incompressible partition has one too.
     */
    private static final int FRAMING = 64;
    /** Each task thread reuses one decoder, because a decoder is too large to allocate for every small task. */
    private static final ThreadLocal<BlockDecoder> DECODER = ThreadLocal.withInitial(() -> new BlockDecoder(true));

    private final SerializerManager sparks = SparkEnv.get().serializerManager();
    private final FileInputStream data;
    private final long[] packed;
    private final long[] plain;
    private final long[] offsets;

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
        long total = Arrays.stream(plain).sum();
        long meanPlain = total
                / Math.max(1, Arrays.stream(plain).filter(bytes -> bytes > 0).count());
        Group[] groups = new Group[2 * RATIO_CLASSES];
        Group[] groupOf = new Group[packed.length];
        for (int partition = 0; partition < packed.length; partition++) {
            if (packed[partition] > 0) {
                int kind = 2 * ratioClass(partition) + (plain[partition] > LARGE_FACTOR * meanPlain ? 1 : 0);
                groups[kind] = groups[kind] == null ? new Group() : groups[kind];
                boolean alone = plain[partition] >= Math.max(BlockDecoder.MAX_BLOCK, total / MAX_ALONE);
                groupOf[partition] = alone ? new Group() : groups[kind];
                groupOf[partition].add(plain[partition]);
            }
        }
        for (int partition = 0; partition < packed.length; partition++) {
            if (groupOf[partition] != null && groupOf[partition].isSampledWithin(plain[partition])) {
                sample(partition, groupOf[partition]);
            }
        }
        long[] sizes = new long[packed.length];
        for (int partition = 0; partition < packed.length; partition++) {
            Group group = groupOf[partition];
            if (group != null) {
                sizes[partition] = group.estimate(plain[partition], packed[partition]);
            }
        }
        return sizes;
    }

    /** The power of two by which packed shrank a partition. */
    private int ratioClass(int partition) {
        return Math.min(
                Long.SIZE - Long.numberOfLeadingZeros(plain[partition] / packed[partition] / 2), RATIO_CLASSES - 1);
    }

    /** Adds a partition's first block, or its first few if they are small, to its group's totals. */
    private void sample(int partition, Group group) throws IOException {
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
        group.samplePlain += decoder.produced();
        group.samplePacked += consumed;
        group.saved += saving(decoder.produced(), consumed);
        group.kept += compressed.bytes - consumed;
    }

    private static long saving(long plain, long packed) {
        return Math.max(plain - packed, 0) + FRAMING;
    }

    /**
     * Partitions that are alike. Its samples lie at even steps through their plain bytes, and there is at least one.
     */
    private static final class Group {
        /** Over its samples: the bytes that packed saved, and how many more bytes than packed Spark's codec wrote. */
        long saved;

        long kept;
        /** The samples' bytes before compression, and as packed stored them. */
        long samplePlain;

        long samplePacked;

        private long bytes;
        private int partitions;
        private long step;
        private long untilSample;

        void add(long plainBytes) {
            bytes += plainBytes;
            partitions++;
        }

        /**
         * A partition that is alone in its group is scaled from its sample, if the two packed about equally well.
         * Packed may find a better encoding after the first block, and the share formula would credit Spark's codec
         * with part of that gain.
         */
        long estimate(long plainBytes, long packedBytes) {
            double scale = (double) plainBytes / samplePlain;
            double likeness = packedBytes / (scale * samplePacked);
            if (partitions == 1 && likeness > 0.5 && likeness < 2) {
                return Math.round(scale * (samplePacked + kept));
            }
            return packedBytes + Math.round((double) kept / saved * saving(plainBytes, packedBytes));
        }

        /** Walks over the next partition, once all have been added, and returns whether a step ends inside it. */
        boolean isSampledWithin(long plainBytes) {
            if (step == 0) {
                long bytesPerSample = Math.min(bytes / partitions, BlockDecoder.MAX_BLOCK);
                step = bytes / Math.max(1, Math.min(bytes / SAMPLED_ONE_IN / bytesPerSample, MAX_SAMPLES));
                untilSample = step / 2;
            }
            untilSample -= plainBytes;
            boolean sampled = untilSample < 0;
            untilSample = sampled ? Math.floorMod(untilSample, step) : untilSample;
            return sampled;
        }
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
