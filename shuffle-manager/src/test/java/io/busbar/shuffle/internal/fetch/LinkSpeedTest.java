package io.busbar.shuffle.internal.fetch;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class LinkSpeedTest {
  @Test
  void aLinkIsSlowOnlyWhileAllItsLargeRepliesAre() {
    LinkSpeed speed = new LinkSpeed();
    for (int i = 0; i < 100; i++) {
      speed.record("ucx/tcp", 1_000_000, i % 10 == 0 ? 1_000_000 : 50_000_000);
      speed.record("ucx/tcp", 1000, 50_000_000);
      speed.record("ucx/posix", 1_000_000, 50_000_000);
      speed.record("ucx/rc_mlx5", 1_000_000, 50_000_000);
      assertThat(speed.isSlow()).isFalse();
    }
    IntStream.range(0, 16).forEach(i -> speed.record("ucx/tcp", 1_000_000, 8_000_000));
    assertThat(speed.isSlow()).isTrue();
    speed.record("ucx/tcp", 1_000_000, 1_000_000);
    assertThat(speed.isSlow()).isFalse();
  }
}
