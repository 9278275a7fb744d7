package dev.tungsten.spark.read;

import java.io.InputStream;
import org.apache.spark.SparkEnv;
import org.apache.spark.serializer.SerializerManager;
import org.apache.spark.storage.BlockId;

/** What makes Spark's reader decode natively. It asks nothing of it but to wrap each fetched block. */
public final class NativeStreams extends SerializerManager {
  private final boolean packed;
  private final boolean inChunks;

  public NativeStreams(SparkEnv env, boolean packed, boolean inChunks) {
    super(env.serializer(), env.conf());
    this.packed = packed;
    this.inChunks = inChunks;
  }

  @Override
  public InputStream wrapStream(BlockId block, InputStream in) {
    DecodedStream decoded = new DecodedStream(in, packed);
    return inChunks ? new ChunkStream(decoded) : decoded;
  }
}
