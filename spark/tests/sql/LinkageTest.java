package dev.tungsten.spark;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import dev.tungsten.spark.versions.Linkage;
import dev.tungsten.spark.versions.Scala;
import dev.tungsten.spark.versions.SqlVersions;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import java.util.jar.JarFile;
import org.junit.Test;

/** Finds the calls that would not link with the Spark under test, even on paths that no other test takes. */
public class LinkageTest {
    private static final String OTHER_SCALA = "org.apache.spark.sql.tungsten" + (Scala.IS_2_12 ? "213" : "212");

    @Test
    public void everyMemberOfSparkAndScalaThatWeUseExists() throws IOException {
        SqlVersions.resolve();
        try (JarFile jar = new JarFile(System.getenv("TUNGSTEN_SPARK") + "/target/tungsten-spark.jar")) {
            List<String> classes = jar.stream()
                    .map(entry -> entry.getName().replace('/', '.'))
                    .filter(name -> name.endsWith(".class") && !name.startsWith(OTHER_SCALA))
                    .map(name -> name.substring(0, name.lastIndexOf('.')))
                    .toList();
            assertTrue(classes.size() > 100);
            assertEquals(Set.of(), Linkage.missingFrom(classes));
        }
    }

    /** The classes for the other Scala stand for a jar that meets a Spark which has changed. */
    @Test
    public void aMemberThatIsMissingIsFoundFromTheRuleThatLeadsToIt() {
        Set<String> missing = Linkage.missingFrom(List.of(OTHER_SCALA + ".plan.SortRule$"));
        assertTrue(
                missing.toString(), missing.stream().anyMatch(member -> member.contains("UnsafeProjection$.create")));
    }
}
