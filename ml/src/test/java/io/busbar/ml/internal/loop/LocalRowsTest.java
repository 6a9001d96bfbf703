package io.busbar.ml.internal.loop;

import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.memory.internal.cuda.CudaDriver;
import io.busbar.memory.internal.cuda.FakeCudaDriver;
import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.cuda.TestGpus;
import io.busbar.ml.internal.data.BlockPartition;
import io.busbar.ml.internal.data.RowBlock;
import io.busbar.ml.internal.device.DevicePartitionCache;
import io.busbar.ml.internal.device.DeviceRows;
import io.busbar.ml.internal.device.TaskGpu;
import io.busbar.ml.internal.pass.Loss;
import io.busbar.ml.internal.pass.LossPass;
import io.busbar.ml.internal.rank.SpillableStore;
import io.busbar.ml.internal.rank.TestSpillSpace;
import io.busbar.plugin.internal.AssignedGpu;
import io.busbar.plugin.internal.status.Fallbacks;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class LocalRowsTest {
  /** Two rows of one feature, 1 and 2, with the labels 3 and 5. */
  private static final List<BlockPartition> PARTS =
      List.of(
          new BlockPartition(
              0,
              List.of(
                  new RowBlock(
                      1,
                      new double[] {3, 5},
                      new double[0],
                      new int[0],
                      new int[0],
                      new double[] {1, 2}))));

  private static final LossPass PASS = new LossPass(Loss.SQUARED, 1, 1, 1);
  private static final double[] POINT = {1, 0, 1};

  private final FakeCudaDriver fake = new FakeCudaDriver();

  private final Fallbacks fallbacks = new Fallbacks();

  @Test
  void aGpuThatCannotBeOpenedIsReported() {
    assertSumsOnTheCpuSaying(AssignedGpu.none("no driver"), "no driver");
  }

  @Test
  void aGpuThatRefusesTheKernelsGetsNoRows() {
    try (Gpu gpu = new Gpu(fake, Duration.ofSeconds(30))) {
      assertSumsOnTheCpuSaying(new AssignedGpu(gpu, "0", 0, ""), "a fake GPU cannot run ml_clear");
      assertThat(gpu.copyTimer().count()).isZero();
      assertThat(gpu.devicePool().usedBytes()).isZero();
    }
  }

  @Test
  void aFullGpuFallsBackToTheCpu() {
    fake.full = true;
    try (Gpu gpu = new Gpu(fake, Duration.ofSeconds(30))) {
      assertSumsOnTheCpuSaying(new AssignedGpu(gpu, "0", 0, ""), "does not fit");
    }
  }

  @Test
  void aStepWhoseKernelFaultsIsRedoneOnTheCpu() {
    // The fake's kernels do nothing, and the first kernel that reads rows faults.
    CudaDriver faulting =
        TestGpus.replacing(
            fake,
            "launch",
            (arguments, real) -> {
              fake.broken |= arguments[0].toString().contains("ml_score");
              return null;
            });
    // The GPU is not closed, since memory that a failed kernel has used is never released.
    Gpu gpu = new Gpu(faulting, Duration.ofSeconds(30));
    assertSumsOnTheCpuSaying(new AssignedGpu(gpu, "0", 0, ""), "CUDA_ERROR_ILLEGAL_ADDRESS");
    assertThat(gpu.copyTimer().count()).isPositive();
  }

  private void assertSumsOnTheCpuSaying(AssignedGpu assigned, String why) {
    double[] sum = new double[PASS.length()];
    try (TaskGpu gpu = new TaskGpu(assigned, fallbacks);
        DeviceRows device = new DeviceRows(gpu, PARTS, new DevicePartitionCache(id -> true), 0)) {
      var rows = new LocalRows(PARTS, device, new SpillableStore(new TestSpillSpace(0, null)));
      for (int step = 0; step < 2; step++) {
        assertThat(rows.sum(PASS, POINT, sum)).isNull();
        assertThat(sum).containsExactly(-8, -5, 0, 6.5);
      }
    }
    Map<String, Long> warnings = fallbacks.counts();
    assertThat(warnings.values()).containsExactly(1L);
    assertThat(warnings.keySet().iterator().next()).contains("goes on with its CPU", why);
  }
}
