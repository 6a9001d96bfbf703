package io.busbar.collectives.internal.shm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.busbar.memory.internal.RawMemory;
import io.busbar.memory.internal.pool.SharedSegment;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ShmRingBuffersTest {
  @ParameterizedTest
  @CsvSource({"8, 32768", "10, 32768", "37, 16384", "64, 32768", "256, 16384"})
  void neighboursHaveLargeFramesAndNoTwoRingBuffersOverlap(int ranks, int neighbourBytes) {
    SharedSegment inbox = ShmRingBuffers.newInbox();
    assumeTrue(inbox != null, "needs System V shared memory");
    long[] names = new long[ranks];
    Arrays.fill(names, inbox.name());

    try (var reader = new ShmRingBuffers(3, names, 32 << 10)) {
      for (int rank = 0; rank < ranks; rank++) {
        try (var writer = new ShmRingBuffers(rank, names, 32 << 10)) {
          for (ShmRingBuffer ring = writer.to(3); ring.hasRoom(); ) {
            int bytes = ring.payloadBytes();
            RawMemory.UNSAFE.setMemory(ring.payload(bytes), bytes, (byte) rank);
            ring.publish(rank, 0, bytes);
          }
        }
      }

      for (int rank = 0; rank < ranks; rank++) {
        ShmRingBuffer ring = reader.from(rank);
        byte[] expected = new byte[ring.payloadBytes()];
        Arrays.fill(expected, (byte) rank);
        int frames = 0;
        for (; ring.hasFrame(); ring.release(), frames++) {
          assertThat(ring.labelFirst()).isEqualTo(rank);
          assertThat(RawMemory.view(ring.payload(expected.length), (int) ring.length()))
              .isEqualTo(ByteBuffer.wrap(expected));
        }
        assertThat(frames).isEqualTo(8);
      }
      assertThat(List.of(2, 4, 3 ^ 4))
          .allMatch(rank -> reader.from(rank).payloadBytes() == neighbourBytes);
    } finally {
      inbox.unmap();
    }
  }
}
