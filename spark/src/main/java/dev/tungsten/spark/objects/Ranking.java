package dev.tungsten.spark.objects;

import java.util.function.IntUnaryOperator;
import org.apache.spark.unsafe.array.LongArray;
import org.apache.spark.unsafe.memory.MemoryBlock;
import org.apache.spark.util.collection.unsafe.sort.RadixSort;

/** Records' numbers, radix-sorted by a signed rank. Those of one rank stay in the order in which they were given. */
final class Ranking {
    /** The heap that a record takes here: its word, and the sort's scratch. */
    static final int BYTES_PER_RECORD = 2 * Long.BYTES;

    /** Each word has a rank in its high half, and a record's number in its low half. */
    private final long[] words;

    private final int first;

    Ranking(int[] records, IntUnaryOperator rankOf) {
        words = new long[2 * records.length];
        for (int at = 0; at < records.length; at++) {
            words[at] = (long) rankOf.applyAsInt(records[at]) << 32 | records[at];
        }
        LongArray array = new LongArray(MemoryBlock.fromLongArray(words));
        first = RadixSort.sort(array, records.length, Integer.BYTES, Long.BYTES - 1, false, true);
    }

    int recordAt(int position) {
        return (int) words[first + position];
    }

    int rankAt(int position) {
        return (int) (words[first + position] >> 32);
    }
}
