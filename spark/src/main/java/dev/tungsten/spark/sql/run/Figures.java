package dev.tungsten.spark.sql.run;

import java.nio.LongBuffer;

/** What a native operator did. */
public final class Figures {
    static final int COUNT = 6;

    public final long rowsIn;
    public final long rowsOut;
    public final long sortNanos;
    public final long peakMemory;
    public final long spilledBytes;
    /** The time from its opening to the end of its input. */
    public final long inputNanos;

    /** Takes the next figures, which native code gives in the order of these fields. */
    Figures(LongBuffer values) {
        rowsIn = values.get();
        rowsOut = values.get();
        sortNanos = values.get();
        peakMemory = values.get();
        spilledBytes = values.get();
        inputNanos = values.get();
    }
}
