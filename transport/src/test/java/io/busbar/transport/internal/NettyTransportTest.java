package io.busbar.transport.internal;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.busbar.memory.internal.PooledBuffer;
import io.busbar.transport.internal.netty.NettyLink;
import io.busbar.transport.internal.netty.NettyOptions;
import java.io.IOException;
import java.util.List;
import org.apache.spark.network.client.TransportClientBootstrap;
import org.apache.spark.network.crypto.AuthClientBootstrap;
import org.apache.spark.network.crypto.AuthServerBootstrap;
import org.apache.spark.network.sasl.SecretKeyHolder;
import org.apache.spark.network.server.TransportServerBootstrap;
import org.apache.spark.network.util.TransportConf;
import org.junit.jupiter.api.Test;

class NettyTransportTest extends TransportContract {
  private static final TransportConf CONF = TestLinks.CONF;

  @Override
  Link newLink() {
    return TestLinks.netty("127.0.0.1");
  }

  @Override
  String oneSidedPath() {
    return "netty";
  }

  @Override
  String path() {
    return "netty";
  }

  @Test
  void onlyAPeerWithTheSecretIsHeard() throws Exception {
    Transport guarded = withSecret("guarded", "sesame");
    Mailbox inbox = guarded.open("test");
    for (Transport stranger : List.of(a, withSecret("guesser", "barley"))) {
      Transfer send =
          stranger.open("test").send(guarded.self(), inbox.id(), 1, Label.NONE, buffer(1));
      assertThatThrownBy(() -> finish(send)).hasMessageContaining("with guarded failed");
    }
    Transport friend = withSecret("friend", "sesame");
    PooledBuffer target = buffer(600_000);
    finish(
        friend.open("test").send(guarded.self(), inbox.id(), 1, Label.NONE, filled(600_000, 1)),
        inbox.receive(friend.self(), 1, target));
    assertHolds(target, 600_000, 1);
  }

  private Transport withSecret(String name, String secret) throws IOException {
    SecretKeyHolder holder =
        new SecretKeyHolder() {
          @Override
          public String getSaslUser(String appId) {
            return "user";
          }

          @Override
          public String getSecretKey(String appId) {
            return secret;
          }
        };
    Link link =
        link(
            List.of(new AuthServerBootstrap(CONF, holder)),
            List.of(new AuthClientBootstrap(CONF, "app", holder)));
    Transport transport =
        new LinkTransport(new LinkTransport.Options(name, TIMEOUT, true), List.of(link));
    toClose.add(transport);
    return transport;
  }

  private static Link link(
      List<TransportServerBootstrap> server, List<TransportClientBootstrap> client) {
    return new NettyLink(new NettyOptions(CONF, "127.0.0.1", "127.0.0.1", 0, 0, server, client));
  }
}
