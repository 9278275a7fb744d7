package dev.tungsten.spark.config;

import java.util.Map;
import java.util.OptionalInt;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext$;
import org.apache.spark.SparkEnv;
import org.apache.spark.resource.ExecutorResourceRequest;
import org.apache.spark.resource.ResourceProfile;
import org.apache.spark.scheduler.cluster.CoarseGrainedClusterMessages.RetrieveSparkAppConfig;
import org.apache.spark.scheduler.cluster.CoarseGrainedClusterMessages.SparkAppConfig;
import org.apache.spark.util.RpcUtils$;
import scala.reflect.ClassTag$;

/**
 * The cores and memory that this executor really has, and the size of native pool that follows from them.
 *
 * <p>The settings alone do not tell. {@code spark.executor.cores} may be unset, and Spark 3.5.0 leaves the
 * application's memory settings in place on an executor of another resource profile. Every cluster manager
 * passes the cores and the profile's number on the executor's command line, so they are read from there.
 */
public final class ExecutorResources {
    /** The default pool holds at least this for each task, which is more than the smallest writer needs. */
    private static final long POOL_PER_TASK = 2 << 20;

    /** How many tasks run at once. */
    public final int taskSlots;

    public final long poolBytes;
    /** Spark's off-heap memory, or 0 when that is off. */
    public final long offHeapBytes;

    public ExecutorResources(SparkEnv env) {
        this(env.conf(), isDriver(env), isDriver(env) ? null : ownProfile(env));
    }

    private ExecutorResources(SparkConf sparkConf, boolean local, ResourceProfile profile) {
        Conf conf = new Conf(sparkConf);
        int cores = local
                ? SparkContext$.MODULE$.numDriverCores(conf.text("spark.master", "local"), sparkConf)
                : launchArgument("cores").orElse((int) conf.number("spark.executor.cores", 1));
        double cpusPerTask = profile != null && profile.taskResourcesJMap().containsKey("cpus")
                ? profile.taskResourcesJMap().get("cpus").amount()
                : conf.fraction("spark.task.cpus", 1);
        taskSlots = Math.max(1, (int) (cores / cpusPerTask));
        long overhead = overheadMib(conf, local ? "spark.driver." : "spark.executor.", profile) << 20;
        poolBytes = conf.bytes(Names.MEMORY, Math.max(overhead / 4, taskSlots * POOL_PER_TASK));
        offHeapBytes =
                conf.flag("spark.memory.offHeap.enabled", false) ? conf.number("spark.memory.offHeap.size", 0) : 0;
    }

    /** The pool of an executor of the default profile, as far as the driver can tell. */
    public static long plannedPoolBytes(SparkConf conf) {
        return new ExecutorResources(conf, conf.get("spark.master", "local").matches("local(\\[.*)?"), null).poolBytes;
    }

    private static boolean isDriver(SparkEnv env) {
        return env.executorId().equals(SparkContext$.MODULE$.DRIVER_IDENTIFIER());
    }

    /** What the cluster manager adds to the container for memory outside the heap. */
    private static long overheadMib(Conf conf, String process, ResourceProfile profile) {
        String factorKey = process + "memoryOverheadFactor";
        double factor = conf.fraction(conf.isSet(factorKey) ? factorKey : "spark.kubernetes.memoryOverheadFactor", 0.1);
        long heap = requested(profile, "memory", conf.number(process + "memory", 1024));
        long derived = Math.max(conf.number(process + "minMemoryOverhead", 384), (long) (factor * heap));
        return requested(profile, "memoryOverhead", conf.number(process + "memoryOverhead", derived));
    }

    private static long requested(ResourceProfile profile, String resource, long otherwise) {
        if (profile == null) {
            return otherwise;
        }
        Map<String, ExecutorResourceRequest> requests = profile.executorResourcesJMap();
        return requests.containsKey(resource) ? requests.get(resource).amount() : otherwise;
    }

    /** Asks the driver, as the executor did when it started. Returns null for the default profile. */
    private static ResourceProfile ownProfile(SparkEnv env) {
        int id = launchArgument("resourceProfileId").orElse(0);
        if (id == 0) {
            return null;
        }
        SparkAppConfig config = RpcUtils$.MODULE$
                .makeDriverRef("CoarseGrainedScheduler", env.conf(), env.rpcEnv())
                .askSync(new RetrieveSparkAppConfig(id), ClassTag$.MODULE$.apply(SparkAppConfig.class));
        return config.resourceProfile();
    }

    private static OptionalInt launchArgument(String name) {
        Matcher argument =
                Pattern.compile(" --" + name + " (\\d+)").matcher(System.getProperty("sun.java.command", ""));
        return argument.find() ? OptionalInt.of(Integer.parseInt(argument.group(1))) : OptionalInt.empty();
    }
}
