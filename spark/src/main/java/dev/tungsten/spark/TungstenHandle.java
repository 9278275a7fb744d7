package dev.tungsten.spark;

import dev.tungsten.spark.config.Settings;
import dev.tungsten.spark.read.Decoding;
import dev.tungsten.spark.report.TaskReport;
import dev.tungsten.spark.report.Work;
import java.util.function.Supplier;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.shuffle.BaseShuffleHandle;
import org.apache.spark.shuffle.ShuffleHandle;
import org.apache.spark.util.CollectionAccumulator;
import org.apache.spark.util.LongAccumulator;
import scala.Tuple2;

/**
 * A shuffle that Tungsten has taken. It travels from the driver to every task.
 *
 * <p>A task's class loader may hold a second copy of this class, which {@code instanceof} would miss. So a handle is
 * known by its class's name, and hands its fields to another copy through types that all loaders share.
 */
final class TungstenHandle<K, V, C> extends BaseShuffleHandle<K, V, C> implements Supplier<Object[]> {
    static final String NATIVE_WRITES = "map tasks written by Tungsten";
    /** Raise it when the fields change, so that the jars of two releases refuse each other's handles. */
    private static final long serialVersionUID = 2;

    /** The codec is fixed here, so that writers and readers agree whatever their own settings. */
    final String codec;

    final Decoding decoding;
    /** Counts the map tasks that Tungsten wrote, for the stage's page in Spark's UI. */
    final LongAccumulator nativeWrites;

    final TaskReport report;

    TungstenHandle(int shuffleId, ShuffleDependency<K, V, C> dependency, Settings settings, TaskReport report) {
        super(shuffleId, dependency);
        codec = settings.codec;
        decoding = Decoding.of(settings);
        nativeWrites = dependency.rdd().context().longAccumulator(NATIVE_WRITES);
        this.report = report;
    }

    @SuppressWarnings("unchecked")
    private TungstenHandle(BaseShuffleHandle<K, V, C> other, Object[] fields) {
        super(other.shuffleId(), other.dependency());
        codec = (String) fields[0];
        decoding = Decoding.valueOf((String) fields[1]);
        nativeWrites = (LongAccumulator) fields[2];
        report = new TaskReport((CollectionAccumulator<Tuple2<String, Long>>) fields[3]);
    }

    /** Returns {@code handle} as this loader's class, or null if the shuffle is not Tungsten's. */
    @SuppressWarnings("unchecked")
    static <K, V, C> TungstenHandle<K, V, C> of(ShuffleHandle handle) {
        if (!handle.getClass().getName().equals(TungstenHandle.class.getName())) {
            return null;
        }
        return new TungstenHandle<>((BaseShuffleHandle<K, V, C>) handle, ((Supplier<Object[]>) handle).get());
    }

    @Override
    public Object[] get() {
        return new Object[] {codec, decoding.name(), nativeWrites, report.counts};
    }

    /** Counts a map task that Tungsten has written. */
    void countWrite(long spilledBytes) {
        nativeWrites.add(1);
        report.took(Work.MAP_TASK);
        report.spilled(spilledBytes);
    }

    /** Whether only the native library can write and read it. */
    boolean isPacked() {
        return decoding == Decoding.PACKED;
    }
}
