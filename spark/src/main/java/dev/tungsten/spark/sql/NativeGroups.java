package dev.tungsten.spark.sql;

import dev.tungsten.spark.read.RowCursor;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Queue;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;

/**
 * The groups of a native aggregate, as rows of keys and buffers. Reading them drives the input.
 *
 * <p>A partial aggregate gives groups while it still takes rows. If they are drained into a sink, they go there at
 * once. If they are read one by one, the input pauses after each batch, so that they need not be kept.
 */
final class NativeGroups extends BatchRows {
  /** The rows to aggregate. */
  interface Input {
    /** Adds rows until {@link #add} asks for a pause, and returns false if they end instead. */
    boolean advance() throws IOException;
  }

  /** Takes rows of the aggregation's columns. Any that is large must be the child's row as it was. */
  final RowSink sink = new Sink();
  /** Of all rows that the sink has taken, if the aggregation asks for that. */
  final RowChecksum inputChecksum = new RowChecksum();

  private final NativeAggregate table;
  private final Aggregation aggregation;
  private final LargeRows largeRows;
  private final RowBatcher batcher = new RowBatcher(sink);
  /** More than one batch waits only if a single row of a join or a generator has made them all. */
  private final Queue<ByteBuffer> waiting = new ArrayDeque<>();

  private Input input;
  private RowSink downstream;
  private byte[] downstreamBatch;
  private boolean inputEnded;
  private boolean finished;
  private boolean closed;

  NativeGroups(NativeAggregate table, Aggregation aggregation, LargeRows largeRows) {
    super(aggregation.groupFields);
    this.table = table;
    this.aggregation = aggregation;
    this.largeRows = largeRows;
  }

  static boolean isLarge(UnsafeRow row) {
    return row.getSizeInBytes() > RowSink.MAX_ROW - RowSink.PREFIX;
  }

  void readFrom(Input input) {
    this.input = input;
  }

  /** Takes a row of the aggregation's columns that is not large. Returns whether the input should pause. */
  boolean add(UnsafeRow columns) throws IOException {
    batcher.add(columns);
    return !waiting.isEmpty();
  }

  /** Whether the input may be pushed into {@link #sink} all at once. */
  boolean neverPauses() {
    return !aggregation.isPartial || downstream != null;
  }

  @Override
  int fill(byte[] batch) throws IOException {
    while (!closed) {
      int length = table.fill(batch);
      if (length > 0) {
        return length;
      }
      step();
    }
    return 0;
  }

  @Override
  void drainTo(RowSink target) throws IOException {
    downstream = aggregation.hasLongKeys && !(target instanceof NativeExchange) ? new LargeRowsApart(target) : target;
    while (!closed) {
      passOn();
      step();
    }
  }

  /** Does the next thing that could make groups due, when none is. */
  private void step() throws IOException {
    ByteBuffer next = waiting.peek();
    if (next != null) {
      int taken = table.add(next.array(), next.position(), next.remaining());
      if (!next.position(next.position() + taken).hasRemaining()) {
        waiting.remove();
      }
    } else if (!inputEnded) {
      inputEnded = !input.advance();
      if (inputEnded) {
        batcher.flush();
      }
    } else if (!finished) {
      finished = true;
      table.finish();
    } else {
      closed = true;
      table.close();
    }
  }

  /** Gives all groups that are due to {@link #downstream}. */
  private void passOn() throws IOException {
    if (downstream instanceof NativeExchange) {
      table.writeTo((NativeExchange) downstream);
      return;
    }
    if (downstreamBatch == null) {
      downstreamBatch = new byte[RowSink.MAX_BATCH];
    }
    for (int length = table.fill(downstreamBatch); length > 0; length = table.fill(downstreamBatch)) {
      downstream.addBatch(downstreamBatch, 0, length);
    }
  }

  private final class Sink implements RowSink {
    @Override
    public void addBatch(byte[] rows, int offset, int length) throws IOException {
      if (aggregation.checksumsInput) {
        inputChecksum.addBatch(rows, offset, length);
      }
      if (!neverPauses()) {
        waiting.add(ByteBuffer.wrap(Arrays.copyOfRange(rows, offset, offset + length)));
        return;
      }
      for (int taken = 0; taken < length; ) {
        taken += table.add(rows, offset + taken, length - taken);
        if (aggregation.isPartial) {
          passOn();
        }
      }
    }

    @Override
    public void addLarge(UnsafeRow row) throws IOException {
      if (aggregation.checksumsInput) {
        inputChecksum.add(row);
      }
      largeRows.add(row);
    }
  }

  /** Buffers can make a group's row large although its input was not, and a sink must get such a row alone. */
  private final class LargeRowsApart implements RowSink {
    private final RowSink target;
    private final UnsafeRow row = new UnsafeRow(aggregation.groupFields);

    LargeRowsApart(RowSink target) {
      this.target = target;
    }

    @Override
    public void addBatch(byte[] rows, int offset, int length) throws IOException {
      int start = offset;
      for (int at = offset; at < offset + length; at += PREFIX + row.getSizeInBytes()) {
        row.pointTo(rows, (long) Platform.BYTE_ARRAY_OFFSET + at + PREFIX, RowCursor.lengthAt(rows, at));
        if (isLarge(row)) {
          pass(rows, start, at);
          addLarge(row);
          start = at + PREFIX + row.getSizeInBytes();
        }
      }
      pass(rows, start, offset + length);
    }

    @Override
    public void addLarge(UnsafeRow large) throws IOException {
      target.addLarge(large);
    }

    private void pass(byte[] rows, int start, int end) throws IOException {
      if (start < end) {
        target.addBatch(rows, start, end - start);
      }
    }
  }
}
