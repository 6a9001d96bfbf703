package io.busbar.transport.internal;

import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.link.ProcessLocation;
import io.busbar.transport.internal.link.netty.NettyLink;
import io.busbar.transport.internal.link.netty.NettyOptions;
import java.io.IOException;
import java.util.List;

/** Executors of one host without UCX: Netty carries the messages, and the data is mapped. */
class MappedNettyTransportTest extends TransportContract {
  @Override
  Link newLink() throws IOException {
    return new NettyLink(
        new NettyOptions(TestLinks.CONF, "127.0.0.1", "127.0.0.1", 0, 0, List.of(), List.of()),
        ProcessLocation.ofThisProcess(),
        true);
  }

  @Override
  String oneSidedPath() {
    return "netty/mapped";
  }

  @Override
  String path() {
    return "netty";
  }
}
