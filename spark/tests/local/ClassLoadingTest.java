package dev.tungsten.spark;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.util.List;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.BaseShuffleHandle;
import org.apache.spark.shuffle.ShuffleWriter;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec;
import org.apache.spark.sql.functions;
import org.junit.Test;

/** A task may see other classes than the shuffle manager does. */
public class ClassLoadingTest {
    private static final String JAR = System.getenv("TUNGSTEN_SPARK") + "/target/tungsten-spark.jar";

    @Test
    public void aSecondCopyOfTheJarChangesNothing() {
        for (String codec : List.of("", App.PACKED)) {
            try (App app = App.tungsten(codec, "jars=" + JAR, "executor.userClassPathFirst=true")) {
                var ids = app.sql.range(0, 100_000, 1, 2).repartition(4, functions.col("id"));
                var sum = ids.agg(functions.sum("id"));
                assertEquals(
                        4_999_950_000L, App.result(app::natively, sum::first).getLong(0));
                assertTrue(App.manager().hasDecoded());
            }
        }
    }

    @Test
    public void anUnknownHandleGetsTheWriterThatSparkWouldChoose() {
        try (App app = App.tungsten("sql.adaptive.enabled=false")) {
            var plan = app.sql.range(10).repartition(300).queryExecution().executedPlan();
            var handle = new Unknown<>(((ShuffleExchangeExec) plan).shuffleDependency());
            assertEquals(
                    "UnsafeShuffleWriter",
                    app.context
                            .parallelize(List.of(0), 1)
                            .map(n -> writerFor(handle))
                            .first());
        }
    }

    private static String writerFor(Unknown<?, ?, ?> handle) {
        TaskContext task = TaskContext.get();
        ShuffleWriter<?, ?> writer =
                App.manager().getWriter(handle, 0, task, task.taskMetrics().shuffleWriteMetrics());
        writer.stop(false);
        return writer.getClass().getSimpleName();
    }

    private static final class Unknown<K, V, C> extends BaseShuffleHandle<K, V, C> {
        private static final long serialVersionUID = 1;

        Unknown(ShuffleDependency<K, V, C> dependency) {
            super(dependency.shuffleId(), dependency);
        }
    }
}
