package io.busbar.shuffle.internal.fetch;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class WireCodecSelectorTest {
  private static final int BYTES = 1_000_000;

  private final WireCodecSelector selector = new WireCodecSelector();

  @Test
  void aBusyCpuAndSmallRepliesDoNotMakeALinkSlow() {
    for (int i = 0; i < 100; i++) {
      selector.record(selector.arrivedBytes(), BYTES, i % 3 == 0 ? 1_000_000 : 50_000_000);
      selector.record(selector.arrivedBytes(), 1000, 50_000_000);
      assertThat(selector.codec()).isEqualTo(WireCodec.NONE);
    }
  }

  @Test
  void repliesThatQueueOnAFastLinkDoNotMakeItSlow() {
    for (int i = 1; i <= 100; i++) {
      selector.record(0, BYTES, i * 1_000_000L);
    }
    assertThat(selector.codec()).isEqualTo(WireCodec.NONE);
  }

  @Test
  void theCodecFollowsTheLinkAndNotOneOutlier() {
    arrive(16, 8_000_000);
    assertThat(selector.codec()).isEqualTo(WireCodec.NONE);
    arrive(16, 40_000_000);
    arrive(2, 1_000_000);
    assertThat(selector.codec()).isEqualTo(WireCodec.ZSTD);
    arrive(9, 1_000_000);
    assertThat(selector.codec()).isEqualTo(WireCodec.NONE);
  }

  private void arrive(int replies, long nanosEach) {
    IntStream.range(0, replies)
        .forEach(i -> selector.record(selector.arrivedBytes(), BYTES, nanosEach));
  }
}
