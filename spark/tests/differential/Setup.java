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
  private final boolean addsJar;

  /** With {@code cluster}, executors are processes of their own, which takes several times as long. */
  Setup(Dice dice, boolean cluster) {
    String master = cluster ? "local-cluster[2,1,1024]" : dice.pick("local[1]", "local[2]", "local[2]", "local[8]");
    common.put("master", master);
    common.put("unsafe.exceptionOnMemoryLeak", "true");
    ours.put("shuffle.manager", "dev.tungsten.spark.TungstenShuffleManager");
    ours.put("tungsten.strict", "true");
    if (!dice.oneIn(4)) {
      ours.put("plugins", PLUGIN);
    }
    addsJar = dice.oneIn(4);
    drawClassLoading(dice);
    drawMemory(dice);
    drawFormat(dice);
    drawPlanning(dice);
    maybe(dice, common, "io.encryption.enabled", "true");
    maybe(dice, common, "serializer.objectStreamReset", "1", "7", "-1");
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
    maybe(dice, common, "io.compression.codec", "zstd", "snappy", "LZ4", "org.apache.spark.io.ZStdCompressionCodec");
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

  SparkSession start(boolean withTungsten) {
    SparkConf conf = new SparkConf();
    common.forEach((key, value) -> conf.set("spark." + key, value));
    if (withTungsten) {
      ours.forEach((key, value) -> conf.set("spark." + key, value));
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
    return common + (addsJar ? ", ADD JAR" : "") + ", and on our side " + ours;
  }
}
