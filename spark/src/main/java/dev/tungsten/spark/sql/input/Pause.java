package dev.tungsten.spark.sql.input;

/** Stops work that does not pay, but only for a while: later rows of a sorted or partitioned table may differ. */
final class Pause {
    private static final int ROWS = 1 << 17;

    private int rowsLeft;

    void start() {
        rowsLeft = ROWS;
    }

    /** Whether the next {@code count} rows start within the pause. */
    boolean skips(int count) {
        boolean skips = rowsLeft > 0;
        rowsLeft -= skips ? count : 0;
        return skips;
    }
}
