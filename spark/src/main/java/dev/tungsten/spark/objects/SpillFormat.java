package dev.tungsten.spark.objects;

import java.io.File;
import java.util.function.Function;
import org.apache.spark.SparkEnv;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.DiskBlockManager;
import scala.Tuple2;

/** How the collection that Spark's reducer would have used writes its spills. */
public final class SpillFormat {
    final Serializer serializer;
    /** Makes a spill file. The kind of its {@code BlockId} decides which of Spark's settings compresses it. */
    final Function<DiskBlockManager, Tuple2<? extends BlockId, File>> newFile;

    private SpillFormat(Serializer serializer, Function<DiskBlockManager, Tuple2<? extends BlockId, File>> newFile) {
        this.serializer = serializer;
        this.newFile = newFile;
    }

    /**
     * By {@code spark.serializer} and {@code spark.shuffle.spill.compress}. The shuffle's own serializer may have been
     * chosen for its keys and values alone, and may lose a combiner's state.
     */
    public static SpillFormat ofCombiners() {
        return new SpillFormat(SparkEnv.get().serializer(), DiskBlockManager::createTempLocalBlock);
    }

    /** By the shuffle's serializer and {@code spark.shuffle.compress}. */
    public static SpillFormat ofSortedRecords(Serializer shuffles) {
        return new SpillFormat(shuffles, DiskBlockManager::createTempShuffleBlock);
    }
}
