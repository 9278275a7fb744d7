package dev.tungsten.spark;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;

/** A Spark application with two local folders of its own. Settings are `key=value`, without `spark.`. */
final class App implements AutoCloseable {
    static final String VERSION = org.apache.spark.package$.MODULE$.SPARK_VERSION();
    static final String MANAGER = "dev.tungsten.spark.TungstenShuffleManager";
    static final String KRYO = "serializer=org.apache.spark.serializer.KryoSerializer";
    static final String PACKED = "tungsten.codec=packed";
    static final String CLUSTER = "master=local-cluster[2,1,1024]";

    final Path folder;
    final SparkSession sql;
    final JavaSparkContext context;

    private App(String manager, String... settings) {
        try {
            folder = Files.createTempDirectory("app").toRealPath();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        SparkConf conf = new SparkConf()
                .setMaster("local[2]")
                .set("spark.shuffle.manager", manager)
                .set("spark.local.dir", folder.resolve("a") + "," + folder.resolve("b"))
                .set("spark.sql.warehouse.dir", folder.resolve("warehouse").toString())
                .set("spark.unsafe.exceptionOnMemoryLeak", "true");
        for (String setting : String.join(" ", settings).trim().split(" +")) {
            if (!setting.isEmpty()) {
                conf.set("spark." + setting.split("=")[0], setting.split("=", 2)[1]);
            }
        }
        // A test sets a small pool to reach the disk, unless it asks for the heap too.
        if (conf.contains("spark.tungsten.memory")) {
            conf.setIfMissing("spark.tungsten.spillToHeap", "false");
        }
        // Spark keeps the first application's folders for the life of the JVM.
        org.apache.spark.util.Utils$.MODULE$.clearLocalRootDirs();
        sql = SparkSession.builder().config(conf).getOrCreate();
        context = new JavaSparkContext(sql.sparkContext());
    }

    static App tungsten(String... settings) {
        return new App(MANAGER, settings);
    }

    static App stock(String... settings) {
        return new App("sort", settings);
    }

    static String offHeap(String size) {
        return "memory.offHeap.enabled=true memory.offHeap.size=" + size;
    }

    @SuppressWarnings("deprecation") // Its successor is new in 4.3.
    static TungstenShuffleManager manager() {
        return (TungstenShuffleManager) SparkEnv.get().shuffleManager();
    }

    Tally tally(Runnable job) {
        Tally tally = new Tally();
        drainEvents();
        context.sc().addSparkListener(tally);
        job.run();
        drainEvents();
        context.sc().removeSparkListener(tally);
        return tally;
    }

    /** Runs a job, and asserts that Tungsten wrote every one of its map tasks. */
    Tally natively(Runnable job) {
        Tally tally = tally(job);
        assertTrue("the job shuffles", tally.mapTasks > 0);
        assertEquals("native writes", tally.mapTasks, tally.nativeWrites);
        return tally;
    }

    /** Runs a job, and asserts that Spark's own writers wrote every one of its map tasks. */
    Tally notNatively(Runnable job) {
        Tally tally = tally(job);
        assertTrue("the job shuffles", tally.mapTasks > 0);
        assertEquals("native writes", 0, tally.nativeWrites);
        return tally;
    }

    /** What {@code job} returns when {@code runner}, one of the methods above, runs it. */
    static <T> T result(Consumer<Runnable> runner, Supplier<T> job) {
        List<T> result = new java.util.ArrayList<>();
        runner.accept(() -> result.add(job.get()));
        return result.get(0);
    }

    List<Path> files() {
        try (Stream<Path> all = Files.walk(folder)) {
            return all.filter(Files::isRegularFile).sorted().toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /**
     * The folders of the spills that this process has open. They have no names. Map outputs do not count, since Spark's
     * fetcher leaves a block that was partly read open until the next collection.
     */
    static List<Path> openSpills() {
        return descriptors()
                .filter(file -> file.toString().matches(".*/blockmgr-.*(?<!\\.data) \\(deleted\\)"))
                .map(Path::getParent)
                .toList();
    }

    static Stream<Path> descriptors() {
        return Stream.of(new java.io.File("/proc/self/fd").listFiles()).flatMap(App::target);
    }

    private static Stream<Path> target(java.io.File descriptor) {
        try {
            return Stream.of(Files.readSymbolicLink(descriptor.toPath()));
        } catch (IOException closedMeanwhile) {
            return Stream.empty();
        }
    }

    static long residentKib() throws IOException {
        String resident = Files.readAllLines(Path.of("/proc/self/status")).stream()
                .filter(line -> line.startsWith("VmRSS"))
                .findAny()
                .orElseThrow();
        return Long.parseLong(resident.replaceAll("\\D", ""));
    }

    void assertNothingIsLeft() {
        assertEquals(0, manager().poolUsed());
        assertEquals(0, SparkEnv.get().memoryManager().executionMemoryUsed());
        assertEquals(List.of(), openSpills());
        assertEquals(List.of(), files());
    }

    private void drainEvents() {
        try {
            context.sc().listenerBus().waitUntilEmpty();
        } catch (TimeoutException e) {
            throw new AssertionError(e);
        }
    }

    @Override
    public void close() {
        sql.stop();
        FileUtils.deleteQuietly(folder.toFile());
    }
}
