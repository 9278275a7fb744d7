package dev.tungsten.spark.report;

import com.codahale.metrics.Gauge;
import com.codahale.metrics.MetricRegistry;
import java.util.function.LongSupplier;
import org.apache.spark.metrics.source.Source;

/** Numbers for Spark's metrics system, which passes them to its sinks. */
public final class Gauges implements Source {
    private final String name;
    private final MetricRegistry registry = new MetricRegistry();

    public Gauges(String name) {
        this.name = name;
    }

    public Gauges add(String gauge, LongSupplier value) {
        registry.register(gauge, (Gauge<Long>) value::getAsLong);
        return this;
    }

    @Override
    public String sourceName() {
        return name;
    }

    @Override
    public MetricRegistry metricRegistry() {
        return registry;
    }
}
