package dev.tungsten.spark.read;

import java.io.InputStream;
import org.apache.spark.SparkEnv;
import org.apache.spark.serializer.SerializerManager;
import org.apache.spark.storage.BlockId;

/** Makes one of Spark's own readers decode natively. All that it asks of this class is to wrap each fetched block. */
final class DecodingStreams extends SerializerManager {
    private final SerializerManager sparks;
    private final BlockDecoder decoder;

    DecodingStreams(SparkEnv env, boolean packed) {
        super(env.serializer(), env.conf());
        sparks = env.serializerManager();
        decoder = new BlockDecoder(packed);
    }

    @Override
    public InputStream wrapStream(BlockId block, InputStream in) {
        return new DecodedStream(sparks.wrapForEncryption(in), decoder);
    }
}
