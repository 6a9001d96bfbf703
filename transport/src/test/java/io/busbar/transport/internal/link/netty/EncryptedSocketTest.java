package io.busbar.transport.internal.link.netty;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.busbar.memory.internal.RawMemory;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Test;

class EncryptedSocketTest {
  private static final int BYTES = 200_000;

  /** Returns what was written to it, at most so many bytes at a time. */
  private static final class Wire extends DetachedSocket {
    final ByteBuffer bytes = ByteBuffer.allocate(8 << 20);
    int step = Integer.MAX_VALUE;
    int readUpTo;
    boolean closed;

    @Override
    int read(long address, int maxBytes) {
      int count = Math.min(Math.min(step, maxBytes), bytes.position() - readUpTo);
      RawMemory.view(address, count).put(bytes.array(), readUpTo, count);
      readUpTo += count;
      return count == 0 && closed ? -1 : count;
    }

    @Override
    int write(long address, int maxBytes) {
      bytes.put(RawMemory.view(address, Math.min(step, maxBytes)));
      return Math.min(step, maxBytes);
    }

    @Override
    void close() {
      closed = true;
    }
  }

  private final Wire wire = new Wire();
  private final byte[] keys = EncryptedSocket.newKeys();
  private final EncryptedSocket writer = new EncryptedSocket(wire, keys, true);
  private final EncryptedSocket reader = new EncryptedSocket(wire, keys, false);
  private final ByteBuffer source = ByteBuffer.allocateDirect(BYTES);
  private final ByteBuffer target = ByteBuffer.allocateDirect(BYTES);
  private final long from = RawMemory.addressOf(source);
  private final long to = RawMemory.addressOf(target);

  @Test
  void allThatWasReportedWrittenArrivesThoughTheKernelTakesAFewBytesAtATime() throws IOException {
    var random = new Random(1);
    random.ints(BYTES / Integer.BYTES).forEach(source::putInt);
    for (int done = 0; done < BYTES; wire.step = random.nextInt(3000)) {
      done += writer.write(from + done, BYTES - done);
    }
    writer.close();

    for (int done = 0; done < BYTES; wire.step = 1 + random.nextInt(3000)) {
      int read = reader.read(to + done, Math.min(BYTES - done, 1 + random.nextInt(5000)));
      assertThat(read).isNotNegative();
      done += read;
    }

    assertThat(target).isEqualTo(source.flip());
    assertThat(reader.read(to, 1)).isEqualTo(-1);
  }

  @Test
  void equalPayloadsNeverLookAlikeAlsoAcrossAChangeOfKey() throws IOException {
    Set<Long> ciphertexts = new HashSet<>();
    int records = EncryptedSocket.RECORDS_PER_KEY + 10;
    source.putLong(0, 42);
    for (int i = 0; i < records; i++) {
      int start = wire.bytes.position();
      writer.write(from, Long.BYTES);
      ciphertexts.add(wire.bytes.getLong(start + Integer.BYTES));
      assertThat(reader.read(to, BYTES)).isEqualTo(Long.BYTES);
    }

    assertThat(ciphertexts).hasSize(records).doesNotContain(42L);
    assertThat(target.getLong(0)).isEqualTo(42);
  }

  @Test
  void aChangedRecordIsRefusedEveryTime() throws IOException {
    writer.write(from, 100);
    wire.bytes.array()[50] ^= 1;

    assertRefuses(reader, "has been changed");
    assertRefuses(reader, "has been changed");
  }

  @Test
  void aRepeatedOrReflectedRecordIsRefused() throws IOException {
    writer.write(from, 100);
    wire.bytes.put(Arrays.copyOf(wire.bytes.array(), wire.bytes.position()));

    assertThat(reader.read(to, BYTES)).isEqualTo(100);
    assertRefuses(reader, "has been changed");
    wire.readUpTo = 0;
    assertRefuses(writer, "has been changed");
  }

  @Test
  void aLengthBeyondTheLimitIsRefused() {
    wire.bytes.putInt(1 << 20);

    assertRefuses(reader, "claims to have 1048576 bytes");
  }

  private void assertRefuses(EncryptedSocket socket, String reason) {
    assertThatThrownBy(() -> socket.read(to, BYTES))
        .isInstanceOf(IOException.class)
        .hasMessageContaining(reason);
  }
}
