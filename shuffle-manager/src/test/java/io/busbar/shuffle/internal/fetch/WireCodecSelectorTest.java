package io.busbar.shuffle.internal.fetch;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class WireCodecSelectorTest {
  private static final int BYTES = 1_000_000;

  private final WireCodecSelector speed = new WireCodecSelector();

  @Test
  void aBusyCpuAndSmallRepliesDoNotMakeALinkSlow() {
    for (int i = 0; i < 100; i++) {
      speed.record(speed.arrivedBytes(), BYTES, i % 3 == 0 ? 1_000_000 : 50_000_000);
      speed.record(speed.arrivedBytes(), 1000, 50_000_000);
      assertThat(speed.codec()).isEqualTo(WireCodec.NONE);
    }
  }

  @Test
  void repliesThatQueueOnAFastLinkDoNotEither() {
    for (int i = 1; i <= 100; i++) {
      speed.record(0, BYTES, i * 1_000_000L);
    }
    assertThat(speed.codec()).isEqualTo(WireCodec.NONE);
  }

  @Test
  void theCodecFollowsTheLinkAndNotOneOutlier() {
    arrive(16, 8_000_000);
    assertThat(speed.codec()).isEqualTo(WireCodec.NONE);
    arrive(16, 40_000_000);
    arrive(2, 1_000_000);
    assertThat(speed.codec()).isEqualTo(WireCodec.ZSTD);
    arrive(9, 1_000_000);
    assertThat(speed.codec()).isEqualTo(WireCodec.NONE);
  }

  private void arrive(int replies, long nanosEach) {
    IntStream.range(0, replies).forEach(i -> speed.record(speed.arrivedBytes(), BYTES, nanosEach));
  }
}
