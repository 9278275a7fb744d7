package dev.tungsten.spark;

import dev.tungsten.spark.config.Settings;
import dev.tungsten.spark.read.DecodedStream;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.shuffle.BaseShuffleHandle;
import org.apache.spark.shuffle.ShuffleHandle;
import org.apache.spark.util.LongAccumulator;

/** A shuffle that Tungsten has taken. It travels from the driver to every task. */
final class TungstenHandle<K, V, C> extends BaseShuffleHandle<K, V, C> {
  static final String NATIVE_WRITES = "map tasks written by Tungsten";
  private static final long serialVersionUID = 1;

  /** Spark's own choice of writer, for a task that cannot use ours. */
  final ShuffleHandle stock;
  /** It is fixed here, so that writers and readers agree whatever their own settings. */
  final String codec;
  /** Whether its blocks are of a codec and a size that {@link DecodedStream} takes. */
  final boolean decodesNatively;
  /** The stage's page in Spark's UI shows it. */
  final LongAccumulator nativeWrites;

  TungstenHandle(ShuffleHandle stock, ShuffleDependency<K, V, C> dependency, Settings settings) {
    super(stock.shuffleId(), dependency);
    this.stock = stock;
    this.codec = settings.codec;
    this.decodesNatively = isPacked() || codec.equals("lz4") && settings.blockSize <= DecodedStream.MAX_BLOCK;
    this.nativeWrites = dependency.rdd().context().longAccumulator(NATIVE_WRITES);
  }

  /** Whether only the native library can write and read it. */
  boolean isPacked() {
    return codec.equals(Settings.PACKED);
  }
}
