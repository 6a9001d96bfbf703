package io.busbar.plugin.internal;

import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.memory.internal.cuda.CudaDriver;
import io.busbar.memory.internal.cuda.CudaException;
import io.busbar.memory.internal.cuda.FakeCudaDriver;
import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.cuda.VisibleGpu;
import io.busbar.memory.internal.pool.PooledBuffer;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.spark.SparkConf;
import org.apache.spark.resource.ResourceInformation;
import org.junit.jupiter.api.Test;

/** An executor with several GPUs, which are fakes. */
class AssignedGpusTest {
  private final AssignedGpus gpus =
      new AssignedGpus(
          resources("2", "5", "9"),
          new Settings(new SparkConf(false)),
          () -> IntStream.range(0, 10).mapToObj(bus -> new VisibleGpu("", bus)).toList(),
          AssignedGpusTest::open);

  @Test
  void aTaskGetsTheGpuThatSparkHasGivenIt() {
    AssignedGpu second = gpus.of(resources("5"));
    assertThat(((FakeCudaDriver) second.require().driver()).number).isEqualTo(5);
    assertThat(second.uuid()).startsWith("00000005").hasSize(32);
    assertThat(gpus.of(resources("5", "2"))).isSameAs(second);
    assertThat(gpus.of(resources("2"))).isSameAs(gpus.first()).isNotEqualTo(second);
    assertThat(gpus.of(Map.of())).isSameAs(gpus.first());
  }

  @Test
  void aGpuThatCannotBeOpenedLeavesTheOthersUsable() {
    assertThat(gpus.of(resources("9")).unavailableReason()).isEqualTo("there is no GPU 9");
    assertThat(gpus.usable()).hasSize(2);
  }

  @Test
  void eachGpuHasItsOwnMemoryAndEnablesPeerAccessOnce() {
    Gpu first = gpus.first().require();
    Gpu second = gpus.of(resources("5")).require();
    try (PooledBuffer from = first.devicePool().allocate(64);
        PooledBuffer to = second.devicePool().allocate(128)) {
      from.write(0, new long[] {7});
      to.copyFrom(0, from, 0, 8);
      to.copyFrom(8, from, 0, 8);
      long[] found = new long[2];
      to.read(0, found);
      assertThat(found).containsExactly(7, 7);
      assertThat(second.driver().allocationAt(to.address())).isNotNull();
      assertThat(second.driver().allocationAt(from.address())).isNull();
      assertThat(((FakeCudaDriver) second.driver()).reached).containsExactly(first.driver());
      assertThat(gpus.sum(gpu -> gpu.devicePool().usedBytes())).isEqualTo(192);
    }
  }

  private static CudaDriver open(int ordinal) {
    if (ordinal == 9) {
      throw new CudaException("there is no GPU 9");
    }
    var fake = new FakeCudaDriver();
    fake.number = ordinal;
    return fake;
  }

  private static Map<String, ResourceInformation> resources(String... addresses) {
    return Map.of("gpu", new ResourceInformation("gpu", addresses));
  }
}
