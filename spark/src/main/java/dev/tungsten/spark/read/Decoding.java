package dev.tungsten.spark.read;

import dev.tungsten.spark.config.Settings;

/** What decodes a shuffle's blocks. */
public enum Decoding {
    /** The native decoder of the packed codec. */
    PACKED,
    /** The native decoder of LZ4. */
    LZ4,
    /** Spark's own codec, or none. */
    SPARK;

    public static Decoding of(Settings settings) {
        if (settings.codec.equals(Settings.PACKED)) {
            return PACKED;
        }
        return settings.codec.equals("lz4") && settings.blockSize <= BlockDecoder.MAX_BLOCK ? LZ4 : SPARK;
    }
}
