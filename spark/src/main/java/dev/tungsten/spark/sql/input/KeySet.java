package dev.tungsten.spark.sql.input;

import java.util.LongSummaryStatistics;
import java.util.function.Consumer;
import java.util.function.LongConsumer;

/**
 * A superset of the codes of a relation's keys: a bitmap where they lie close together, or else a Bloom filter, or else
 * their range. The tests do not branch, since which rows pass cannot be predicted.
 */
abstract class KeySet {
    /** A set takes at most 8 MiB, because Spark does not account for it. */
    private static final long MAX_BITS = 1L << 26;
    /** A bitmap of this size stays in the cache, so it beats a Bloom filter however few its keys are. */
    private static final long SMALL_BITS = 1L << 19;

    private static final int BITMAP_BITS_PER_KEY = 64;
    private static final int BLOOM_BITS_PER_KEY = 16;
    /** With fewer bits for each key, a Bloom filter passes too many others. */
    private static final int MIN_BLOOM_BITS_PER_KEY = 4;

    /** The set of the codes that {@code codes} gives to a consumer. It is asked up to twice. */
    static KeySet of(Consumer<LongConsumer> codes) {
        LongSummaryStatistics all = new LongSummaryStatistics();
        codes.accept(all);
        long count = all.getCount();
        // The span is negative if the subtraction overflows.
        long span = all.getMax() - all.getMin();
        if (count > 0 && span >= 0 && span < Math.min(MAX_BITS, Math.max(SMALL_BITS, count * BITMAP_BITS_PER_KEY))) {
            Bitmap bitmap = new Bitmap(all.getMin(), span);
            codes.accept(bitmap::add);
            return bitmap;
        } else if (count > 0 && count * MIN_BLOOM_BITS_PER_KEY <= MAX_BITS) {
            Bloom bloom = new Bloom(Math.min(MAX_BITS, count * BLOOM_BITS_PER_KEY));
            codes.accept(bloom::add);
            return bloom;
        }
        return new Range(all.getMin(), all.getMax());
    }

    /** Keeps those of the first {@code count} rows whose codes may be in the set, in order, and returns their count. */
    abstract int retain(int[] rows, long[] codes, int count);

    private static final class Range extends KeySet {
        private final long least;
        private final long most;

        Range(long least, long most) {
            this.least = least;
            this.most = most;
        }

        @Override
        int retain(int[] rows, long[] codes, int count) {
            int kept = 0;
            for (int i = 0; i < count; i++) {
                rows[kept] = rows[i];
                kept += codes[i] >= least & codes[i] <= most ? 1 : 0;
            }
            return kept;
        }
    }

    private static final class Bitmap extends KeySet {
        private final long least;
        private final long span;
        private final long[] words;

        Bitmap(long least, long span) {
            this.least = least;
            this.span = span;
            words = new long[(int) (span >>> 6) + 1];
        }

        void add(long code) {
            long bit = code - least;
            words[(int) (bit >>> 6)] |= 1L << bit;
        }

        @Override
        int retain(int[] rows, long[] codes, int count) {
            int kept = 0;
            for (int i = 0; i < count; i++) {
                long bit = codes[i] - least;
                // All ones for a code in the range, and zero for any other.
                long inside = ~(bit | (span - bit)) >> 63;
                rows[kept] = rows[i];
                kept += (int) ((words[(int) ((bit & inside) >>> 6)] >>> bit) & inside & 1);
            }
            return kept;
        }
    }

    /** A key's three bits lie in one word, so a test reads memory once. */
    private static final class Bloom extends KeySet {
        private final long[] words;

        Bloom(long bits) {
            words = new long[(int) ((bits + 63) >>> 6)];
        }

        void add(long code) {
            long hash = hash(code);
            words[word(hash)] |= bits(hash);
        }

        @Override
        int retain(int[] rows, long[] codes, int count) {
            int kept = 0;
            for (int i = 0; i < count; i++) {
                long hash = hash(codes[i]);
                long missing = bits(hash) & ~words[word(hash)];
                rows[kept] = rows[i];
                kept += (int) (~(missing | -missing) >>> 63);
            }
            return kept;
        }

        private static long hash(long code) {
            long mixed = code * 0xBF58_476D_1CE4_E5B9L;
            return (mixed ^ (mixed >>> 32)) * 0x94D0_49BB_1331_11EBL;
        }

        private int word(long hash) {
            return (int) (((hash >>> 32) * words.length) >>> 32);
        }

        /** A shift uses only the low six bits of its distance. */
        private static long bits(long hash) {
            return 1L << (hash >>> 14) | 1L << (hash >>> 20) | 1L << (hash >>> 26);
        }
    }
}
