package io.busbar.plugin.internal;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.busbar.memory.internal.cuda.Gpu;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class AssignedGpuTest {
  @Test
  void cudfOnAnotherGpuIsToldWhichToSelect() {
    var assigned = new AssignedGpu(new Gpu(null, Duration.ZERO), "3", 1, "");
    assigned.checkCudfDevice(1);
    assertThatThrownBy(() -> assigned.checkCudfDevice(0))
        .hasMessageContainingAll("works on GPU 0", "Cuda.setDevice(1)");
  }
}
