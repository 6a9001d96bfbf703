package io.busbar.plugin.internal;

import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.pool.SharedSegment;
import io.busbar.plugin.internal.compat.SparkNetwork;
import io.busbar.plugin.internal.status.Fallbacks;
import io.busbar.transport.internal.Transport;
import io.busbar.transport.internal.TransportOptions;
import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.link.ProcessLocation;
import io.busbar.transport.internal.link.netty.NettyLink;
import io.busbar.transport.internal.link.netty.NettyOptions;
import io.busbar.transport.internal.link.ucx.RdmaDevices;
import io.busbar.transport.internal.link.ucx.UcxLibrary;
import io.busbar.transport.internal.link.ucx.UcxLink;
import io.busbar.transport.internal.link.ucx.UcxOptions;
import io.busbar.transport.internal.shard.ShardedTransport;
import java.io.IOException;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.spark.SecurityManager;
import org.apache.spark.SparkEnv;
import org.apache.spark.network.crypto.AuthClientBootstrap;
import org.apache.spark.network.crypto.AuthServerBootstrap;
import org.apache.spark.network.util.TransportConf;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Builds an executor's transport from its settings. */
final class TransportFactory {
  private static final Logger LOG = LoggerFactory.getLogger(TransportFactory.class);
  private static final int MAX_NETTY_THREADS = 8;
  private static final int MAX_PORT = 65535;

  /**
   * A running transport.
   *
   * @param ucx null if UCX is not in use
   * @param sharesMemory whether executors of one host map each other's memory
   * @param warning why the executor lacks a fast path that it could have, or null
   */
  record Started(
      Transport transport, @Nullable UcxLink ucx, boolean sharesMemory, @Nullable String warning) {}

  private TransportFactory() {}

  static Started start(Settings settings, SparkEnv env, List<Gpu> gpus, Fallbacks fallbacks)
      throws IOException {
    String host = env.blockManager().blockTransferService().hostName();
    Optional<String> chosen = Settings.INTERFACE.in(settings.conf());
    ListenAddress listening =
        chosen.isPresent()
            ? ListenAddress.on(chosen.get())
            : new ListenAddress(host, SparkNetwork.bindAddress(env).orElse(host));
    boolean ucxRequired = settings.transport() == Settings.TransportChoice.UCX;
    boolean hasPeers = !env.executorId().equals("driver");

    List<Link> links = new ArrayList<>();
    String warning = null;
    if (ucxRequired || (hasPeers && settings.transport() == Settings.TransportChoice.AUTO)) {
      try {
        UcxLink ucx = UcxLink.open(ucxOptions(settings, listening, gpus));
        links.add(ucx);
        if (ucx.hasUnusableRdma()) {
          warning = "Busbar uses " + ucx + ".";
          fallbacks.warn(LOG, warning);
        } else {
          LOG.info("Busbar uses {}.", ucx);
        }
      } catch (IOException e) {
        boolean canInstall = UcxLibrary.isPlatformSupported();
        String fix =
            canInstall
                ? "Install UCX (bin/busbar setup) and set " + Settings.UCX_HOME.key() + " to it"
                : "Set it to auto";
        if (ucxRequired) {
          throw new IOException(
              Settings.TRANSPORT.key() + " is ucx, but " + e.getMessage() + ". " + fix + ".", e);
        } else if (canInstall && wouldGainFromUcx(settings, gpus)) {
          warning =
              "Busbar uses Netty, because " + e.getMessage() + ". " + fix + " for the fast path.";
          fallbacks.warn(LOG, warning);
        } else {
          LOG.info("Busbar uses Netty, because {}.", e.getMessage());
        }
      }
    }
    // Beside UCX, Netty is the path of last resort, and so shares nothing.
    ProcessLocation location =
        links.isEmpty() && hasPeers && settings.transport() == Settings.TransportChoice.AUTO
            ? sharedLocation()
            : null;
    UcxLink ucx = links.isEmpty() ? null : (UcxLink) links.get(0);
    boolean nettyIsFastest = ucx == null || (!ucxRequired && !ucx.reachesOtherHosts());
    links.add(new NettyLink(nettyOptions(settings, env, listening), location, nettyIsFastest));
    var options =
        new TransportOptions(
            "executor " + env.executorId() + " on " + host,
            settings.timeout(),
            !ucxRequired,
            settings.transportWorkers(),
            TransportOptions.Thresholds.MEASURED,
            settings.alwaysStagesThroughHost(),
            fallbacks::warn,
            System::nanoTime);
    return new Started(
        new ShardedTransport(options, links),
        ucx,
        ucx != null ? ucx.hasSharedMemory() : location != null,
        warning);
  }

  /** Only RDMA and GPUs need UCX. A user who has named its folder expects it in any case. */
  private static boolean wouldGainFromUcx(Settings settings, List<Gpu> gpus) throws IOException {
    return Settings.UCX_HOME.in(settings.conf()).isPresent()
        || !gpus.isEmpty()
        || !RdmaDevices.ofThisHost().ports().isEmpty();
  }

  /** Returns where this process runs, or null if it cannot make shared memory. */
  private static @Nullable ProcessLocation sharedLocation() {
    try {
      SharedSegment trial = SharedSegment.create(1);
      if (trial == null) {
        return null;
      }
      trial.abandon();
      return ProcessLocation.ofThisProcess();
    } catch (IOException | LinkageError e) {
      LOG.info("Busbar shares no memory with other executors: {}", e.toString());
      return null;
    }
  }

  private static UcxOptions ucxOptions(Settings settings, ListenAddress listening, List<Gpu> gpus)
      throws IOException {
    int port = Settings.UCX_PORT.in(settings.conf()).orElse(0);
    return new UcxOptions(
        Settings.UCX_HOME.in(settings.conf()).orElse(null),
        InetAddress.getByName(listening.bindAddress()),
        port,
        Math.min(MAX_PORT, port + settings.portRetries()),
        settings.ucxNetwork(),
        settings.transportWorkers(),
        gpus);
  }

  private static NettyOptions nettyOptions(
      Settings settings, SparkEnv env, ListenAddress listening) {
    SecurityManager security = env.securityManager();
    TransportConf conf =
        SparkNetwork.transportConf(env, Math.min(MAX_NETTY_THREADS, settings.executorCores()));
    boolean authenticate = security.isAuthenticationEnabled();
    return new NettyOptions(
        conf,
        listening.bindAddress(),
        listening.host(),
        Settings.PORT.in(settings.conf()).orElse(0),
        settings.portRetries(),
        authenticate ? List.of(new AuthServerBootstrap(conf, security)) : List.of(),
        authenticate ? List.of(new AuthClientBootstrap(conf, "busbar", security)) : List.of());
  }
}
