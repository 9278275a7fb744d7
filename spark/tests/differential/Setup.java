package dev.tungsten.spark.differential;

import java.util.Map;
import java.util.TreeMap;
import org.apache.spark.SparkConf;
import org.apache.spark.sql.SparkSession;

/** Random settings, of which both sides get Spark's own, and only our side gets Tungsten's. */
final class Setup {
    private static final String JAR = System.getenv("TUNGSTEN_SPARK") + "/target/tungsten-spark.jar";
    private static final String PLUGIN = "dev.tungsten.spark.TungstenPlugin";

    private final Map<String, String> common = new TreeMap<>();
    private final Map<String, String> ours = new TreeMap<>();
    /** What our side's second budget changes. */
    private final Map<String, String> tight = new TreeMap<>();

    private boolean addsJar;

    enum Side {
        STOCK,
        OURS,
        OURS_WITH_LITTLE_MEMORY
    }

    private Setup(String master) {
        common.put("master", master);
        common.put("unsafe.exceptionOnMemoryLeak", "true");
        ours.put("shuffle.manager", "dev.tungsten.spark.TungstenShuffleManager");
        ours.put("tungsten.strict", "true");
    }

    /** With {@code cluster}, executors are processes of their own, which takes several times as long. */
    static Setup draw(Dice dice, boolean cluster) {
        Setup setup = new Setup(
                cluster ? "local-cluster[2,1,1024]" : dice.pick("local[1]", "local[2]", "local[2]", "local[8]"));
        if (!dice.oneIn(4)) {
            setup.ours.put("plugins", PLUGIN);
        }
        setup.addsJar = dice.oneIn(4);
        setup.drawClassLoading(dice);
        setup.drawMemory(dice);
        setup.drawFormat(dice);
        setup.drawPlanning(dice);
        maybe(dice, setup.common, "io.encryption.enabled", "true");
        maybe(dice, setup.common, "serializer.objectStreamReset", "1", "7", "-1");
        // A collection is charged only beyond this size, so with the default of 5 MiB a small job's is never spilled.
        setup.common.put("shuffle.spill.initialMemoryThreshold", dice.pick("1024", "1024", "5242880"));
        return setup;
    }

    /**
     * Settings under which stock Spark's order is stable: it has the memory not to spill, and fetches every block from
     * one executor. Each query draws its own SQL settings.
     */
    static Setup drawStable(Dice dice) {
        int cores = dice.pick(1, 2, 2, 2);
        Setup setup = new Setup("local[" + cores + "]");
        setup.common.put("plugins", SharedCode.class.getName());
        setup.ours.put("plugins", PLUGIN + "," + SharedCode.class.getName());
        // Spark's default pages take longer to clear than a small query takes to run.
        setup.common.put("buffer.pageSize", "1m");
        // Small queries spend their time on compiling code and on describing plans. These settings do less of both.
        setup.common.put("sql.artifact.isolation.enabled", "false");
        setup.common.put("sql.codegen.cache.maxEntries", "1000");
        setup.common.put("sql.ui.explainMode", "simple");
        // A stack overflow in a task would otherwise end the JVM, and the other queries with it.
        setup.common.put("executor.killOnFatalError.depth", "0");
        // A fetch failure drops the executor's blocks, among them any large result that is on its way to the driver.
        setup.common.put("task.maxDirectResultSize", "128m");
        setup.drawFormat(dice);
        maybe(dice, setup.common, "io.encryption.enabled", "true");
        maybe(dice, setup.common, "shuffle.sort.bypassMergeThreshold", "0");
        if (dice.oneIn(4)) {
            setup.ours.put("memory.offHeap.enabled", "true");
            setup.ours.put("memory.offHeap.size", "1g");
            setup.tight.put("memory.offHeap.enabled", "false");
        }
        setup.tight.put("tungsten.memory", cores * dice.pick(2, 3) + "m");
        // With the heap, the runs of queries this small would never reach the disk.
        setup.tight.put("tungsten.spillToHeap", "false");
        return setup;
    }

    /** The jar is always on the class path. These settings give tasks a second copy of its classes. */
    private void drawClassLoading(Dice dice) {
        if (dice.oneIn(3)) {
            common.put("jars", JAR);
        }
        common.put("executor.userClassPathFirst", dice.pick("true", "false"));
    }

    private void drawMemory(Dice dice) {
        if (dice.oneIn(2)) {
            common.put("memory.offHeap.enabled", "true");
            common.put("memory.offHeap.size", dice.pick("24m", "64m", "512m"));
        }
        maybe(dice, common, "memory.fraction", "0.02", "0.1");
        maybe(dice, common, "buffer.pageSize", "64k", "1m");
        maybe(dice, common, "shuffle.spill.numElementsForceSpillThreshold", "700", "5000");
        maybe(dice, ours, "tungsten.memory", "2m", "6m", " 32m ");
    }

    private void drawFormat(Dice dice) {
        maybe(
                dice,
                common,
                "io.compression.codec",
                "zstd",
                "snappy",
                "LZ4",
                "org.apache.spark.io.ZStdCompressionCodec");
        maybe(dice, common, "io.compression.lz4.blockSize", "1k", "128k");
        maybe(dice, common, "shuffle.compress", "false", "true");
        maybe(dice, common, "shuffle.checksum.enabled", "false", "true");
        maybe(dice, common, "shuffle.checksum.algorithm", "CRC32");
        if (dice.oneIn(2)) {
            common.put("serializer", "org.apache.spark.serializer.KryoSerializer");
        }
        if (dice.oneIn(2)) {
            ours.put("tungsten.codec", "packed");
        }
    }

    private void drawPlanning(Dice dice) {
        common.put("sql.adaptive.enabled", dice.pick("true", "false"));
        common.put("sql.shuffle.partitions", dice.pick("1", "2", "7", "7", "31", "201"));
        maybe(dice, common, "sql.adaptive.advisoryPartitionSizeInBytes", "16k", "1m");
        maybe(dice, common, "sql.adaptive.fetchShuffleBlocksInBatch", "false");
        maybe(dice, common, "sql.autoBroadcastJoinThreshold", "-1");
        maybe(dice, common, "sql.codegen.wholeStage", "false");
        maybe(dice, common, "shuffle.sort.bypassMergeThreshold", "0");
    }

    /** Leaves the setting at its default two times in three. */
    private static void maybe(Dice dice, Map<String, String> settings, String key, String... values) {
        if (dice.oneIn(3)) {
            settings.put(key, dice.pick(values));
        }
    }

    SparkSession start(Side side) {
        SparkConf conf = new SparkConf();
        common.forEach((key, value) -> conf.set("spark." + key, value));
        if (side != Side.STOCK) {
            ours.forEach((key, value) -> conf.set("spark." + key, value));
        }
        if (side == Side.OURS_WITH_LITTLE_MEMORY) {
            tight.forEach((key, value) -> conf.set("spark." + key, value));
        }
        // Spark keeps the first application's folders for the life of the JVM.
        org.apache.spark.util.Utils$.MODULE$.clearLocalRootDirs();
        SparkSession spark = SparkSession.builder().config(conf).getOrCreate();
        if (addsJar) {
            spark.sql("ADD JAR '" + JAR + "'");
        }
        return spark;
    }

    @Override
    public String toString() {
        return common + (addsJar ? ", ADD JAR" : "") + ", and on our side " + ours
                + (tight.isEmpty() ? "" : ", and with little memory " + tight);
    }
}
