package io.busbar.transport.internal.link.ucx;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class RdmaDevicesTest {
  private static final String LIMITS =
      "Max locked memory         8388608              8388608     bytes\n";

  @Test
  void theLimitOnLockedMemoryCountsUnlessTheProcessIsExempt() {
    assertThat(RdmaDevices.lockableBytes(LIMITS, "CapEff:\t00000000a80425fb\n")).isEqualTo(8 << 20);
    assertThat(RdmaDevices.lockableBytes(LIMITS, "CapEff:\t000001ffffffffff\n"))
        .isEqualTo(Long.MAX_VALUE);
    assertThat(RdmaDevices.lockableBytes("Max locked memory  unlimited  unlimited  bytes\n", ""))
        .isEqualTo(Long.MAX_VALUE);
  }

  @Test
  void aLowLimitTurnsRdmaOffAndNamesTheFix() throws IOException {
    var options =
        new UcxOptions(null, InetAddress.getLoopbackAddress(), UcxOptions.Network.ANY, 1, null);
    var low = new RdmaDevices(List.of("mlx5_0:1"), 8 << 20);
    assertThat(options.config(low, Map.of())).containsEntry("TLS", "sm,self,tcp");
    assertThat(options.describe(low)).contains("8192 KiB", "ulimit -l");
    assertThat(options.describe(new RdmaDevices(low.ports(), Long.MAX_VALUE))).isEmpty();
  }
}
