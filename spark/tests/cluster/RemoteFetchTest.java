package dev.tungsten.spark;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.util.concurrent.TimeUnit;
import org.junit.Test;

/** Two executor processes read each other's output. */
public class RemoteFetchTest {
    static App cluster(String... settings) throws InterruptedException {
        App app = App.tungsten(App.CLUSTER, App.KRYO, "shuffle.readHostLocalDisk=false", String.join(" ", settings));
        while (app.context.sc().getExecutorIds().size() < 2) {
            TimeUnit.MILLISECONDS.sleep(50);
        }
        return app;
    }

    @Test(timeout = 300_000)
    public void aJoinEqualsStockSparks() throws InterruptedException {
        String expected;
        try (App app = App.stock()) {
            expected = App.result(app::notNatively, () -> Jobs.digest(app, Jobs.QUERIES.get("join")));
        }
        for (String codec : new String[] {"", App.PACKED}) {
            try (App app = cluster(codec)) {
                Tally tally = app.natively(() -> assertEquals(expected, Jobs.digest(app, Jobs.QUERIES.get("join"))));
                assertTrue(tally.remoteBytesRead > 0);
            }
        }
    }
}
