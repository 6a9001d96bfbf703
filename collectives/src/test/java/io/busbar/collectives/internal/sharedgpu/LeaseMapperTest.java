package io.busbar.collectives.internal.sharedgpu;

import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.collectives.internal.data.Elements;
import io.busbar.memory.DataType;
import io.busbar.memory.internal.cuda.FakeCudaDriver;
import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.pool.PooledBuffer;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class LeaseMapperTest {
  private final FakeCudaDriver driver = new FakeCudaDriver();
  private final Gpu gpu = new Gpu(driver, Duration.ofMinutes(1), Long.MAX_VALUE);
  private final LeaseMapper mapper = new LeaseMapper(driver);

  @Test
  void aPoolKeepsASlabUntilTheLeaderHasUnmappedIt() throws IOException {
    lendForOneCall(gpu.devicePool().allocate(64));
    gpu.devicePool().trim();
    assertThat(driver.mappings).hasValue(1);
    assertThat(gpu.devicePool().reservedBytes()).isPositive();

    mapper.close();
    gpu.devicePool().trim();
    assertThat(gpu.devicePool().reservedBytes()).isZero();
  }

  @Test
  void theUsersOwnMemoryIsUnmappedBeforeTheCallEnds() throws IOException {
    try (PooledBuffer users = gpu.devicePool().allocate(64)) {
      lendForOneCall(gpu.wrap(users.address(), 64, () -> {}));
      assertThat(driver.mappings).hasValue(0);
    }
  }

  private void lendForOneCall(PooledBuffer memory) throws IOException {
    try (memory) {
      ByteBuffer described = ByteBuffer.allocate(GpuLease.BYTES);
      var lease = new GpuLease(Elements.ofBuffer(memory, DataType.BYTE), false, described);
      assertThat(mapper.reach(1, described, 64)).isNotEqualTo(LeaseMapper.UNREACHABLE);
      mapper.releaseLeases();
      lease.end();
    }
  }
}
