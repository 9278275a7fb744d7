package dev.tungsten.spark.versions;

import static java.lang.invoke.MethodHandles.filterReturnValue;
import static java.lang.invoke.MethodType.methodType;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.Partitioner;
import org.apache.spark.RangePartitioner;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.rdd.RDD;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.shuffle.ShuffleWriteProcessor;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.BinaryArithmetic;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.aggregate.Average;
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum;
import org.apache.spark.sql.execution.CodegenSupport;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import scala.Function0;
import scala.Option;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

/**
 * The members of Spark SQL that differ between its versions or are private, as method handles. All are resolved when
 * this class is first used, which the planner does before it takes a node. A missing one is a {@link LinkageError}.
 */
public final class SqlVersions {
    private static final MethodHandles.Lookup LOOKUP = MethodHandles.lookup();
    private static final MethodHandle WITH_SESSION_OF;
    private static final MethodHandle RANGE_BOUNDS;
    private static final MethodHandle NEW_DEPENDENCY;
    private static final MethodHandle NEW_TIMESTAMP_PLUS;
    /** These three are null before 4.1. */
    private static final MethodHandle NEW_ROW_CHECKSUMS;

    private static final MethodHandle CHECKSUMS_ROWS;
    private static final MethodHandle RETRIES_ON_MISMATCH;
    /** It is null before 4.2. */
    private static final MethodHandle ROLLS_BACK_QUERY;

    private static final Map<Class<?>, MethodHandle> EVAL_MODES = new LinkedHashMap<>();

    static {
        try {
            MethodHandle session = getter(SparkPlan.class, "session");
            MethodHandle withActive = LOOKUP.findVirtual(
                    session.type().returnType(), "withActive", methodType(Object.class, Function0.class));
            WITH_SESSION_OF = MethodHandles.filterArguments(withActive, 0, session);

            Field bounds = RangePartitioner.class.getDeclaredField("rangeBounds");
            bounds.setAccessible(true);
            RANGE_BOUNDS = LOOKUP.unreflectGetter(bounds);

            List<Class<?>> parameters = new ArrayList<>();
            Collections.addAll(parameters, RDD.class, Partitioner.class, Serializer.class, Option.class, Option.class);
            Collections.addAll(parameters, boolean.class, ShuffleWriteProcessor.class);
            boolean hasChecksums = SparkVersions.ROW_CHECKSUMS != null;
            NEW_ROW_CHECKSUMS = hasChecksums ? rowChecksumFactory() : null;
            CHECKSUMS_ROWS = hasChecksums ? getter(SQLConf.class, "shuffleOrderIndependentChecksumEnabled") : null;
            RETRIES_ON_MISMATCH =
                    hasChecksums ? getter(SQLConf.class, "shuffleChecksumMismatchFullRetryEnabled") : null;
            if (hasChecksums) {
                Collections.addAll(parameters, SparkVersions.ROW_CHECKSUMS.getReturnType(), boolean.class);
            }
            String rollback = "shuffleChecksumMismatchQueryLevelRollbackEnabled";
            ROLLS_BACK_QUERY = has(SQLConf.class, rollback) ? getter(SQLConf.class, rollback) : null;
            parameters.addAll(Collections.nCopies(ROLLS_BACK_QUERY == null ? 0 : 1, boolean.class));
            parameters.addAll(Collections.nCopies(3, ClassTag.class));
            NEW_DEPENDENCY = LOOKUP.findConstructor(ShuffleDependency.class, methodType(void.class, parameters));
            // A longer constructor would have a setting that Spark's exchange passes and we do not.
            if (Arrays.stream(ShuffleDependency.class.getConstructors())
                    .anyMatch(it -> it.getParameterCount() > parameters.size())) {
                throw new NoSuchMethodException("ShuffleDependency has a new argument");
            }

            NEW_TIMESTAMP_PLUS = LOOKUP.findConstructor(
                    timestampPlus(), methodType(void.class, Expression.class, Expression.class, Option.class));

            for (Class<?> kind :
                    Arrays.<Class<?>>asList(Cast.class, BinaryArithmetic.class, Sum.class, Average.class)) {
                // From 4.1 some expressions keep their mode inside a context.
                MethodHandle owner =
                        has(kind, "evalContext") ? getter(kind, "evalContext") : MethodHandles.identity(kind);
                EVAL_MODES.put(
                        kind, filterReturnValue(owner, getter(owner.type().returnType(), "evalMode")));
            }
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("Tungsten does not know this version of Spark SQL (" + e + ")", e);
        }
    }

    private SqlVersions() {}

    /** Fails if a member is missing. Initialising the class is all that it takes. */
    public static void resolve() {}

    /**
     * Runs {@code work} with the session of {@code node} active. A new node takes the active session for its own, and
     * the thread that executes a plan may have none, or another.
     */
    @SuppressWarnings("unchecked")
    public static <T> T withSessionOf(SparkPlan node, Function0<T> work) throws Throwable {
        return (T) WITH_SESSION_OF.invoke(node, work);
    }

    /** What a cast, arithmetic, a sum or an average does with bad input: `LEGACY`, `ANSI` or `TRY`. */
    public static String evalMode(Expression expression) throws Throwable {
        Class<?> kind = EVAL_MODES.keySet().stream()
                .filter(it -> it.isInstance(expression))
                .findFirst()
                .get();
        return EVAL_MODES.get(kind).invoke(expression).toString();
    }

    /** The highest key of each range but the last. */
    public static InternalRow[] bounds(RangePartitioner<InternalRow, ?> partitioner) throws Throwable {
        return (InternalRow[]) RANGE_BOUNDS.invoke(partitioner);
    }

    /** Whether Spark compares a checksum of a map task's rows between its attempts. */
    public static boolean checksumsRows(SQLConf conf) throws Throwable {
        return CHECKSUMS_ROWS != null
                && ((boolean) RETRIES_ON_MISMATCH.invoke(conf) || (boolean) CHECKSUMS_ROWS.invoke(conf));
    }

    /** Whether Spark closes each column batch once it has read the rows, as it has since 3.5.4. */
    public static boolean closesBatches() {
        return has(ColumnarBatch.class, "closeIfFreeable");
    }

    /**
     * The node that consumes this one's rows in the code that is being generated. Scala cannot call {@code parent} on
     * another node, because it is protected there.
     */
    public static CodegenSupport consumerOf(CodegenSupport node) {
        return node.parent();
    }

    /** The dependency that Spark's own exchange would make of these pairs of a partition and a row. */
    @SuppressWarnings("unchecked")
    public static ShuffleDependency<Object, InternalRow, InternalRow> dependency(
            RDD<?> pairs, Partitioner partitioner, Serializer serializer, ShuffleWriteProcessor processor)
            throws Throwable {
        List<Object> arguments = new ArrayList<>();
        Collections.addAll(arguments, pairs, partitioner, serializer, Option.empty(), Option.empty(), false, processor);
        SQLConf conf = SQLConf.get();
        if (NEW_ROW_CHECKSUMS != null) {
            arguments.add(NEW_ROW_CHECKSUMS.invoke(checksumsRows(conf) ? partitioner.numPartitions() : 0));
            arguments.add(RETRIES_ON_MISMATCH.invoke(conf));
        }
        if (ROLLS_BACK_QUERY != null) {
            arguments.add(ROLLS_BACK_QUERY.invoke(conf));
        }
        ClassTag<?> row = ClassTag$.MODULE$.apply(InternalRow.class);
        Collections.addAll(arguments, ClassTag$.MODULE$.apply(int.class), row, row);
        return (ShuffleDependency<Object, InternalRow, InternalRow>) NEW_DEPENDENCY.invokeWithArguments(arguments);
    }

    /** The sum of a timestamp and an interval of days or less, or a calendar interval. */
    public static Expression timestampPlus(Expression timestamp, Expression interval, Option<String> zone)
            throws Throwable {
        return (Expression) NEW_TIMESTAMP_PLUS.invoke(timestamp, interval, zone);
    }

    /** The error for a scalar subquery's second row, which a LEFT SINGLE join raises. Spark has that join from 4.0. */
    public static Throwable subqueryHasSeveralRows() throws ReflectiveOperationException {
        return (Throwable) Class.forName("org.apache.spark.sql.errors.QueryExecutionErrors")
                .getMethod("scalarSubqueryReturnsMultipleRows")
                .invoke(null);
    }

    /** The expression is {@code TimestampAddInterval} from Spark 4.1, and {@code TimeAdd} before. */
    private static Class<?> timestampPlus() throws ClassNotFoundException {
        try {
            return Class.forName("org.apache.spark.sql.catalyst.expressions.TimestampAddInterval");
        } catch (ClassNotFoundException earlier) {
            return Class.forName("org.apache.spark.sql.catalyst.expressions.TimeAdd");
        }
    }

    private static MethodHandle rowChecksumFactory() throws ReflectiveOperationException {
        Class<?> companion = Class.forName("org.apache.spark.sql.catalyst.expressions.UnsafeRowChecksum$");
        MethodHandle create = LOOKUP.unreflect(companion.getMethod("createUnsafeRowChecksums", int.class));
        return create.bindTo(companion.getField("MODULE$").get(null));
    }

    private static MethodHandle getter(Class<?> owner, String name) throws ReflectiveOperationException {
        MethodHandle getter = LOOKUP.unreflect(owner.getMethod(name));
        return getter.asType(getter.type().changeParameterType(0, owner));
    }

    private static boolean has(Class<?> owner, String name) {
        return Arrays.stream(owner.getMethods())
                .anyMatch(method -> method.getName().equals(name));
    }
}
