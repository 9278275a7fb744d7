package dev.tungsten.spark;

import static org.junit.Assert.assertEquals;

import dev.tungsten.spark.config.ExecutorResources;
import dev.tungsten.spark.memory.NativeExecutor;
import java.util.List;
import org.apache.spark.resource.ExecutorResourceRequests;
import org.apache.spark.resource.ResourceProfile;
import org.apache.spark.resource.ResourceProfileBuilder;
import org.apache.spark.resource.TaskResourceRequests;
import org.junit.Test;

/** The native pool is sized from what an executor really has. */
public class ResourcesTest {
    @Test(timeout = 300_000)
    public void coresComeFromTheWorkerWhenNoSettingGivesThem() {
        try (App app = App.tungsten("master=local-cluster[1,7,1024]")) {
            assertEquals(
                    List.of(96L, 7L),
                    app.context
                            .parallelize(List.of(0), 1)
                            .map(n -> poolMibAndSlots())
                            .first());
        }
    }

    @Test(timeout = 300_000)
    public void anExecutorOfAnotherProfileGoesByThatProfile() {
        String dynamic = "dynamicAllocation.enabled=true dynamicAllocation.shuffleTracking.enabled=true";
        // Spark allows profiles on a local cluster only when it is told that this is a test.
        try (App app = App.tungsten("master=local-cluster[1,8,4096] executor.cores=1 testing=true", dynamic)) {
            ResourceProfile profile = new ResourceProfileBuilder()
                    .require(new ExecutorResourceRequests()
                            .cores(6)
                            .memory("600m")
                            .memoryOverhead("800m"))
                    .require(new TaskResourceRequests().cpus(2))
                    .build();
            var task = app.context
                    .parallelize(List.of(0), 1)
                    .map(n -> poolMibAndSlots())
                    .withResources(profile);
            assertEquals(List.of(200L, 3L), task.first());
        }
    }

    private static List<Long> poolMibAndSlots() {
        ExecutorResources resources = NativeExecutor.get().resources;
        return List.of(resources.poolBytes >> 20, (long) resources.taskSlots);
    }
}
