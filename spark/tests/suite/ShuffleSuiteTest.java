package dev.tungsten.spark;

import static org.junit.Assert.assertTrue;

import java.util.HashSet;
import java.util.Set;
import org.apache.logging.log4j.Level;
import org.apache.logging.log4j.core.config.Configurator;
import org.apache.spark.ShuffleSuite;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.junit.Test;
import org.scalatest.Args;
import org.scalatest.Status;
import org.scalatest.tools.Runner;

/** Spark's own suite, on our manager. */
public class ShuffleSuiteTest {
    private static int shuffles;
    private static int nativeShuffles;

    /** One is made for each of the suite's applications. */
    public static class Counter extends SparkListener {
        private final Set<Object> seen = new HashSet<>();

        @Override
        public void onStageCompleted(SparkListenerStageCompleted stage) {
            var info = stage.stageInfo();
            if (info.shuffleDepId().isDefined()
                    && info.failureReason().isEmpty()
                    && seen.add(info.shuffleDepId().get())) {
                shuffles++;
                nativeShuffles +=
                        info.accumulables().values().count(it -> it.name().contains(TungstenHandle.NATIVE_WRITES));
            }
        }
    }

    /** The suite with its default serializer. */
    @SuppressWarnings({"serial", "unchecked"})
    public static class Plain extends ShuffleSuite {
        @Override
        public void beforeAll() {
            super.beforeAll();
            conf().set("spark.shuffle.manager", App.MANAGER);
            conf().set("spark.extraListeners", Counter.class.getName());
            conf().set("spark.executor.extraClassPath", System.getProperty("spark.executor.extraClassPath"));
            conf().set("spark.ui.enabled", "false");
            // One test expects this class's warning, and our tests log nothing by default.
            Configurator.setLevel("org.apache.spark.ShuffleDependency", Level.WARN);
        }
    }

    /** The suite with a serializer that relocates. */
    @SuppressWarnings({"serial", "unchecked"})
    public static class Kryo extends Plain {
        @Override
        public Status runTest(String name, Args args) {
            // This one expects Java serialization to fail, without asking for it.
            boolean java = name.equals("sort with Java non serializable class - Java");
            conf().set("spark.serializer", "org.apache.spark.serializer." + (java ? "Java" : "Kryo") + "Serializer");
            return super.runTest(name, args);
        }
    }

    @Test
    public void withJavaSerialization() {
        run(Plain.class);
    }

    @Test
    public void withKryo() {
        run(Kryo.class);
    }

    private static void run(Class<?> suite) {
        shuffles = 0;
        nativeShuffles = 0;
        boolean passed = Runner.run(new String[] {"-oWNCXHLOPQ", "-s", suite.getName()});
        System.out.printf("%s: %d of %d shuffles were native%n", suite.getSimpleName(), nativeShuffles, shuffles);
        assertTrue(passed && nativeShuffles > 0);
    }
}
