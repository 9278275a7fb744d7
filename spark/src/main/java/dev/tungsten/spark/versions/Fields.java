package dev.tungsten.spark.versions;

import java.lang.reflect.Field;

/** The private fields of Spark's classes. A field that this version of Spark lacks is a {@link LinkageError}. */
public final class Fields {
    private Fields() {}

    /** Fails unless the field exists, so that planning can leave a node to Spark before any task needs the field. */
    public static void require(Class<?> declarer, String name) {
        field(declarer, name);
    }

    @SuppressWarnings("unchecked")
    public static <T> T get(Object owner, Class<?> declarer, String name) {
        try {
            return (T) field(declarer, name).get(owner);
        } catch (IllegalAccessException e) {
            throw unknown(e);
        }
    }

    public static void set(Object owner, Class<?> declarer, String name, Object value) {
        try {
            field(declarer, name).set(owner, value);
        } catch (IllegalAccessException e) {
            throw unknown(e);
        }
    }

    private static Field field(Class<?> declarer, String name) {
        try {
            Field field = declarer.getDeclaredField(name);
            field.setAccessible(true);
            return field;
        } catch (NoSuchFieldException e) {
            throw unknown(e);
        }
    }

    private static LinkageError unknown(ReflectiveOperationException cause) {
        return new LinkageError(
                "Tungsten does not know this version of Spark, which lacks " + cause.getMessage(), cause);
    }
}
