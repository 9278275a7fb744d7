package dev.tungsten.spark.write;

import java.io.IOException;
import java.util.OptionalLong;

/**
 * A map task's iterator of SQL rows that has a quicker way into the native writer than one row at a time. It must
 * still work as an iterator, because Spark's own writer takes the task when ours cannot.
 */
public interface SelfWritingRows {
    /** Writes all the rows, each after its big-endian length, and returns how many there were. */
    long writeTo(NativeWriter writer) throws IOException;

    /**
     * The checksum for Spark to compare between attempts, if equal input may give different rows, and otherwise empty.
     * Call it after the write.
     */
    OptionalLong checksumOfInput();

    /** The same for any map task's records. */
    static OptionalLong checksumOfInput(Object records) {
        return records instanceof SelfWritingRows
                ? ((SelfWritingRows) records).checksumOfInput()
                : OptionalLong.empty();
    }
}
