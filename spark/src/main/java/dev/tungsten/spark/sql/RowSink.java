package dev.tungsten.spark.sql;

import java.io.IOException;

/** An operator's input. A batch is whole rows, each after its 4-byte big-endian length, as in a shuffle. */
interface RowSink {
  /** A batch of this size stays in the CPU's nearest caches while it is copied and read. */
  int MAX_BATCH = 32 << 10;

  /**
   * A row that takes more than this with its length is large, and never enters a batch. Its cost is the copying of its
   * bytes, which Spark does as well as we do, and Spark has the heap for rows that our pool would not hold.
   */
  int MAX_ROW = 16 << 10;

  /** The size of the length before each row. */
  int PREFIX = Integer.BYTES;

  /** Takes a batch of at most {@link #MAX_BATCH} bytes. It keeps no reference to the array. */
  void addBatch(byte[] rows, int offset, int length) throws IOException;
}
