package dev.tungsten.spark.memory;

import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.management.MemoryType;
import java.lang.management.MemoryUsage;
import java.util.List;
import java.util.stream.Collectors;

/**
 * Whether the heap is nearly full of live objects. Spark counts only its own 60% of the heap, and a job whose objects
 * take more than the rest passes as long as execution memory lies idle. Our pages must not be what ends that job.
 */
final class HeapPressure {
    /** Spark's own memory, all in use, stays well below this part of the heap. */
    private static final double HIGH = 0.75;

    /** Whether the heap has ever been so full that the JVM freed pages which a task kept softly. */
    volatile boolean hasTakenPages;

    private final List<MemoryPoolMXBean> pools = ManagementFactory.getMemoryPoolMXBeans().stream()
            .filter(pool -> pool.getType() == MemoryType.HEAP)
            .collect(Collectors.toList());

    /** The bytes in use include garbage, and those that the last collection left may since have been freed, so both count. */
    boolean isHigh() {
        Runtime jvm = Runtime.getRuntime();
        double limit = HIGH * jvm.maxMemory();
        return jvm.totalMemory() - jvm.freeMemory() > limit && leftByCollections() > limit;
    }

    private long leftByCollections() {
        long bytes = 0;
        for (MemoryPoolMXBean pool : pools) {
            MemoryUsage usage = pool.getCollectionUsage();
            bytes += usage == null ? 0 : usage.getUsed();
        }
        return bytes;
    }
}
