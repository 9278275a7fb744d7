package dev.tungsten.spark;

import static dev.tungsten.spark.Plans.PLUGIN;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import dev.tungsten.spark.report.DriverReport;
import dev.tungsten.spark.report.Startup;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.SparkEnv;
import org.apache.spark.scheduler.ReplayListenerBus;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerEnvironmentUpdate;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** What the driver says at the start and at the end, in its log, the event log and the metrics. */
public class ReportTest {
    private static final String SORT = "SELECT /*+ REPARTITION(2, id) */ id FROM range(0, 300000, 1, 3) SORT BY -id";

    @Rule
    public final TemporaryFolder temp = new TemporaryFolder();

    private static long gauge(String source, String name) {
        var registry =
                SparkEnv.get().metricsSystem().getSourcesByName(source).head().metricRegistry();
        return (Long) registry.getGauges().get(name).getValue();
    }

    /** The Spark properties that a history server would show, read by the code that it reads them with. */
    private static Map<String, String> shownProperties(Path log) throws IOException {
        Map<String, String> shown = new HashMap<>();
        ReplayListenerBus replay = new ReplayListenerBus();
        replay.addListener(new SparkListener() {
            @Override
            public void onEnvironmentUpdate(SparkListenerEnvironmentUpdate update) {
                shown.clear();
                var properties = update.environmentDetails().apply("Spark Properties");
                properties.foreach(property -> shown.put(property._1(), property._2()));
            }
        });
        try (InputStream events = Files.newInputStream(log)) {
            assertTrue(replay.replay(events, "test", false, line -> true));
        }
        return shown;
    }

    @Test
    public void whatExecutorsDidReachesTheLogTheEventLogAndTheMetrics() throws IOException {
        String logs = "eventLog.enabled=true eventLog.compress=false eventLog.rolling.enabled=false eventLog.dir="
                + temp.getRoot();
        String settings =
                "master=local-cluster[1,2,1024] sql.adaptive.enabled=false tungsten.memory=6m hadoop.my.password=hidden";
        try (Log start = new Log(Startup.class.getName());
                Log end = new Log(DriverReport.class.getName())) {
            try (App app = App.tungsten(PLUGIN, App.PACKED, logs, settings)) {
                app.tally(() -> app.sql.sql(SORT).collect());
                app.tally(() -> app.sql
                        .sql("SELECT first(make_interval(0, int(id))) FROM range(0, 9, 1, 2) GROUP BY id % 2")
                        .collect());
                assertEquals(
                        List.of(2L, 2L, 2L),
                        List.of(
                                gauge("tungsten", "sortTasks"),
                                gauge("tungsten", "spills"),
                                gauge("tungsten", "fallbacks")));
                assertEquals(6L << 20, (long) app.context
                        .parallelize(List.of(1))
                        .map(unused -> gauge("tungsten.pool", "bytes"))
                        .first());
            }
            assertEquals(1, start.lines.size());
            assertTrue(
                    start.lines.get(0),
                    start.lines
                            .get(0)
                            .matches(
                                    "Tungsten [0-9.]+: codec packed; operators sort, exchange, aggregate, window, topN, join, joinFilter; pool 6 MiB.*"));
            assertEquals(
                    end.lines.toString(),
                    1,
                    end.count(
                            "took: shuffles 2, sorts 1, exchanges 2, aggregates 0, windows 0, topNs 0, joins 0, join filters 0, map tasks 5, sorting tasks 2, partitioning tasks 5"));
            assertEquals(1, end.count("left to Spark: 2 of the aggregates: first holds the type interval"));

            Map<String, String> shown = shownProperties(temp.getRoot()
                    .listFiles((folder, name) -> name.startsWith("app-"))[0]
                    .toPath());
            assertEquals(start.lines.get(0), shown.get("spark.tungsten.report.setup"));
            assertEquals("5", shown.get("spark.tungsten.report.mapTasks"));
            assertEquals("2 aggregates: first holds the type interval", shown.get("spark.tungsten.report.fallback.1"));
            assertEquals("6m", shown.get("spark.tungsten.memory"));
            assertTrue(shown.get("spark.hadoop.my.password").contains("redacted"));
        }
    }

    @Test
    public void theManagerAloneReportsTasksThatFellBackAndThePoolInUse() {
        try (Log start = new Log(Startup.class.getName());
                Log end = new Log(DriverReport.class.getName())) {
            try (App app = App.tungsten("tungsten.memory=100k")) {
                app.notNatively(() -> app.sql.sql(SORT).collect());
            }
            assertEquals(1, start.count("codec lz4; operators off"));
            assertEquals(
                    end.lines.toString(),
                    1,
                    end.count("left to Spark: 3 of the map tasks: the native pool had too little room"));
        }
        try (App app = App.tungsten(App.KRYO)) {
            Jobs.noise(app, 1, 10, record -> assertTrue(gauge("tungsten.pool", "usedBytes") > 0))
                    .count();
            assertEquals(0, gauge("tungsten.pool", "usedBytes"));
        }
    }

    @Test
    public void aSettingThatDoesNothingGetsOneWarning() {
        try (Log log = new Log(Startup.class.getName());
                App app = App.tungsten(PLUGIN, "tungsten.codex=packed tungsten.Memory=8m tungsten.strict=true")) {
            app.sql.sql("SET spark.tungsten.sort.enabled=false");
            app.sql.sql("SET spark.tungsten.codec=packed");
            app.sql.sql("SELECT 1").collect();
            app.sql.sql("SELECT 2").collect();
            assertEquals(1, log.count("no setting spark.tungsten.codex. The nearest is spark.tungsten.codec"));
            assertEquals(1, log.count("no setting spark.tungsten.Memory. The nearest is spark.tungsten.memory"));
            assertEquals(
                    1,
                    log.count(
                            "no setting spark.tungsten.sort.enabled. The nearest is spark.tungsten.sql.sort.enabled"));
            assertEquals(1, log.count("Setting spark.tungsten.codec in a session does nothing"));
            assertEquals(log.lines.toString(), 5, log.lines.size());
        }
    }

    @Test
    public void besideAnotherManagerItSaysWhatIsOff() {
        try (Log start = new Log(Startup.class.getName());
                Log plugin = new Log(TungstenPlugin.class.getName())) {
            App.stock(PLUGIN, "sql.extensions=org.apache.comet.CometSparkSessionExtensions")
                    .close();
            assertEquals(1, start.count("shuffle off; operators sort, aggregate, window, topN, join, joinFilter;"));
            assertEquals(1, plugin.count("off, because spark.shuffle.manager is set to sort"));
            assertEquals(1, plugin.count("off wherever Comet has put its own"));
        }
    }
}
