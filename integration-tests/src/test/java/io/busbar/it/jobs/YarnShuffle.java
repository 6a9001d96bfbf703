package io.busbar.it.jobs;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.yarn.server.api.ApplicationInitializationContext;
import org.apache.hadoop.yarn.server.api.ApplicationTerminationContext;
import org.apache.hadoop.yarn.server.api.AuxiliaryService;
import org.apache.spark.network.TransportContext;
import org.apache.spark.network.crypto.AuthServerBootstrap;
import org.apache.spark.network.sasl.ShuffleSecretManager;
import org.apache.spark.network.server.TransportServer;
import org.apache.spark.network.shuffle.ExternalBlockHandler;
import org.apache.spark.network.util.MapConfigProvider;
import org.apache.spark.network.util.TransportConf;

/**
 * Runs Spark's own block server in a NodeManager, with authentication. It stands in for the wrapper
 * in Spark's YARN shuffle jar, which PySpark's distribution lacks, and has none of its recovery.
 */
public final class YarnShuffle extends AuxiliaryService {
  private static final int PORT = 7337;

  private final ShuffleSecretManager secrets = new ShuffleSecretManager();
  private final ExternalBlockHandler blocks;
  private final TransportServer server;

  public YarnShuffle() throws IOException {
    super("spark_shuffle");
    var conf = new TransportConf("shuffle", new MapConfigProvider(Map.of()));
    blocks = new ExternalBlockHandler(conf, null);
    server =
        new TransportContext(conf, blocks, true)
            .createServer(PORT, List.of(new AuthServerBootstrap(conf, secrets)));
  }

  @Override
  public void initializeApplication(ApplicationInitializationContext application) {
    secrets.registerApp(
        application.getApplicationId().toString(), application.getApplicationDataForService());
  }

  @Override
  public void stopApplication(ApplicationTerminationContext application) {
    secrets.unregisterApp(application.getApplicationId().toString());
    blocks.applicationRemoved(application.getApplicationId().toString(), false);
  }

  @Override
  public ByteBuffer getMetaData() {
    return ByteBuffer.allocate(0);
  }

  @Override
  protected void serviceStop() {
    server.close();
  }
}
