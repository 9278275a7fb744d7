package dev.tungsten.spark.config;

import java.util.Arrays;
import java.util.Locale;
import java.util.Optional;
import org.apache.spark.SparkConf;
import org.apache.spark.io.CompressionCodec$;

/** Our settings and those of Spark's that the shuffle honours, read once. */
public final class Settings {
    public static final String PACKED = "packed";

    private static final String LOCAL_DISK_IO = "org.apache.spark.shuffle.sort.io.LocalDiskShuffleDataIO";
    /** Each zstd block is a frame of its own. Smaller ones compress worse than Spark's one stream. */
    private static final int ZSTD_BLOCK = 256 << 10;

    private static final int MIN_BLOCK = 64;
    private static final int MAX_BLOCK = 32 << 20;

    public final boolean strict;
    /** Whether runs may go to the heap before the disk. */
    public final boolean usesHeap;
    /** The part of Spark's memory in which cached blocks do not give way to execution. */
    public final double storageFraction;
    /** The codec that stock Spark would use: its short name, a class name, or `none`. */
    public final String sparksCodec;
    /** The codec that we write: {@link #sparksCodec} or `packed`. */
    public final String codec;

    public final int level;
    /** The codec's block size, or 0 where the native library chooses. */
    public final int blockSize;

    public final boolean checksums;
    public final String checksumAlgorithm;
    public final long spillAfterRecords;
    public final long spillAfterBytes;
    /**
     * Spark's collections of objects hold this much without asking, so that a task that is granted nothing still
     * advances.
     */
    public final long unchargedBytes;

    public final boolean sync;
    public final boolean encrypted;
    /** Up to this many partitions, Spark's own writer serializes each record as it comes. */
    public final long bypassThreshold;

    public final FetchSettings fetch;
    private final Optional<String> obstacle;

    public Settings(SparkConf sparkConf) {
        Conf conf = new Conf(sparkConf);
        strict = conf.flag(Names.STRICT, false);
        usesHeap = conf.flag(Names.HEAP, true);
        storageFraction = conf.fraction("spark.memory.storageFraction", 0.5);
        sparksCodec = sparksCodec(conf);
        codec = wantsPacked(conf) ? PACKED : sparksCodec;
        level = codec.equals("zstd")
                ? (int) clamp(conf.number("spark.io.compression.zstd.level", 1), -(1 << 17), 22)
                : 1;
        blockSize = blockSize(conf, codec);
        checksums = conf.flag("spark.shuffle.checksum.enabled", true);
        checksumAlgorithm = checksums ? conf.text("spark.shuffle.checksum.algorithm", "ADLER32") : "ADLER32";
        spillAfterRecords =
                Math.max(1, conf.number("spark.shuffle.spill.numElementsForceSpillThreshold", Long.MAX_VALUE));
        spillAfterBytes =
                Math.max(1, conf.number("spark.shuffle.spill.maxSizeInBytesForSpillThreshold", Long.MAX_VALUE));
        unchargedBytes = conf.number("spark.shuffle.spill.initialMemoryThreshold", 5 << 20);
        sync = conf.flag("spark.shuffle.sync", false);
        encrypted = conf.flag("spark.io.encryption.enabled", false);
        bypassThreshold = conf.number("spark.shuffle.sort.bypassMergeThreshold", 0);
        fetch = new FetchSettings(conf);
        obstacle = findObstacle(conf);
    }

    /**
     * The largest factor by which the size that the planner is told may be below a packed partition's real size. Of
     * Spark's own codecs, only zstd can write fewer bytes than packed does.
     */
    public int maxUnderstatement() {
        return sparksCodec.equals("zstd") ? 3 : 1;
    }

    /** Why these settings leave every shuffle to Spark's writer, if they do. */
    public Optional<String> obstacle() {
        return obstacle;
    }

    private Optional<String> findObstacle(Conf conf) {
        String cipher = conf.text("spark.io.crypto.cipher.transformation", "");
        if (encrypted && !cipher.equalsIgnoreCase("AES/CTR/NoPadding")) {
            return Optional.of("Tungsten lacks the cipher transformation " + cipher);
        } else if (!Arrays.asList("lz4", "zstd", "snappy", "none", PACKED).contains(codec)) {
            return Optional.of("Tungsten lacks the codec " + codec);
        }
        boolean writesToLocalDisk =
                conf.text("spark.shuffle.sort.io.plugin.class", LOCAL_DISK_IO).equals(LOCAL_DISK_IO);
        return writesToLocalDisk ? Optional.empty() : Optional.of("spark.shuffle.sort.io.plugin.class is set");
    }

    /** Whether Tungsten is on. When it is off, none of its other settings is read. */
    public static boolean isEnabled(SparkConf conf) {
        return isOn(conf, Names.ENABLED);
    }

    /** The level of our lines in the driver's log, if they have one of their own. */
    public static Optional<String> logLevel(SparkConf conf) {
        return Optional.of(new Conf(conf).text(Names.LOG_LEVEL, "")).filter(level -> !level.isEmpty());
    }

    /** One of our switches, which are all on by default. */
    public static boolean isOn(SparkConf conf, String key) {
        return new Conf(conf).flag(key, true);
    }

    /** Whether a setting that holds a class, or several with commas between them, names this one. */
    public static boolean lists(SparkConf conf, String key, String className) {
        return Arrays.asList(conf.get(key, "").trim().split("\\s*,\\s*")).contains(className);
    }

    private static boolean wantsPacked(Conf conf) {
        String codec = conf.text(Names.CODEC, "");
        if (!codec.isEmpty() && !codec.equalsIgnoreCase(PACKED)) {
            throw new IllegalArgumentException(
                    "spark.tungsten.codec can only be packed; for Spark's codecs unset it, and see spark.io.compression.codec");
        }
        return !codec.isEmpty();
    }

    private static String sparksCodec(Conf conf) {
        if (!conf.flag("spark.shuffle.compress", true)) {
            return "none";
        }
        String name = conf.text("spark.io.compression.codec", "lz4");
        try {
            return CompressionCodec$.MODULE$.getShortName(name).toLowerCase(Locale.ROOT);
        } catch (IllegalArgumentException notOneOfSparks) {
            return name.contains(".") ? name : name.toLowerCase(Locale.ROOT);
        }
    }

    private static int blockSize(Conf conf, String codec) {
        if (codec.equals("zstd")) {
            return ZSTD_BLOCK;
        }
        String key = "spark.io.compression." + codec + ".blockSize";
        boolean chosen = (codec.equals("lz4") || codec.equals("snappy")) && conf.isSet(key);
        return chosen ? (int) clamp(conf.number(key, 0), MIN_BLOCK, MAX_BLOCK) : 0;
    }

    private static long clamp(long value, long least, long most) {
        return Math.max(least, Math.min(value, most));
    }
}
