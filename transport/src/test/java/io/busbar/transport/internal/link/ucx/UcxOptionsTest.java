package io.busbar.transport.internal.link.ucx;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class UcxOptionsTest {
  private static final RdmaDevices NO_CARD = new RdmaDevices(List.of(), 0);

  private final UcxOptions options =
      new UcxOptions(null, InetAddress.getLoopbackAddress(), true, 1, null);

  @ParameterizedTest
  @CsvSource(
      delimiter = ' ',
      value = {
        "all true",
        "rc,sm true",
        "tcp,\\sysv true",
        "xpmem,rc true",
        "^posix true",
        "^cuda true",
        "rc,cma false",
        "^sm false",
        "^sysv,posix false"
      })
  void sharedMemoryIsOnWhileUcxHasOneKindOfIt(String transports, boolean on) throws IOException {
    assertThat(options.allowsSharedMemory(NO_CARD, Map.of("UCX_TLS", transports))).isEqualTo(on);
  }

  @Test
  void sharedMemoryStandsInForACardThatCannotWork() throws IOException {
    var unusable = new RdmaDevices(List.of("mlx5_0:1"), 8 << 20);
    assertThat(options.allowsSharedMemory(unusable, Map.of("UCX_TLS", "rc"))).isTrue();
  }

  @Test
  void theOperatorsVariablesWinOverDefaults() throws IOException {
    assertThat(options.config(NO_CARD, Map.of("UCX_KEEPALIVE_INTERVAL", "5s")))
        .containsKey("MM_ERROR_HANDLING")
        .doesNotContainKey("KEEPALIVE_INTERVAL");
  }
}
