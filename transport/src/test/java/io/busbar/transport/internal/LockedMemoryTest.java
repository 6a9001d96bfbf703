package io.busbar.transport.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.link.ucx.UcxLink;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

/** Runs beside an RDMA device, in a process that may lock just as much as the property says. */
@EnabledIfSystemProperty(
    named = "busbar.test.lockedKib",
    matches = "\\d+",
    disabledReason = "run by test --rdma")
class LockedMemoryTest extends TransportFixture {
  private static final boolean LOW_FROM_THE_START =
      Long.getLong("busbar.test.lockedKib", 0) < 10_000;

  @Override
  Link newLink() throws IOException {
    return TestLinks.ucx();
  }

  @Override
  String path() {
    return TestLinks.UCX_PATH;
  }

  @Test
  void aLowLimitIsNamedAndUcxWorksWithoutRdma() throws Exception {
    assumeTrue(LOW_FROM_THE_START);
    UcxLink link = TestLinks.ucx();
    toClose.add(link::close);
    assertThat(link.hasUnusableRdma()).isTrue();
    assertThat(link.toString()).contains("ulimit -l");
    exchange(20 << 20);
    assertThat(a.traffic().byPath("test").firstKey()).matches("ucx/(posix|sysv)");
  }

  @Test
  void aLimitThatIsReachedLaterIsNamedAndThePairMovesToTheNextLink() throws Exception {
    assumeTrue(!LOW_FROM_THE_START);
    InProcessNetwork slow = new InProcessNetwork(1);
    toClose.add(slow);
    reconnect(List.of(newLink(), slow.newLink("slow")), List.of(newLink(), slow.newLink("slow")));
    exchange(100);
    try (PooledBuffer slab = pool.allocate(2048 * Long.getLong("busbar.test.lockedKib"));
        PooledBuffer payload = slab.slice(0, 100)) {
      assertThatThrownBy(() -> finish(sendToB(1, payload))).hasMessageContaining("ulimit -l");
      finish(sendToB(2, payload), atB.receive(a.self(), 2, buffer(100)));
    }
    assertThat(a.traffic().byPath("test")).isEqualTo(Map.of(path(), 100L, "slow", 100L));
  }
}
