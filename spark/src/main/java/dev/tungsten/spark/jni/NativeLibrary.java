package dev.tungsten.spark.jni;

import java.io.File;
import java.io.FileNotFoundException;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import org.apache.commons.io.IOUtils;
import org.apache.spark.unsafe.Platform;

/** Loads the native library out of the jar. */
public final class NativeLibrary {
    private static boolean linked;
    private static boolean checked;
    /** Why linking failed. It is kept, since unpacking the library again for every task would slow the fallback. */
    private static LinkageError refusal;

    private NativeLibrary() {}

    /**
     * Returns why the library cannot be used, if it cannot. After an I/O error the next call tries again.
     * {@code moreFolders} are tried if it cannot be loaded from {@code java.io.tmpdir}.
     */
    public static synchronized Optional<String> load(String... moreFolders) {
        if (refusal != null) {
            return obstacle(refusal);
        }
        try {
            if (!linked) {
                link(Arrays.asList(moreFolders));
                linked = true;
            }
            if (!checked) {
                checkVersion();
                checked = true;
            }
            return Optional.empty();
        } catch (LinkageError e) {
            refusal = e;
            return obstacle(e);
        } catch (IOException e) {
            return obstacle(e);
        }
    }

    private static Optional<String> obstacle(Throwable cause) {
        return Optional.of("the native library cannot be loaded: " + cause.getMessage());
    }

    /** The version of the Java classes. */
    public static String jarVersion() {
        try (InputStream in = resource("version")) {
            return IOUtils.toString(in, StandardCharsets.UTF_8).trim();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /**
     * Hardened hosts mount the folder for temporary files `noexec`, and Java cannot ask whether one is. So each folder
     * is tried in turn, and the first failure is the one reported.
     */
    private static void link(List<String> moreFolders) throws IOException {
        List<String> folders = new ArrayList<>(moreFolders);
        folders.add(0, System.getProperty("java.io.tmpdir"));
        Collections.addAll(folders, System.getProperty("user.dir"), System.getProperty("user.home"), "/dev/shm");
        Throwable first = null;
        for (String folder : folders) {
            try {
                linkIn(new File(folder));
                return;
            } catch (IOException | UnsatisfiedLinkError e) {
                first = first == null ? e : first;
            }
        }
        Platform.throwException(first);
    }

    private static void linkIn(File folder) throws IOException {
        String os = System.getProperty("os.name").toLowerCase(Locale.ROOT);
        String platform = os + "-" + System.getProperty("os.arch").replace("amd64", "x86_64");
        try (InputStream in = resource(platform + "/libtungsten_spark.so")) {
            File copy = LibraryCopy.createIn(folder);
            try {
                // The copy is made with streams because a channel would fail on an interrupted thread.
                try (OutputStream out = new FileOutputStream(copy)) {
                    IOUtils.copy(in, out);
                }
                System.load(copy.getAbsolutePath());
            } catch (IOException | UnsatisfiedLinkError e) {
                Files.deleteIfExists(copy.toPath());
                throw e;
            }
        }
    }

    private static void checkVersion() throws IOException {
        if (!Native.version().equals(jarVersion())) {
            throw new IOException("it is of version " + Native.version() + " and the classes are of " + jarVersion()
                    + "; keep one tungsten-spark.jar on the class path");
        }
    }

    private static InputStream resource(String name) throws IOException {
        InputStream in = NativeLibrary.class.getResourceAsStream("/dev/tungsten/spark/" + name);
        if (in == null) {
            throw new FileNotFoundException(
                    "the jar has no " + name + "; take the jar of `make dist`, or run `make jar` on this platform");
        }
        return in;
    }
}
