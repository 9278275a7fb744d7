package dev.tungsten.spark.differential;

import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.SparkPlugin;

/**
 * Runs tasks under the application's class loader. Spark 4 caches generated classes by loader, so the driver and each
 * session's executor would otherwise all compile the same code.
 */
public final class SharedCode implements SparkPlugin {
    @Override
    public DriverPlugin driverPlugin() {
        return null;
    }

    @Override
    public ExecutorPlugin executorPlugin() {
        return new ExecutorPlugin() {
            @Override
            public void onTaskStart() {
                Thread.currentThread().setContextClassLoader(SharedCode.class.getClassLoader());
            }
        };
    }
}
