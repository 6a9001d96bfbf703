package io.busbar.transport.internal.link.netty;

import java.util.List;
import org.apache.spark.network.client.TransportClientBootstrap;
import org.apache.spark.network.server.TransportServerBootstrap;
import org.apache.spark.network.util.TransportConf;

/**
 * Where a {@link NettyLink} listens, and Spark's bootstraps that authenticate and encrypt its
 * connections.
 *
 * @param host the name by which peers reach this process
 * @param port the first port to try, or 0 for any
 * @param portRetries how many of the following ports to try
 */
public record NettyOptions(
    TransportConf conf,
    String bindAddress,
    String host,
    int port,
    int portRetries,
    List<TransportServerBootstrap> serverBootstraps,
    List<TransportClientBootstrap> clientBootstraps) {}
