package dev.tungsten.spark.versions;

import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import org.apache.spark.PartitionIdPassthrough;
import org.apache.spark.RangePartitioner;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.rdd.RDD;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.shuffle.ShuffleWriteProcessor;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.internal.SQLConf;
import scala.Option;

/** What differs between Spark's lines in how an exchange sets up its shuffle. */
public final class ExchangeVersions {
  /** The parameters of a dependency's constructor in 3.5 and 4.0. 4.1 adds two for row checksums, and 4.2 a third. */
  private static final int OLDEST_PARAMETERS = 10;
  private static final int PARAMETERS =
      Arrays.stream(ShuffleDependency.class.getConstructors()).mapToInt(Constructor::getParameterCount).max().orElse(0);
  private static final Field RANGE_BOUNDS = findRangeBounds();

  /** Whether this Spark sets up its shuffles in a way that we know. */
  public static final boolean KNOWN = Arrays.asList(0, 2, 3).contains(PARAMETERS - OLDEST_PARAMETERS) && RANGE_BOUNDS != null;

  private ExchangeVersions() {}

  /** The dependency that Spark's own exchange would make of these pairs of a partition and a row. */
  @SuppressWarnings("unchecked")
  public static ShuffleDependency<Object, InternalRow, InternalRow> dependency(
      RDD<?> pairs, int partitions, Serializer serializer, ShuffleWriteProcessor processor) {
    List<Object> arguments = new ArrayList<>();
    Collections.addAll(arguments, pairs, new PartitionIdPassthrough(partitions), serializer);
    Collections.addAll(arguments, Option.empty(), Option.empty(), false, processor);
    SQLConf conf = SQLConf.get();
    if (PARAMETERS >= OLDEST_PARAMETERS + 2) {
      Collections.addAll(arguments, rowChecksums(checksumsRows(conf) ? partitions : 0), retriesOnMismatch(conf));
    }
    if (PARAMETERS >= OLDEST_PARAMETERS + 3) {
      arguments.add(Scala.call(conf, "shuffleChecksumMismatchQueryLevelRollbackEnabled"));
    }
    Collections.addAll(arguments, Scala.tag(int.class), Scala.tag(InternalRow.class), Scala.tag(InternalRow.class));
    return Scala.construct(ShuffleDependency.class, arguments.toArray());
  }

  /** Whether Spark compares a checksum of a map task's rows between its attempts. */
  public static boolean checksumsRows(SQLConf conf) {
    return PARAMETERS >= OLDEST_PARAMETERS + 2
        && (retriesOnMismatch(conf) || Scala.<Boolean>call(conf, "shuffleOrderIndependentChecksumEnabled"));
  }

  /** Whether Spark rolls later stages back, or fails the job, when those checksums differ. */
  private static boolean retriesOnMismatch(SQLConf conf) {
    return Scala.call(conf, "shuffleChecksumMismatchFullRetryEnabled");
  }

  /** The highest key of each range but the last. */
  public static InternalRow[] bounds(RangePartitioner<InternalRow, ?> partitioner) {
    try {
      return (InternalRow[]) RANGE_BOUNDS.get(partitioner);
    } catch (IllegalAccessException e) {
      throw new AssertionError("the field was made accessible", e);
    }
  }

  private static Object rowChecksums(int count) {
    try {
      Class<?> companion = Class.forName("org.apache.spark.sql.catalyst.expressions.UnsafeRowChecksum$");
      return Scala.call(companion.getField("MODULE$").get(null), "createUnsafeRowChecksums", count);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("Tungsten does not know this version of Spark's row checksums", e);
    }
  }

  private static Field findRangeBounds() {
    try {
      Field field = RangePartitioner.class.getDeclaredField("rangeBounds");
      field.setAccessible(true);
      return field;
    } catch (NoSuchFieldException e) {
      return null;
    }
  }
}
