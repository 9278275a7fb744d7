package dev.tungsten.spark.sql.input;

import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.expressions.XXH64;
import org.apache.spark.unsafe.Platform;

/**
 * A hash of a row's bytes. Each word is mixed independently, so the CPU works on several at once. In a short row, XXH64
 * mixes them one after another.
 */
public final class RowHash {
    private static final long GOLDEN_RATIO = 0x9E3779B97F4A7C15L;
    private static final long MULTIPLIER = 0xD6E8FEB86659FD93L;

    private RowHash() {}

    public static long of(UnsafeRow row) {
        Object base = row.getBaseObject();
        long start = row.getBaseOffset();
        int size = row.getSizeInBytes();
        if (size % Long.BYTES != 0) {
            return XXH64.hashUnsafeBytes(base, start, size, 0);
        }
        long sum = 0;
        long place = 0;
        for (int at = 0; at < size; at += Long.BYTES) {
            place += GOLDEN_RATIO;
            // The word lies within the row, since its size is a multiple of a word's.
            long word = Platform.getLong(base, start + at) ^ place;
            word = (word ^ word >>> 32) * MULTIPLIER;
            sum += (word ^ word >>> 32) * MULTIPLIER;
        }
        return XXH64.hashLong(sum, size);
    }
}
