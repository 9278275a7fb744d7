package dev.tungsten.spark;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.io.IOException;
import java.net.ServerSocket;
import java.util.concurrent.TimeUnit;
import org.apache.spark.SparkConf;
import org.apache.spark.deploy.ExternalShuffleService;
import org.apache.spark.scheduler.ExecutorDecommissionInfo;
import org.apache.spark.scheduler.cluster.CoarseGrainedSchedulerBackend;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.Timeout;
import scala.Option;

/** Packed output outlives the executor that wrote it, in the ways that clusters arrange. */
public class FleetTest {
    @Rule
    public final Timeout timeout = Timeout.seconds(600);

    private interface Departure {
        void await(App app) throws InterruptedException;
    }

    private static void readAfter(App app, Departure departure) throws InterruptedException {
        var noise = Jobs.noise(app, 8, 2000, n -> {});
        app.natively(noise::count);
        departure.await(app);
        Tally tally = app.tally(() -> assertEquals(Jobs.expectedDigest(8, 2000), Jobs.digest(noise)));
        assertEquals("no map task ran again", 0, tally.mapTasks);
    }

    @Test
    public void theShuffleServiceServesExecutorsThatDynamicAllocationRemoved()
            throws IOException, InterruptedException {
        String port;
        try (ServerSocket free = new ServerSocket(0)) {
            port = Integer.toString(free.getLocalPort());
        }
        SparkConf conf = new SparkConf()
                .set("spark.shuffle.service.port", port)
                .set("spark.shuffle.service.db.enabled", "false");
        var service =
                new ExternalShuffleService(conf, new org.apache.spark.SecurityManager(conf, Option.empty(), null));
        service.start();
        String served = "shuffle.service.enabled=true shuffle.readHostLocalDisk=false shuffle.service.port=" + port;
        String dynamic =
                "dynamicAllocation.enabled=true dynamicAllocation.executorIdleTimeout=2s dynamicAllocation.shuffleTracking.enabled=false";
        try (App app = App.tungsten(App.CLUSTER, App.KRYO, App.PACKED, served, dynamic)) {
            readAfter(app, running -> {
                while (!running.context.sc().getExecutorIds().isEmpty()) {
                    TimeUnit.MILLISECONDS.sleep(50);
                }
                TimeUnit.SECONDS.sleep(2);
            });
        } finally {
            service.stop();
        }
    }

    @Test
    public void aDecommissionedExecutorHandsItsOutputOver() throws InterruptedException {
        String settings =
                "decommission.enabled=true storage.decommission.enabled=true storage.decommission.shuffleBlocks.enabled=true";
        try (App app = RemoteFetchTest.cluster(
                App.PACKED, settings, "storage.decommission.replicationReattemptInterval=100ms")) {
            readAfter(app, running -> {
                var backend =
                        (CoarseGrainedSchedulerBackend) running.context.sc().schedulerBackend();
                var outputs = (org.apache.spark.MapOutputTrackerMaster)
                        running.context.env().mapOutputTracker();
                String writer = outputs.shuffleStatuses()
                        .apply(0)
                        .mapStatuses()[0]
                        .location()
                        .executorId();
                assertTrue(backend.decommissionExecutor(
                        writer, new ExecutorDecommissionInfo("test", Option.empty()), true, false));
                while (backend.getExecutorIds().contains(writer)) {
                    TimeUnit.MILLISECONDS.sleep(50);
                }
            });
        }
    }
}
