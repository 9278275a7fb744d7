package dev.tungsten.spark.sql.run;

import dev.tungsten.spark.memory.NativeTask;
import dev.tungsten.spark.sql.input.RowBatch;
import java.io.IOException;
import java.nio.LongBuffer;
import java.util.stream.Stream;

/**
 * A tree of native operators, and the five calls that drive it. Operators are numbered from 0 as they are opened. Input
 * {@code i} of operator {@code n} is the pipeline's port {@code n * MAX_PORTS + i}.
 */
public abstract class NativePipeline {
    public static final int MAX_PORTS = 2;
    /** What {@link #poll} returns if it does not ask for a port. */
    public static final int ROWS = -1;

    public static final int DONE = -2;

    private final NativeTask task;
    /** It is 0 until the root is open. */
    private long handle;

    private int operators;

    protected NativePipeline(NativeTask task) {
        this.task = task;
    }

    /** Native code calls this when a checked sum of an operator overflows. It must throw. */
    protected abstract void overflowed(int operator, int function, long total, long addend);

    /**
     * Native code calls this with the candidates of a join. It returns how many rows it got through, and must not
     * throw.
     */
    protected abstract int test(int operator, byte[] batch, int size, int count);

    /**
     * Waits for an operator's minimum memory, and has it feed {@code port}. The first operator is the root, and feeds
     * none.
     */
    public final void open(int port, String request) throws IOException {
        handle = task.call(() -> open(task.handle(), handle, port, request));
        operators++;
    }

    /** Gives rows to the port that {@link #poll} asked for, and drops those that were taken from the batch. */
    public final void push(int port, RowBatch rows) throws IOException {
        rows.drop((int) task.call(() -> push(handle, port, rows.array(), rows.offset(), rows.length())));
    }

    /** Says that the port which {@link #poll} asked for has no more rows. */
    public final void end(int port) throws IOException {
        task.call(() -> end(handle, port));
    }

    /**
     * Replaces the rows of {@code out} by the root's next ones, or else returns {@link #DONE} or the port that needs
     * input.
     */
    public final int poll(RowBatch out) throws IOException {
        for (long length = 0; ; ) {
            out.clearFor(Math.toIntExact(length));
            length = task.call(() -> poll(handle, out.array()));
            if (length <= 0) {
                return length == 0 ? DONE : (int) ~length;
            } else if (length <= out.array().length) {
                out.borrow(out.array(), 0, (int) length);
                return ROWS;
            }
        }
    }

    /** Frees all memory and files, and returns what each operator did. */
    public final Figures[] close() {
        LongBuffer values = LongBuffer.allocate(operators * Figures.COUNT);
        close(handle, values.array());
        return Stream.generate(() -> new Figures(values)).limit(operators).toArray(Figures[]::new);
    }

    private native long open(long task, long pipeline, int port, String request) throws IOException;

    /** Returns the bytes that were taken. */
    private native int push(long pipeline, int port, byte[] rows, int offset, int length) throws IOException;

    private native int end(long pipeline, int port) throws IOException;

    /**
     * Returns the rows' size in bytes, 0 at the end, or the complement of the port that needs input. If the rows do not
     * fit the array, none are copied, and they wait for the next call.
     */
    private native long poll(long pipeline, byte[] rows) throws IOException;

    private static native void close(long pipeline, long[] figures);
}
