package dev.tungsten.spark.memory;

import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.management.MemoryType;
import java.lang.management.MemoryUsage;
import java.util.List;
import java.util.stream.Collectors;

/**
 * Whether the heap is nearly full of live objects. Spark accounts only for its own part of the heap, 60% by default. A
 * job whose objects take more than the rest still succeeds while execution memory is unused, so our pages must not make
 * it run out of heap.
 */
final class HeapPressure {
    /** Spark's own memory, all in use, stays well below this part of the heap. */
    private static final double HIGH = 0.75;

    /** Whether the heap has ever been so full that the JVM freed pages which a task kept softly. */
    volatile boolean hasTakenPages;

    private final List<MemoryPoolMXBean> pools = ManagementFactory.getMemoryPoolMXBeans().stream()
            .filter(pool -> pool.getType() == MemoryType.HEAP)
            .collect(Collectors.toList());

    /**
     * Both measures must be high: the bytes in use include garbage, and what the last collection left may since have
     * been freed.
     */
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
