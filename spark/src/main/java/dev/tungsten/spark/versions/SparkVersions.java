package dev.tungsten.spark.versions;

import java.lang.reflect.Array;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.Arrays;
import org.apache.spark.Aggregator;
import org.apache.spark.Partitioner;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.TaskContext;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.scheduler.MapStatus$;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.util.collection.ExternalSorter;
import scala.Option;
import scala.math.Ordering;

/** The members that differ between Spark's versions or are private. {@link Probe} checks that they are there. */
public final class SparkVersions {
    static final String ROW_SERIALIZER = "org.apache.spark.sql.execution.UnsafeRowSerializer";
    static final String DATA_SIZE = "dataSize";
    static final String FIELD_COUNT = "numFields";
    /** It is absent before 4.1. */
    static final Method ROW_CHECKSUMS = method(ShuffleDependency.class, "rowBasedChecksums");

    /** From 4.1 it takes the row checksum too. */
    private static final Method MAP_STATUS = method(MapStatus$.class, "apply");

    private SparkVersions() {}

    /** Whether a shuffle's records are Spark SQL's rows. It goes by name, since Spark SQL may be absent. */
    public static boolean hasSqlRows(ShuffleDependency<?, ?, ?> dependency) {
        return dependency.serializer().getClass().getName().equals(ROW_SERIALIZER);
    }

    public static boolean wantsRowChecksums(ShuffleDependency<?, ?, ?> dependency) {
        return ROW_CHECKSUMS != null && ((Object[]) invoke(ROW_CHECKSUMS, dependency)).length > 0;
    }

    public static MapStatus mapStatus(BlockManagerId location, long[] lengths, long mapId, long rowChecksum) {
        Object[] arguments = {location, lengths, mapId, rowChecksum};
        return (MapStatus)
                invoke(MAP_STATUS, MapStatus$.MODULE$, Arrays.copyOf(arguments, MAP_STATUS.getParameterCount()));
    }

    /** Spark's sorter of objects, with no row checksums. From 4.1 its constructor takes an array of them too. */
    @SuppressWarnings("unchecked")
    public static <K, V, C> ExternalSorter<K, V, C> externalSorter(
            TaskContext context,
            Option<Aggregator<K, V, C>> aggregator,
            Partitioner partitioner,
            Option<Ordering<K>> ordering,
            Serializer serializer) {
        Constructor<?> constructor = ExternalSorter.class.getConstructors()[0];
        Class<?>[] types = constructor.getParameterTypes();
        Object[] arguments = {context, aggregator, Option.apply(partitioner), ordering, serializer, null};
        if (types.length == arguments.length) {
            arguments[5] = Array.newInstance(types[5].getComponentType(), 0);
        }
        try {
            return (ExternalSorter<K, V, C>) constructor.newInstance(Arrays.copyOf(arguments, types.length));
        } catch (ReflectiveOperationException e) {
            throw unsupported(e);
        }
    }

    /** The exchange's metric that an {@code UnsafeRowSerializer} adds each row's size to. It may be null. */
    public static Object dataSizeMetric(Serializer serializer) {
        return read(serializer, DATA_SIZE);
    }

    /** How many fields the rows of an {@code UnsafeRowSerializer} have. */
    public static int fieldCount(Serializer serializer) {
        return (Integer) read(serializer, FIELD_COUNT);
    }

    private static Object read(Object owner, String name) {
        try {
            Field field = owner.getClass().getDeclaredField(name);
            field.setAccessible(true);
            return field.get(owner);
        } catch (ReflectiveOperationException e) {
            throw unsupported(e);
        }
    }

    private static Method method(Class<?> owner, String name) {
        return Arrays.stream(owner.getMethods())
                .filter(m -> m.getName().equals(name))
                .findAny()
                .orElse(null);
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
                "Tungsten does not know this version of Spark; set spark.tungsten.enabled=false", cause);
    }
}
