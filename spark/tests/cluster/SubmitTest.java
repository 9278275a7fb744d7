package dev.tungsten.spark;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import dev.tungsten.spark.jni.Native;
import dev.tungsten.spark.jni.NativeLibrary;
import dev.tungsten.spark.read.BlockDecoder;
import dev.tungsten.spark.read.DecodedStream;
import dev.tungsten.spark.versions.Probe;
import dev.tungsten.spark.write.Batch;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** What needs a process of its own: loading the library, the umask, another CPU, and Python. */
public class SubmitTest {
    private static final String JAR = System.getenv("TUNGSTEN_SPARK") + "/target/tungsten-spark.jar";
    private static final String TESTS = System.getenv("TUNGSTEN_TESTS");
    private static final String SUBMIT = System.getenv("SPARK_HOME") + "/bin/spark-submit";
    private static final String CLASS_PATH = System.getProperty("java.class.path");

    @Rule
    public final TemporaryFolder temp = new TemporaryFolder();

    /** Shuffles, and prints which writer ran and the modes of its files. Arguments are settings. */
    public static final class Job {
        private Job() {}

        public static void main(String[] settings) throws IOException {
            try (App app = App.tungsten(App.KRYO, String.join(" ", settings));
                    Log log = new Log()) {
                var noise = Jobs.noise(app, 4, 100, n -> {});
                Tally tally = app.tally(() -> assertEquals(Jobs.expectedDigest(4, 100), Jobs.digest(noise)));
                Set<String> modes = new TreeSet<>();
                for (Path file : app.files()) {
                    modes.add(PosixFilePermissions.toString(Files.getPosixFilePermissions(file)));
                }
                Probe.obstacle().ifPresent(System.out::println);
                System.out.println(log.lines + "\nnative writes: " + tally.nativeWrites + "\nmodes: " + modes);
            }
        }
    }

    /** Loads the library on an interrupted thread, and shuffles without Spark, which is too slow under emulation. */
    public static final class Bare {
        private Bare() {}

        public static void main(String[] arguments) throws IOException {
            String[] folder = {arguments[0]};
            Thread.currentThread().interrupt();
            assertEquals(java.util.Optional.empty(), NativeLibrary.load());
            assertTrue(Thread.interrupted());
            long task = Native.openTask(Native.openPool(8 << 20, 1, 0), 1, null, null, 0, false, false);
            long writer = Native.openWriter(
                    task,
                    7,
                    arguments[1],
                    1,
                    "CRC32C",
                    50_000,
                    1L << 40,
                    false,
                    folder,
                    true,
                    false,
                    false,
                    Batch.SIZE);
            Batch batch = new Batch(bytes -> Native.write(writer, bytes));
            batch.attach(Native.batchAddress(writer));
            for (long n = 0; n < 200_000; n++) {
                batch.addPrefixed(
                        (int) (n % 7),
                        new long[] {0, n, n % 13},
                        org.apache.spark.unsafe.Platform.LONG_ARRAY_OFFSET,
                        24);
            }
            batch.flush();
            long[] checksums = new long[7];
            long[] figures = new long[6];
            Native.finish(writer, folder[0] + "/data", null, new long[7], checksums, null, figures);
            System.out.println("rows: " + figures[5] + java.util.Arrays.toString(checksums));
            var stored = Files.newInputStream(Path.of(folder[0], "data"));
            try (var decoded = new DecodedStream(stored, new BlockDecoder(arguments[1].equals("packed")))) {
                byte[] plain = decoded.readAllBytes();
                System.out.println("read: " + plain.length + " " + java.util.Arrays.hashCode(plain));
            }
        }
    }

    /** Prints whether the file that the library is mapped from can be read, and ends by {@code exit} or, like a killed JVM, by {@code halt}. */
    public static final class Mapped {
        private Mapped() {}

        public static void main(String[] arguments) throws IOException {
            assertEquals(java.util.Optional.empty(), NativeLibrary.load());
            String mapping = Files.readAllLines(Path.of("/proc/self/maps")).stream()
                    .filter(line -> line.contains("libtungsten_spark"))
                    .findAny()
                    .orElseThrow();
            System.out.println("readable: " + Files.isReadable(Path.of(mapping.substring(mapping.indexOf('/')))));
            if (arguments[0].equals("halt")) {
                Runtime.getRuntime().halt(0);
            }
        }
    }

    @Test
    public void profilersCanReadTheLibraryUntilItsJvmEnds() throws Exception {
        String running = "libtungsten_spark-" + ProcessHandle.current().pid() + "-1.so";
        temp.newFile(running);
        for (String end : List.of("halt", "exit")) {
            String output = java("022", CLASS_PATH, "-Djava.io.tmpdir=" + temp.getRoot(), Mapped.class.getName(), end);
            assertTrue(output, output.contains("readable: true"));
            assertEquals(end.equals("halt") ? 2 : 1, temp.getRoot().list().length);
        }
        assertEquals(List.of(running), List.of(temp.getRoot().list()));
    }

    @Test
    public void pySparkIsToldTheReasonsAndShowsOurLogLinesAlone() throws Exception {
        String spark = System.getenv("TUNGSTEN_SPARK");
        Path home = Path.of(System.getenv("SPARK_HOME"));
        String py4j = home.resolve("python/lib")
                .toFile()
                .listFiles((folder, name) -> name.startsWith("py4j"))[0]
                .getPath();
        String modules = "PYTHONPATH=" + String.join(":", spark + "/../python", home.getParent() + "", py4j);
        String job = spark + "/tests/cluster/pyspark_reasons.py";
        String output = run("env", "-u", "SPARK_CONF_DIR", modules, "python3", "-B", job, JAR);
        for (String expected : List.of(
                "HashAggregate [Spark, a fallback: first holds the type interval]",
                "reported: 2 0",
                "INFO Startup: Tungsten ",
                "HashAggregate stays with Spark: first holds the type interval",
                "INFO DriverReport: Tungsten took: ")) {
            assertTrue(output, output.contains(expected));
        }
        assertTrue(output, !output.contains("INFO DAGScheduler"));
    }

    @Test
    public void aPySparkJob() throws Exception {
        String job = System.getenv("TUNGSTEN_SPARK") + "/tests/cluster/pyspark_job.py";
        String output = run(SUBMIT, "--master", "local[2]", "--driver-class-path", JAR + ":" + TESTS, job);
        assertTrue(output, output.contains("equal, with 12 native writes"));
    }

    @Test
    public void theJarMayComeByJarsAloneFromSpark4() throws Exception {
        String job = System.getenv("TUNGSTEN_SPARK") + "/tests/cluster/pyspark_job.py";
        boolean early = App.VERSION.startsWith("3.");
        String[] more = early ? new String[] {"--conf", "spark.executor.extraClassPath=" + JAR} : new String[] {"-v"};
        List<String> command = new ArrayList<>(List.of(SUBMIT, "--master", "local-cluster[2,1,1024]", "--jars", JAR));
        command.addAll(List.of(more));
        command.add(job);
        String output = run(command.toArray(String[]::new));
        assertTrue(output, output.contains("equal, with 12 native writes"));
    }

    @Test
    public void withoutALibrarySparkWritesUnlessStrict() throws Exception {
        String output = java("022", CLASS_PATH, "-Dos.arch=other", Job.class.getName());
        assertTrue(output, output.contains("native writes: 0") && output.contains("the jar has no linux-other"));
        output = java("022", CLASS_PATH, "-Dos.arch=other", Job.class.getName(), "tungsten.strict=true");
        assertTrue(output, output.contains("spark.tungsten.strict is set") && !output.contains("native writes"));
        output = java("022", CLASS_PATH, "-Dos.arch=other", Job.class.getName(), App.PACKED);
        assertTrue(output, output.contains("unset spark.tungsten.codec") && !output.contains("native writes"));
    }

    @Test
    public void aLibraryOfAnotherVersionIsRefused() throws Exception {
        Files.writeString(temp.newFolder("dev", "tungsten", "spark").toPath().resolve("version"), "9.9.9");
        String output = java("022", temp.getRoot() + ":" + CLASS_PATH, Job.class.getName());
        assertTrue(output, output.contains("native writes: 0") && output.contains("the classes are of 9.9.9"));
    }

    @Test
    public void aSparkThatHasMovedAMemberGetsItsOwnWriter() throws Exception {
        String serializer = "org/apache/spark/sql/execution/UnsafeRowSerializer.class";
        Path renamed = temp.getRoot().toPath().resolve(serializer);
        Files.createDirectories(renamed.getParent());
        try (var original = ClassLoader.getSystemResourceAsStream(serializer)) {
            String bytes = new String(original.readAllBytes(), StandardCharsets.ISO_8859_1);
            Files.writeString(renamed, bytes.replace("dataSize", "rowBytes"), StandardCharsets.ISO_8859_1);
        }
        String output = java("022", temp.getRoot() + ":" + CLASS_PATH, Job.class.getName(), App.PACKED);
        assertTrue(output, output.contains("native writes: 0") && output.contains("NoSuchFieldException: dataSize"));
    }

    @Test
    public void fileModesAreSparks() throws Exception {
        for (String umask : List.of("002", "027")) {
            String stock = java(umask, CLASS_PATH, Job.class.getName(), "shuffle.manager=sort");
            String ours = java(umask, CLASS_PATH, Job.class.getName());
            assertTrue(ours, stock.contains("native writes: 0") && ours.contains("native writes: 4"));
            assertEquals(line(stock, "modes"), line(ours, "modes"));
        }
    }

    @Test
    public void aCpuWithoutAvxWritesAndReadsTheSameBytes() throws Exception {
        org.junit.Assume.assumeTrue(System.getProperty("os.arch").equals("amd64"));
        String java = System.getProperty("java.home") + "/bin/java";
        String folder = temp.getRoot().getPath();
        for (String codec : List.of("lz4", "packed")) {
            String here = run(java, "-cp", CLASS_PATH, Bare.class.getName(), folder, codec);
            String old = run(
                    "qemu-x86_64",
                    "-cpu",
                    "Nehalem",
                    java,
                    "-Xint",
                    "-cp",
                    CLASS_PATH,
                    Bare.class.getName(),
                    folder,
                    codec);
            assertEquals(line(here, "rows"), line(old, "rows"));
            assertEquals(line(here, "read"), line(old, "read"));
            assertTrue(old, old.contains("read: " + 200_000 * 28));
        }
    }

    private static String line(String output, String start) {
        return output.lines()
                .filter(line -> line.startsWith(start))
                .findAny()
                .orElseThrow(() -> new AssertionError(output));
    }

    private static String java(String umask, String classPath, String... arguments) throws Exception {
        List<String> command = new ArrayList<>(List.of("sh", "-c", "umask " + umask + " && exec \"$@\"", "sh", "java"));
        command.addAll(List.of("@" + System.getenv("TUNGSTEN_SPARK") + "/tools/jvm-options", "-cp", classPath));
        command.add("-Dlog4j2.configurationFile=" + System.getProperty("log4j2.configurationFile"));
        command.addAll(List.of(arguments));
        return run(command.toArray(String[]::new));
    }

    private static String run(String... command) throws Exception {
        Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
        String output = new String(process.getInputStream().readAllBytes());
        process.waitFor();
        return output;
    }
}
