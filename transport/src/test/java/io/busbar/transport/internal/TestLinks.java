package io.busbar.transport.internal;

import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.cuda.TestGpus;
import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.link.netty.NettyLink;
import io.busbar.transport.internal.link.netty.NettyOptions;
import io.busbar.transport.internal.link.ucx.UcxLibrary;
import io.busbar.transport.internal.link.ucx.UcxLink;
import io.busbar.transport.internal.link.ucx.UcxOptions;
import io.busbar.transport.internal.shard.ShardedTransport;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongSupplier;
import org.apache.spark.network.crypto.AuthClientBootstrap;
import org.apache.spark.network.crypto.AuthServerBootstrap;
import org.apache.spark.network.sasl.SecretKeyHolder;
import org.apache.spark.network.util.MapConfigProvider;
import org.apache.spark.network.util.TransportConf;

/** Real links for tests. Under {@code bin/busbar test --rdma}, UCX is on verbs, and all is slow. */
public final class TestLinks {
  public static final boolean ON_VERBS = Boolean.getBoolean("busbar.test.verbs");

  /** Matches the path of UCX's messages. */
  public static final String UCX_PATH = ON_VERBS ? "ucx/rc_verbs" : "ucx/(posix|sysv)";

  /** What to multiply deadlines by. */
  public static final int PATIENCE = ON_VERBS ? 10 : 1;

  /**
   * Two, so that peers fall to different shards; one where the queues of two could not be locked.
   */
  public static final int WORKERS = Long.getLong("busbar.test.lockedKib") == null ? 2 : 1;

  static final TransportConf CONF =
      new TransportConf(
          "shuffle",
          new MapConfigProvider(
              Map.of(
                  "spark.shuffle.io.serverThreads", "2", "spark.shuffle.io.clientThreads", "2")));

  private static final Gpu REAL_GPU = TestGpus.REAL ? TestGpus.open() : null;

  static {
    if (REAL_GPU != null) {
      // CUDA's context must outlive UCX, and tests close their own GPUs.
      REAL_GPU.driver().enter().close();
    }
  }

  public interface Source {
    Link open() throws IOException;
  }

  private TestLinks() {}

  public static Transport transport(String name, Duration timeout, List<Link> links)
      throws IOException {
    return transport(name, timeout, System::nanoTime, links);
  }

  static Transport transport(String name, Duration timeout, LongSupplier clock, List<Link> links)
      throws IOException {
    return new ShardedTransport(
        new TransportOptions(
            name,
            timeout,
            true,
            WORKERS,
            TransportOptions.Thresholds.MEASURED,
            false,
            FallbackListener.LOG_ONLY,
            clock),
        links);
  }

  public static UcxLink ucx() throws IOException {
    return UcxLink.open(ucxOptions(InetAddress.getLoopbackAddress(), UcxOptions.Network.ANY));
  }

  static UcxOptions ucxOptions(InetAddress address, UcxOptions.Network network) {
    Path home = Path.of(System.getProperty("busbar.test.ucxHome"));
    if (!Files.exists(home)) {
      assumeTrue(
          catchThrowable(() -> UcxLibrary.load(null)) == null, "needs UCX: run bin/busbar setup");
    }
    return new UcxOptions(Files.exists(home) ? home : null, address, network, WORKERS, REAL_GPU);
  }

  static SecretKeyHolder secret(String secret) {
    return new SecretKeyHolder() {
      @Override
      public String getSaslUser(String appId) {
        return "user";
      }

      @Override
      public String getSecretKey(String appId) {
        return secret;
      }
    };
  }

  /** Returns a link on loopback with Spark's authentication, and with these settings of Spark's. */
  public static Link authenticated(Map<String, String> settings, String password) {
    Map<String, String> all = new HashMap<>(settings);
    all.put("spark.shuffle.io.serverThreads", "2");
    all.put("spark.shuffle.io.clientThreads", "2");
    var conf = new TransportConf("shuffle", new MapConfigProvider(all));
    return new NettyLink(
        new NettyOptions(
            conf,
            "127.0.0.1",
            "127.0.0.1",
            0,
            0,
            List.of(new AuthServerBootstrap(conf, secret(password))),
            List.of(new AuthClientBootstrap(conf, "app", secret(password)))));
  }

  public static Link netty(String address) {
    return new NettyLink(new NettyOptions(CONF, address, address, 0, 0, List.of(), List.of()));
  }
}
