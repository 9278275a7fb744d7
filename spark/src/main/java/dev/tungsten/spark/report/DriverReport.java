package dev.tungsten.spark.report;

import dev.tungsten.spark.versions.Scala;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerApplicationEnd;
import org.apache.spark.scheduler.SparkListenerJobEnd;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Adds up what the driver decides and what tasks report, for the log, the event log and the driver's metrics. */
public final class DriverReport {
    private static final Logger LOG = LoggerFactory.getLogger(DriverReport.class);
    /** An application that never ends, or is killed, still leaves its figures in the event log this often. */
    private static final long SAVE_PERIOD_NANOS = TimeUnit.MINUTES.toNanos(10);

    private static DriverReport current;

    /** Shuffle handles and operators carry this to their tasks, which report through it. */
    public final TaskReport tasks;

    private final SparkContext spark;
    private final Totals totals = new Totals();

    private DriverReport(SparkContext spark) {
        this.spark = spark;
        tasks = new TaskReport(spark.collectionAccumulator());
        Gauges gauges = new Gauges("tungsten");
        Totals.NAMES.forEach(name -> gauges.add(name, () -> totals.get(name)));
        spark.env().metricsSystem().registerSource(gauges);
        // On the event log's own thread, the last figures are written before Spark closes the log.
        spark.listenerBus().addToEventLogQueue(new Listener());
    }

    /** The report of a running application, begun on first use. */
    public static synchronized DriverReport of(SparkContext spark) {
        if (current == null || current.spark != spark) {
            current = new DriverReport(spark);
        }
        return current;
    }

    /** What the summary would say now. Asking does not begin a report where Tungsten is off. */
    public static Map<String, Object> summaryOf(SparkContext spark) {
        Map<String, Object> summary = new LinkedHashMap<>();
        if (Startup.isOn(spark.conf())) {
            DriverReport report = of(spark);
            report.collect();
            summary.put("setup", Startup.describe(spark.conf()));
            summary.putAll(report.totals.snapshot());
        } else {
            summary.put("setup", "Tungsten is off");
            summary.putAll(new Totals().snapshot());
        }
        return summary;
    }

    public void took(Work work) {
        totals.add(work.key, 1);
    }

    public void left(Work work, String reason) {
        totals.add(Totals.fallback(work, reason), 1);
    }

    /**
     * Empties the accumulator, which would otherwise grow with every task. Spark merges into it under the same lock.
     */
    private void collect() {
        synchronized (tasks.counts) {
            tasks.counts.value().forEach(count -> totals.add(count._1(), count._2()));
            tasks.counts.reset();
        }
    }

    private void log() {
        long spilled = totals.get(Totals.SPILLED_BYTES);
        LOG.info(
                "Tungsten took: {}. Spilled: {} MiB. Fallbacks: {}",
                totals.taken(),
                spilled >> 20,
                totals.get(Totals.FALLBACKS));
        totals.fallbacks()
                .forEach(fallback -> LOG.info("Tungsten left to Spark: {}", fallback.replaceFirst(" ", " of the ")));
    }

    private void save() {
        Map<String, String> facts = new LinkedHashMap<>();
        facts.put("setup", Startup.describe(spark.conf()));
        Totals.NAMES.forEach(name -> facts.put(name, Long.toString(totals.get(name))));
        List<String> fallbacks = totals.fallbacks();
        for (int i = 0; i < fallbacks.size(); i++) {
            facts.put("fallback." + (i + 1), fallbacks.get(i));
        }
        try {
            Scala.<BiConsumer<SparkContext, Map<String, String>>>instance("report.EventLog")
                    .accept(spark, facts);
        } catch (LinkageError e) {
            LOG.warn("Tungsten's report is not in the event log: {}", e.toString());
        }
    }

    private final class Listener extends SparkListener {
        private long nextSave = System.nanoTime();

        @Override
        public void onTaskEnd(SparkListenerTaskEnd end) {
            collect();
        }

        @Override
        public void onJobEnd(SparkListenerJobEnd end) {
            if (System.nanoTime() - nextSave >= 0) {
                nextSave = System.nanoTime() + SAVE_PERIOD_NANOS;
                save();
            }
        }

        @Override
        public void onApplicationEnd(SparkListenerApplicationEnd end) {
            collect();
            log();
            save();
        }
    }
}
