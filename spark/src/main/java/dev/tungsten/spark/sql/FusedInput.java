package dev.tungsten.spark.sql;

import dev.tungsten.spark.versions.Fields;
import java.io.IOException;
import java.util.Optional;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.UnsafeFixedWidthAggregationMap;
import org.apache.spark.unsafe.map.BytesToBytesMap;

/**
 * Decides, for one partition of a {@link FusedAggregate} stage, whether rows go to Spark's generated aggregate or to
 * ours. It is public because generated code calls it.
 *
 * <p>Nothing beats Spark's code while its groups fit its first-level map, so a partial aggregate starts there, and
 * changes over once that map has overflowed. {@link Aggregation#startsInSpark} has the exceptions.
 */
public final class FusedInput {
  /** A few keys in Spark's second-level map may just be those with nulls, which the first level never takes. */
  private static final int MANY_KEYS = 1024;
  private static final int ROWS_BETWEEN_CHECKS = 1024;

  private enum State {
    NEW,
    SPARK,
    /** Our table is open, and Spark's code is giving the groups that it has. */
    CHANGING,
    OPENED,
    NATIVE,
    DONE
  }

  /** The stage gives this row to make its loop return. */
  public final InternalRow signal = Signal.from(this);

  final LargeRows largeRows;
  NativeGroups groups;

  private final TungstenAggregateExec node;
  private final Aggregation aggregation;
  private State state = State.NEW;
  private BytesToBytesMap sparksMap;
  private long rowsUntilCheck = Long.MAX_VALUE;

  public FusedInput(Object node, Object aggregation) {
    this.node = (TungstenAggregateExec) node;
    this.aggregation = (Aggregation) aggregation;
    largeRows = new LargeRows(this.node.child().schema());
  }

  /** Whether Spark's aggregate has rows to take or groups to give. */
  public boolean isSparksTurn() throws IOException {
    if (state == State.NEW && aggregation.startsInSpark()) {
      state = State.SPARK;
      rowsUntilCheck = ROWS_BETWEEN_CHECKS;
    } else if (state == State.NEW) {
      state = open() ? State.OPENED : State.SPARK;
    }
    return state == State.SPARK || state == State.CHANGING;
  }

  public void watch(UnsafeFixedWidthAggregationMap map) {
    sparksMap = Fields.get(map, UnsafeFixedWidthAggregationMap.class, "map");
  }

  /** Counts a row that goes to Spark's aggregate. Returns true, once, when that should end. */
  public boolean outgrowsSpark() throws IOException {
    return --rowsUntilCheck == 0 && changeOver();
  }

  private boolean changeOver() throws IOException {
    if (sparksMap.numKeys() < MANY_KEYS) {
      rowsUntilCheck = ROWS_BETWEEN_CHECKS;
    } else if (open()) {
      state = State.CHANGING;
    }
    return state == State.CHANGING;
  }

  /** Called whenever Spark's aggregate has nothing more to give. Returns true, once, if ours takes the rest. */
  public boolean beginsNative() {
    boolean begins = state == State.CHANGING || state == State.OPENED;
    state = begins || state == State.NATIVE ? State.NATIVE : State.DONE;
    return begins;
  }

  public boolean isNative() {
    return state == State.NATIVE;
  }

  public boolean isLarge(UnsafeRow columns) {
    return NativeGroups.isLarge(columns);
  }

  /** Takes a row of the aggregation's columns. Returns whether the stage should pause. */
  public boolean add(UnsafeRow columns) throws IOException {
    return groups.add(columns);
  }

  /** Takes the child's row in place of columns that are large. */
  public void addLarge(UnsafeRow row) throws IOException {
    groups.sink.addLarge(row);
  }

  private boolean open() throws IOException {
    Optional<NativeAggregate> table = NativeAggregate.open(node, aggregation);
    groups = table.map(opened -> new NativeGroups(opened, aggregation, largeRows)).orElse(null);
    return groups != null;
  }
}
