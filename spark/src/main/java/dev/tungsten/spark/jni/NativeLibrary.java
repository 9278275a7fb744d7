package dev.tungsten.spark.jni;

import java.io.BufferedReader;
import java.io.File;
import java.io.FileNotFoundException;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.Locale;
import java.util.Optional;
import org.apache.commons.io.IOUtils;

/** Loads the native library out of the jar. */
public final class NativeLibrary {
  private static boolean linked;
  private static boolean checked;
  /** Why linking failed. It is kept, since unpacking the library again for every task would slow the fallback. */
  private static LinkageError refusal;

  private NativeLibrary() {}

  /** Returns why the library cannot be used, if it cannot. After an I/O error the next call tries again. */
  public static synchronized Optional<String> load() {
    if (refusal != null) {
      return obstacle(refusal);
    }
    try {
      if (!linked) {
        link();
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

  private static void link() throws IOException {
    String os = System.getProperty("os.name").toLowerCase(Locale.ROOT);
    String platform = os + "-" + System.getProperty("os.arch").replace("amd64", "x86_64");
    // The JVM lets only one class loader load a given file, so each gets a copy under a new name. The copy is
    // made with streams because a channel would fail on an interrupted thread.
    File copy = Files.createTempFile("tungsten", ".so").toFile();
    try {
      try (InputStream in = resource(platform + "/libtungsten_spark.so");
          OutputStream out = new FileOutputStream(copy)) {
        IOUtils.copy(in, out);
      }
      System.load(copy.getAbsolutePath());
    } finally {
      Files.delete(copy.toPath());
    }
  }

  private static void checkVersion() throws IOException {
    try (BufferedReader in =
        new BufferedReader(new InputStreamReader(resource("version"), StandardCharsets.UTF_8))) {
      String expected = in.readLine();
      if (!Native.version().equals(expected)) {
        throw new IOException(
            "it is of version " + Native.version() + " and the classes are of " + expected
                + "; keep one tungsten-spark.jar on the class path");
      }
    }
  }

  private static InputStream resource(String name) throws IOException {
    InputStream in = NativeLibrary.class.getResourceAsStream("/dev/tungsten/spark/" + name);
    if (in == null) {
      throw new FileNotFoundException("the jar has no " + name + "; run `make jar` on this platform");
    }
    return in;
  }
}
