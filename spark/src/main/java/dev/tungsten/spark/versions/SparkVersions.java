package dev.tungsten.spark.versions;

import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.Arrays;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.scheduler.MapStatus$;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.serializer.SerializerManager;
import org.apache.spark.shuffle.BlockStoreShuffleReader;
import org.apache.spark.shuffle.ShuffleReader;
import org.apache.spark.storage.BlockManagerId;

/** All that differs between Spark's versions, and all that we reach by reflection. */
public final class SparkVersions {
  /** Absent before 4.1. */
  private static final Method ROW_CHECKSUMS = method(ShuffleDependency.class, "rowBasedChecksums");
  /** From 4.1 it takes the row checksum too. */
  private static final Method MAP_STATUS = method(MapStatus$.class, "apply");

  private static final String STREAMS = "serializerManager";
  public static final boolean CAN_REPLACE_STREAMS =
      Arrays.stream(BlockStoreShuffleReader.class.getDeclaredFields()).anyMatch(f -> f.getName().equals(STREAMS));

  private SparkVersions() {}

  /** Whether a shuffle's records are Spark SQL's rows. It goes by name, since Spark SQL may be absent. */
  public static boolean hasSqlRows(ShuffleDependency<?, ?, ?> dependency) {
    return dependency.serializer().getClass().getName().equals("org.apache.spark.sql.execution.UnsafeRowSerializer");
  }

  public static boolean wantsRowChecksums(ShuffleDependency<?, ?, ?> dependency) {
    return ROW_CHECKSUMS != null && ((Object[]) invoke(ROW_CHECKSUMS, dependency)).length > 0;
  }

  public static MapStatus mapStatus(BlockManagerId location, long[] lengths, long mapId, long rowChecksum) {
    Object[] arguments = {location, lengths, mapId, rowChecksum};
    return (MapStatus)
        invoke(MAP_STATUS, MapStatus$.MODULE$, Arrays.copyOf(arguments, MAP_STATUS.getParameterCount()));
  }

  /** The exchange's metric that an {@code UnsafeRowSerializer} adds each row's size to. It may be null. */
  public static Object dataSizeMetric(Serializer serializer) {
    try {
      return field(serializer, "dataSize").get(serializer);
    } catch (ReflectiveOperationException e) {
      throw unsupported(e);
    }
  }

  /** Has Spark's own reader decode blocks through {@code streams}. Its fetching and retries stay as they are. */
  public static void replaceStreams(ShuffleReader<?, ?> reader, SerializerManager streams) {
    try {
      field(reader, STREAMS).set(reader, streams);
    } catch (ReflectiveOperationException e) {
      throw unsupported(e);
    }
  }

  private static Field field(Object owner, String name) throws NoSuchFieldException {
    Field field = owner.getClass().getDeclaredField(name);
    field.setAccessible(true);
    return field;
  }

  private static Method method(Class<?> owner, String name) {
    return Arrays.stream(owner.getMethods()).filter(m -> m.getName().equals(name)).findAny().orElse(null);
  }

  private static Object invoke(Method method, Object owner, Object... arguments) {
    try {
      return method.invoke(owner, arguments);
    } catch (ReflectiveOperationException e) {
      throw unsupported(e);
    }
  }

  private static RuntimeException unsupported(Exception cause) {
    return new IllegalStateException(
        "Tungsten does not know this version of Spark; unset spark.shuffle.manager", cause);
  }
}
