package dev.tungsten.spark;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import org.apache.hadoop.yarn.server.api.ApplicationInitializationContext;
import org.apache.hadoop.yarn.server.api.ApplicationTerminationContext;
import org.apache.hadoop.yarn.server.api.AuxiliaryService;
import org.apache.spark.network.TransportContext;
import org.apache.spark.network.server.TransportServer;
import org.apache.spark.network.shuffle.ExternalBlockHandler;
import org.apache.spark.network.shuffle.RemoteBlockPushResolver;
import org.apache.spark.network.util.MapConfigProvider;
import org.apache.spark.network.util.TransportConf;

/**
 * Runs Spark's block server and its merger of pushed blocks in a node manager, as `YarnShuffleService` does, which
 * PySpark lacks. Our nodes have one address and Spark has one port for the service, so the nodes share a server.
 */
public final class ShuffleService extends AuxiliaryService {
    private static final int SPARKS_DEFAULT_PORT = 7337;
    private static TransportServer server;

    public ShuffleService() {
        super("spark_shuffle");
    }

    @Override
    protected void serviceStart() throws IOException {
        if (server == null) {
            var conf = new TransportConf("shuffle", MapConfigProvider.EMPTY);
            var blocks = new ExternalBlockHandler(conf, null, new RemoteBlockPushResolver(conf, null));
            server = new TransportContext(conf, blocks).createServer("127.0.0.1", SPARKS_DEFAULT_PORT, List.of());
        }
    }

    @Override
    protected void serviceStop() {
        if (server != null) {
            server.close();
            server = null;
        }
    }

    @Override
    public void initializeApplication(ApplicationInitializationContext application) {}

    @Override
    public void stopApplication(ApplicationTerminationContext application) {}

    @Override
    public ByteBuffer getMetaData() {
        return ByteBuffer.allocate(0);
    }
}
