package io.busbar.transport.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.busbar.memory.MemoryKind;
import io.busbar.transport.internal.link.MessageHeader;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class WireFormatTest {
  private static final String COMMON =
      "01020304"
          + "0000000000000005"
          + "0000000000000006"
          + "0000000000000007"
          + "0000000000000008"
          + "0000000000000009"
          + "000000000000000a"
          + "0000000b";

  private static byte[] encoded(MessageHeader.Type type) {
    MessageHeader header = new MessageHeader().reset(type, 7);
    header.kind = MemoryKind.DEVICE;
    header.rendezvous = true;
    header.sequence = 0x01020304;
    header.sender = 5;
    header.mailbox = 6;
    header.labelFirst = 8;
    header.labelSecond = 9;
    header.length = 10;
    header.epoch = 11;
    header.memory = 12;
    header.offset = 13;
    header.span = 14;
    header.generation = 15;
    return encoded(header);
  }

  private static byte[] encoded(MessageHeader header) {
    ByteBuffer bytes = ByteBuffer.allocate(MessageHeader.MAX_BYTES);
    header.writeTo(bytes);
    return Arrays.copyOf(bytes.array(), bytes.position());
  }

  @Test
  void theLayoutIsPinned() throws IOException {
    assertThat(HexFormat.of().formatHex(encoded(MessageHeader.Type.DATA)))
        .isEqualTo("02000201" + COMMON);
    assertThat(HexFormat.of().formatHex(encoded(MessageHeader.Type.PUT)))
        .isEqualTo(
            "02110201"
                + COMMON
                + "000000000000000c"
                + "000000000000000d"
                + "000000000000000e"
                + "0000000f");
    assertThat(Arrays.toString(MessageHeader.Type.values()))
        .isEqualTo(
            "[DATA, HELLO, PING, PONG, WINDOW, CREDIT, RETURN, ACCEPT, REVOKE, RELEASE, WAKE,"
                + " REQUEST, NO_SERVICE, READ, CONFIRM, LEASE, STAGED, PUT, GRANT, PIECE, LEASED]");
    for (byte[] bytes :
        List.of(encoded(MessageHeader.Type.DATA), encoded(MessageHeader.Type.PUT))) {
      assertThat(encoded(new MessageHeader().readFrom(ByteBuffer.wrap(bytes)).copy()))
          .isEqualTo(bytes);
    }
  }

  @Test
  void anUnknownVersionNamesTheFix() {
    assertThatThrownBy(() -> new MessageHeader().readFrom(ByteBuffer.wrap(new byte[] {1})))
        .hasMessageContainingAll("version 1", "same Busbar jar");
  }

  @Test
  void everyTruncationIsAnError() {
    byte[] hello = new Peer(1, "name", Map.of("netty", "host 1")).encode();
    for (int length = 0; length < MessageHeader.MAX_BYTES; length++) {
      var header = ByteBuffer.wrap(encoded(MessageHeader.Type.PUT), 0, length);
      byte[] peer = Arrays.copyOf(hello, length % hello.length);
      assertThatThrownBy(() -> new MessageHeader().readFrom(header))
          .isInstanceOf(IOException.class);
      assertThatThrownBy(() -> Peer.decode(peer)).isInstanceOf(IOException.class);
    }
  }

  @Property(seed = "1")
  void randomBytesAreAnError(@ForAll long seed) {
    byte[] bytes = TransportFixture.pattern(MessageHeader.MAX_BYTES, seed);
    bytes[0] = MessageHeader.VERSION;
    assertThatThrownBy(() -> new MessageHeader().readFrom(ByteBuffer.wrap(bytes)))
        .isInstanceOf(IOException.class);
    assertThatThrownBy(() -> Peer.decode(bytes)).isInstanceOf(IOException.class);
  }
}
