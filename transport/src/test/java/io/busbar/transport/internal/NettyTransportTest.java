package io.busbar.transport.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.link.netty.NettyLink;
import io.busbar.transport.internal.link.netty.NettyOptions;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Map;
import org.apache.spark.network.client.TransportClientBootstrap;
import org.apache.spark.network.crypto.AuthClientBootstrap;
import org.apache.spark.network.crypto.AuthServerBootstrap;
import org.apache.spark.network.sasl.SecretKeyHolder;
import org.apache.spark.network.server.TransportServerBootstrap;
import org.apache.spark.network.util.TransportConf;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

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
      OutgoingMessage send =
          stranger.open("test").send(guarded.self(), inbox.id(), 1, MessageLabel.NONE, buffer(1));
      assertThatThrownBy(() -> finish(send)).hasMessageContaining("with guarded failed");
    }
    Transport friend = withSecret("friend", "sesame");
    PooledBuffer target = buffer(600_000);
    finish(
        friend
            .open("test")
            .send(guarded.self(), inbox.id(), 1, MessageLabel.NONE, filled(600_000, 1)),
        inbox.receive(friend.self(), 1, target));
    assertHolds(target, 600_000, 1);
  }

  @Test
  void peersThatNeverAnswerDoNotHoldUpOneThatDoes() throws Exception {
    Transport caller = withSecret("caller", "sesame");
    Transport friend = withSecret("friend", "sesame");
    Mailbox outbox = caller.open("test");
    Mailbox inbox = friend.open("test");
    // As with a stopped process, the kernel takes each connection and nobody reads it.
    try (var stopped = new ServerSocket(0, 50, InetAddress.getLoopbackAddress())) {
      Map<String, String> address =
          Map.of("netty", "127.0.0.1 " + stopped.getLocalPort() + " true");
      for (int id = 1; id <= 20; id++) {
        outbox.send(
            new Peer(id, "a stopped peer", address), inbox.id(), 1, MessageLabel.NONE, buffer(1));
      }
      finish(
          outbox.send(friend.self(), inbox.id(), 1, MessageLabel.NONE, buffer(1)),
          inbox.receive(caller.self(), 1, buffer(1)));
    }
  }

  private Transport withSecret(String name, String secret) throws IOException {
    SecretKeyHolder holder = TestLinks.secret(secret);
    Link link =
        link(
            List.of(new AuthServerBootstrap(CONF, holder)),
            List.of(new AuthClientBootstrap(CONF, "app", holder)));
    Transport transport = TestLinks.transport(name, TIMEOUT, List.of(link));
    toClose.add(transport);
    return transport;
  }

  private static Link link(
      List<TransportServerBootstrap> server, List<TransportClientBootstrap> client) {
    return new NettyLink(new NettyOptions(CONF, "127.0.0.1", "127.0.0.1", 0, 0, server, client));
  }

  @Test
  void theKernelSendsPartsOfFiles(@TempDir Path folder) throws Exception {
    int bytes = 3_000_001;
    Path path = Files.write(folder.resolve("data"), new byte[5]);
    Files.write(path, pattern(bytes, 1), StandardOpenOption.APPEND);
    try (FileChannel file = FileChannel.open(path)) {
      b.serve(
          SERVICE,
          "test",
          request -> {
            assertThat(request.replyPath().sendsFiles()).isTrue();
            request.reply(
                MessageLabel.NONE,
                List.of(new RpcReplyPart.InFile(file, 5, bytes)),
                false,
                ended::incrementAndGet);
          });
      for (int i = 0; i < 2; i++) {
        try (RpcReply reply = replyOf(call(bytes))) {
          assertHolds(reply, bytes, 1);
        }
      }
      eventually(() -> ended.get() == 2);
    }
  }
}
