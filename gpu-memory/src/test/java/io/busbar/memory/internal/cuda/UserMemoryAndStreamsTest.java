package io.busbar.memory.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.busbar.memory.DataType;
import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.pool.BufferPool;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.memory.internal.pool.Slab;
import io.busbar.memory.internal.pool.SlabSource;
import io.busbar.memory.internal.reduction.ElementwiseOp;
import java.util.Arrays;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Streams and device memory that belong to the user. */
class UserMemoryAndStreamsTest {
  private static final int COUNT = TestGpus.REAL ? 16 << 20 : 1 << 16;

  private final Gpu gpu = TestGpus.open();
  private final CudaDriver driver = gpu.driver();

  @AfterEach
  void close() {
    gpu.close();
  }

  private PooledBuffer filled(int value) {
    int[] values = new int[COUNT];
    Arrays.fill(values, value);
    PooledBuffer buffer = gpu.devicePool().allocate(4L * COUNT);
    buffer.write(0, values);
    return buffer;
  }

  private static int lastOf(PooledBuffer buffer) {
    int[] last = new int[1];
    buffer.read(buffer.length() - 4, last);
    return last[0];
  }

  private void addFiftyTimes(long stream, PooledBuffer target, PooledBuffer operand) {
    for (int i = 0; i < 50; i++) {
      driver.reduce(
          ElementwiseOp.SUM, DataType.INT, target.address(), operand.address(), COUNT, stream);
    }
  }

  @Test
  void eventsOrderBusbarsStreamAndAUsersStream() {
    long userStream = driver.createStream();
    try (GpuStream busbarStream = gpu.newStream();
        PooledBuffer sum = filled(0);
        PooledBuffer step = filled(1)) {
      addFiftyTimes(userStream, sum, step);
      sum.writtenOn(userStream);
      step.readOn(userStream);
      busbarStream.reduce(ElementwiseOp.SUM, DataType.INT, step, step);
      for (int i = 0; i < 10; i++) {
        busbarStream.reduce(ElementwiseOp.PRODUCT, DataType.INT, sum, step);
      }
      sum.awaitOn(userStream);
      addFiftyTimes(userStream, sum, step);
      sum.writtenOn(userStream);
      assertThat(lastOf(sum)).isEqualTo(50 * 1024 + 100);
    }
    driver.destroyStream(userStream);
    assertThat(gpu.kernelTimer().count()).isEqualTo(11);
    assertThat(gpu.kernelTimer().nanos()).isPositive();
  }

  @Test
  void anAllocationIsRegisteredOnceAndForgottenWhenItsAddressIsReused() {
    AtomicInteger registered = new AtomicInteger();
    AtomicInteger released = new AtomicInteger();
    Set<Slab> slabs = new HashSet<>();
    for (int round = 1; round <= 100; round++) {
      long address = driver.allocate(MemoryKind.DEVICE, 1 << 20);
      for (int offset = 0; offset < 3; offset++) {
        try (PooledBuffer buffer =
            gpu.wrap(address + 4L * offset, 400, released::incrementAndGet)) {
          slabs.add(buffer.slab());
          buffer
              .slab()
              .registration(
                  this,
                  slab -> {
                    registered.incrementAndGet();
                    return registered::decrementAndGet;
                  });
        }
      }
      assertThat(slabs).hasSize(round);
      driver.free(MemoryKind.DEVICE, address);
    }
    assertThat(released).hasValue(300);
    assertThat(registered).hasValueBetween(1, 64);
  }

  @Test
  void anAddressOutsideDeviceMemoryIsRejected() {
    try (BufferPool host = new BufferPool(SlabSource.HOST, 64, 64);
        PooledBuffer buffer = host.allocate(8)) {
      assertThatThrownBy(() -> gpu.wrap(buffer.address(), 8, () -> {}))
          .hasMessageContaining("not memory of this executor's GPU");
      assertThatThrownBy(() -> buffer.writtenOn(0)).hasMessageContaining("Only pinned and device");
    }
    long address = driver.allocate(MemoryKind.DEVICE, 1 << 20);
    assertThatThrownBy(() -> gpu.wrap(address, 1L << 40, () -> {}))
        .hasMessageContaining("not memory");
    driver.free(MemoryKind.DEVICE, address);
  }
}
