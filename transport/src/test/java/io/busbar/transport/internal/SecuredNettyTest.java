package io.busbar.transport.internal;

import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.link.Link;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.spark.network.util.MapConfigProvider;
import org.apache.spark.network.util.TransportConf;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Each of Spark's ciphers, under many frames at once in both directions. */
class SecuredNettyTest extends TransportFixture {
  private static final int[] SIZES = {0, 8, 5000, 32_768, 60_000, 70_000, 600_000};
  private static final String PASSWORD = "only-for-this-test";

  @Override
  Link newLink() {
    return TestLinks.netty("127.0.0.1");
  }

  @Override
  String path() {
    return "netty";
  }

  @ParameterizedTest
  @ValueSource(strings = {"AES/CTR/NoPadding", "AES/GCM/NoPadding"})
  void aesCarriesThem(String cipher) throws Exception {
    burst(Map.of("spark.network.crypto.enabled", "true", "spark.network.crypto.cipher", cipher));
  }

  @Test
  void saslCarriesThem() throws Exception {
    burst(
        Map.of(
            "spark.authenticate.enableSaslEncryption", "true",
            "spark.network.sasl.serverAlwaysEncrypt", "true"));
  }

  @Test
  void tlsCarriesThem(@TempDir Path folder) throws Exception {
    String keys = folder.resolve("keys.p12").toString();
    Process keytool =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "keytool").toString(),
                "-genkeypair",
                "-keyalg",
                "EC",
                "-dname",
                "CN=localhost",
                "-keystore",
                keys,
                "-storepass",
                PASSWORD)
            .start();
    assertThat(keytool.waitFor(WAIT, TimeUnit.NANOSECONDS)).isTrue();
    burst(
        Map.of(
            "spark.ssl.rpc.enabled", "true",
            "spark.ssl.rpc.keyStore", keys,
            "spark.ssl.rpc.keyStorePassword", PASSWORD,
            "spark.ssl.rpc.trustStore", keys,
            "spark.ssl.rpc.trustStorePassword", PASSWORD));
  }

  private void burst(Map<String, String> settings) throws Exception {
    timeout = TIMEOUT.multipliedBy(5);
    reconnect(List.of(secured(settings)), List.of(secured(settings)));
    if (settings.containsKey("spark.ssl.rpc.enabled")) {
      assertThat(atA.sockets()).as("sockets that would bypass TLS").isNull();
    } else {
      PolledSocket out = atA.sockets().connect(b.self(), atB.id(), 0);
      PooledBuffer target = buffer(3_000_000);
      PolledSocketsTest.move(out, filled(3_000_000, 1), atB.sockets().accept(a.self(), 0), target);
      assertHolds(target, 3_000_000, 1);
    }
    List<Transfer> transfers = new ArrayList<>();
    List<PooledBuffer> targets = new ArrayList<>();
    for (int tag = 0; tag < 10 * SIZES.length; tag++) {
      int bytes = SIZES[tag % SIZES.length];
      targets.add(buffer(bytes));
      boolean toB = tag % 2 == 0;
      transfers.add((toB ? atB : atA).receive((toB ? a : b).self(), tag, targets.get(tag)));
      transfers.add(
          toB
              ? sendToB(tag, filled(bytes, tag))
              : atB.send(a.self(), atA.id(), tag, MessageLabel.NONE, filled(bytes, tag)));
    }
    finish(transfers.toArray(Transfer[]::new));
    for (int tag = 0; tag < targets.size(); tag++) {
      assertHolds(targets.get(tag), SIZES[tag % SIZES.length], tag);
    }
    var part = new RpcReplyPart.InMemory(filled(3_000_000, 1));
    b.serve(
        1,
        "test",
        request -> {
          assertThat(request.replyPath().sendsFiles()).isFalse();
          request.reply(MessageLabel.NONE, List.of(part), false, () -> {});
        });
    try (RpcReply reply =
        RpcContract.replyOf(
            a.call(b.self(), 1, new byte[0], part.length(), pool, RpcCall.Listener.NONE))) {
      RpcContract.assertHolds(reply, part.length(), 1);
    }
  }

  private static Link secured(Map<String, String> settings) {
    var conf = new TransportConf("shuffle", new MapConfigProvider(settings));
    assertThat(conf.encryptionEnabled() || conf.saslEncryption() || conf.sslRpcEnabled()).isTrue();
    return TestLinks.authenticated(settings, PASSWORD);
  }
}
