package io.busbar.transport.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.busbar.memory.MemoryKind;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Map;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class WireFormatTest {
  private static final Header HEADER =
      new Header(
          Header.Type.DATA, MemoryKind.DEVICE, true, 0x01020304, 5, 6, 7, new Label(8, 9), 10, 11);

  private static byte[] encoded() {
    ByteBuffer bytes = ByteBuffer.allocate(Header.BYTES);
    HEADER.writeTo(bytes);
    return bytes.array();
  }

  @Test
  void theLayoutIsPinned() throws IOException {
    assertThat(HexFormat.of().formatHex(encoded()))
        .isEqualTo(
            "0100020101020304"
                + "0000000000000005"
                + "0000000000000006"
                + "0000000000000007"
                + "0000000000000008"
                + "0000000000000009"
                + "000000000000000a"
                + "0000000b");
    assertThat(Header.readFrom(ByteBuffer.wrap(encoded()))).isEqualTo(HEADER);
  }

  @Test
  void anUnknownVersionNamesTheFix() {
    assertThatThrownBy(() -> Header.readFrom(ByteBuffer.wrap(new byte[] {2})))
        .hasMessageContainingAll("version 2", "same Busbar jar");
  }

  @Test
  void everyTruncationIsAnError() {
    byte[] greeting = new Peer(1, "name", Map.of("netty", "host 1")).encode();
    for (int length = 0; length < Header.BYTES; length++) {
      var header = ByteBuffer.wrap(encoded(), 0, length);
      byte[] peer = Arrays.copyOf(greeting, length % greeting.length);
      assertThatThrownBy(() -> Header.readFrom(header)).isInstanceOf(IOException.class);
      assertThatThrownBy(() -> Peer.decode(peer)).isInstanceOf(IOException.class);
    }
  }

  @Property(seed = "1")
  void randomBytesAreAnError(@ForAll long seed) {
    byte[] bytes = TransportContract.pattern(Header.BYTES, seed);
    bytes[0] = Header.VERSION;
    assertThatThrownBy(() -> Header.readFrom(ByteBuffer.wrap(bytes)))
        .isInstanceOf(IOException.class);
    assertThatThrownBy(() -> Peer.decode(bytes)).isInstanceOf(IOException.class);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, -3, Integer.MAX_VALUE - 3})
  void sequenceNumbersAreTakenOnceInAnyOrderAcrossTheWrap(int first) throws IOException {
    SequenceWindow window = new SequenceWindow(first);
    for (int step : new int[] {2, 0, 5, 1, 4, 3, 7}) {
      window.accept(first + step);
      assertThatThrownBy(() -> window.accept(first + step)).hasMessageContaining("duplicate");
    }
    assertThatThrownBy(() -> window.accept(first + 6 + SequenceWindow.SIZE))
        .hasMessageContaining("outside");
    window.accept(first + 5 + SequenceWindow.SIZE);
  }
}
