package dev.tungsten.spark.versions;

/**
 * Finds our Scala classes. The jar holds them twice, because `Seq` means one class in Scala 2.12 and another in 2.13,
 * so no compiled call into Spark's plans links with both. Each copy has its Scala's version in its package's name.
 */
public final class Scala {
    public static final boolean IS_2_12 =
            scala.util.Properties$.MODULE$.versionNumberString().startsWith("2.12.");
    static final String PACKAGE = "org.apache.spark.sql.tungsten" + (IS_2_12 ? "212" : "213");

    private Scala() {}

    /** One of our Scala objects, by its name below our package, such as `plan.Extensions`. */
    @SuppressWarnings("unchecked")
    public static <T> T instance(String name) {
        try {
            return (T) Class.forName(PACKAGE + "." + name + "$")
                    .getField("MODULE$")
                    .get(null);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("Tungsten's jar lacks " + name, e);
        }
    }
}
