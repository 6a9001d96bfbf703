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
  private static final RdmaDevices NO_NIC = new RdmaDevices(List.of(), 0);

  private final UcxOptions options =
      new UcxOptions(null, InetAddress.getLoopbackAddress(), UcxOptions.Network.ANY, 1, null);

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
    assertThat(options.allowsSharedMemory(NO_NIC, Map.of("UCX_TLS", transports))).isEqualTo(on);
  }

  @Test
  void sharedMemoryReplacesAnUnusableNic() throws IOException {
    var unusable = new RdmaDevices(List.of("mlx5_0:1"), 8 << 20);
    assertThat(options.allowsSharedMemory(unusable, Map.of("UCX_TLS", "rc"))).isTrue();
  }

  @Test
  void theOperatorsVariablesWinOverDefaults() throws IOException {
    assertThat(options.config(NO_NIC, Map.of("UCX_KEEPALIVE_INTERVAL", "5s")))
        .containsKey("MM_ERROR_HANDLING")
        .doesNotContainKey("KEEPALIVE_INTERVAL");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ' ',
      nullValues = "unset",
      value = {
        "unset ^cuda,tcp",
        "all ^tcp",
        "^dc ^dc,tcp",
        "rc,tcp,sm rc,sm",
        "rc,\\tcp rc",
        "tcp sm,self"
      })
  void onlyATrustedNetworkGetsTcpWhateverTheOperatorsVariableSays(String wanted, String given)
      throws IOException {
    var byDefault =
        new UcxOptions(null, InetAddress.getLoopbackAddress(), UcxOptions.Network.RDMA, 1, null);
    Map<String, String> environment = wanted == null ? Map.of() : Map.of("UCX_TLS", wanted);
    var nic = new RdmaDevices(List.of("mlx5_0:1"), Long.MAX_VALUE);
    assertThat(byDefault.config(nic, environment)).containsEntry("TLS", given);
    for (RdmaDevices none : List.of(NO_NIC, new RdmaDevices(nic.ports(), 8 << 20))) {
      assertThat(byDefault.config(none, environment)).containsEntry("TLS", "sm,self");
    }
  }
}
