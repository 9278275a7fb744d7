package dev.tungsten.spark.jni;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Names the files that the library is unpacked into, and removes them. A copy stays for as long as its JVM runs,
 * because profilers read the names of functions from the file.
 */
final class LibraryCopy {
    /** The first number is the process that has loaded the copy. */
    private static final Pattern NAME = Pattern.compile("libtungsten_spark-(\\d+)-\\d+\\.so");

    private LibraryCopy() {}

    /** A new empty file. The JVM lets only one class loader load a given file, so each needs its own. */
    static File createIn(File folder) throws IOException {
        removeOrphans(folder);
        String process = new File("/proc/self").getCanonicalFile().getName();
        File copy = Files.createTempFile(folder.toPath(), "libtungsten_spark-" + process + "-", ".so")
                .toFile();
        copy.deleteOnExit();
        return copy;
    }

    /**
     * A JVM that is killed cannot remove its copy, so the next one does. If another container shares the folder, its
     * process looks dead from here. It then loses only the names in its profiles, since a loaded library needs no file.
     */
    private static void removeOrphans(File folder) {
        String[] names = folder.list();
        for (String name : names == null ? new String[0] : names) {
            Matcher copy = NAME.matcher(name);
            if (copy.matches() && !new File("/proc", copy.group(1)).exists()) {
                // Another user's copy cannot be removed, which is no error.
                new File(folder, name).delete();
            }
        }
    }
}
