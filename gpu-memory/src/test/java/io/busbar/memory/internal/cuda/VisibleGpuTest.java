package io.busbar.memory.internal.cuda;

import static io.busbar.memory.internal.cuda.VisibleGpu.ordinalOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.junit.jupiter.api.Test;

class VisibleGpuTest {
  /** CUDA's first GPU has the higher PCI address. */
  private final List<VisibleGpu> gpus =
      List.of(new VisibleGpu("aabb", 0x8100), new VisibleGpu("ccdd", 0x0300));

  @Test
  void anIndexFollowsPciBusOrder() {
    assertThat(ordinalOf("0", null, gpus)).isEqualTo(1);
    assertThat(ordinalOf("1", "GPU-aa-bb,GPU-cc-dd", gpus)).isEqualTo(0);
  }

  @Test
  void anEntryOfCudaVisibleDevicesMapsToItsPosition() {
    assertThat(ordinalOf("3", "2, 3", gpus)).isEqualTo(1);
  }

  @Test
  void aUuidNamesAGpuOrAMigInstance() {
    assertThat(ordinalOf("GPU-CC-DD", null, gpus)).isEqualTo(1);
    assertThat(ordinalOf("MIG-aa-bb", null, gpus)).isEqualTo(0);
  }

  @Test
  void anyOtherAddressIsRefused() {
    assertThatThrownBy(() -> ordinalOf("2", null, gpus)).hasMessageContaining("there is no GPU 2");
  }

  @Test
  void theIndexAndTheUuidOfNvidiaSmiNameOneGpu() throws IOException {
    assumeTrue(TestGpus.REAL, "needs a GPU: run bin/busbar test --gpu");
    Process query =
        new ProcessBuilder("nvidia-smi", "--query-gpu=index,uuid", "--format=csv,noheader").start();
    List<String> lines = query.inputReader(StandardCharsets.UTF_8).lines().toList();
    assertThat(lines).isNotEmpty();
    List<VisibleGpu> real = NativeCudaDriver.visible();
    for (String line : lines) {
      String[] names = line.split(", ", -1);
      assertThat(ordinalOf(names[0], null, real)).isEqualTo(ordinalOf(names[1], null, real));
    }
  }
}
