package io.busbar.memory.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.busbar.memory.DataType;
import io.busbar.memory.internal.pool.DeviceAccess;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.memory.internal.reduction.ElementwiseOp;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

class EventTrackingTest {
  private final FakeCudaDriver driver = new FakeCudaDriver();
  private final Gpu gpu = new Gpu(driver, Duration.ofMillis(300));
  private final GpuStream stream = gpu.newStream();
  private final PooledBuffer target = deviceInt(1);
  private final PooledBuffer operand = deviceInt(2);

  private PooledBuffer deviceInt(int value) {
    PooledBuffer buffer = gpu.devicePool().allocate(4);
    buffer.write(0, new int[] {value});
    return buffer;
  }

  private GpuEvent add() {
    return stream.reduce(ElementwiseOp.SUM, DataType.INT, target, operand);
  }

  @Test
  void aReadWaitsForTheLastWriter() {
    add();
    int[] sum = new int[1];
    target.read(0, sum);
    assertThat(sum).containsExactly(3);
  }

  @Test
  void memoryIsNotReusedBeforeItsReadersHaveFinished() {
    driver.stalled = true;
    GpuEvent kernel = add();
    assertThat(kernel.state()).isEqualTo(GpuEvent.State.PENDING);
    long used = gpu.devicePool().usedBytes();
    operand.close();
    assertThat(gpu.devicePool().usedBytes()).isEqualTo(used);
  }

  @Test
  void aFailureIsNeverReadAsPending() {
    GpuEvent kernel = add();
    driver.broken = true;
    assertThat(kernel.state()).isEqualTo(GpuEvent.State.FAILED);
    driver.broken = false;
    assertThatThrownBy(target::awaitReadable).hasMessageContaining("ILLEGAL_ADDRESS");
  }

  @Test
  void aFinishedStateIsCached() {
    GpuEvent kernel = add();
    kernel.await();
    driver.broken = true;
    assertThat(kernel.state()).isEqualTo(GpuEvent.State.FINISHED);
  }

  @Test
  void queuedWorkIsCappedAndTheWaitHasADeadline() {
    driver.stalled = true;
    for (int i = 0; i < GpuStream.MAX_QUEUED; i++) {
      add();
    }
    assertThatThrownBy(this::add).hasMessageContaining("did not end within 300 ms");
  }

  @Test
  void eventsArePooled() {
    for (int i = 0; i < 100; i++) {
      add().await();
    }
    assertThat(driver.eventsCreated).hasValue(1);
  }

  @Test
  void onlyADeviceThatDoesNotOrderRemoteWritesIsFlushed() {
    gpu.afterRemoteWrite();
    driver.remoteWrites = CudaDriver.RemoteWrites.ORDERED;
    gpu.afterRemoteWrite();
    assertThat(driver.flushes).hasValue(1);
  }

  @Test
  void eventsOnAUsersBusyStreamReturnToThePool() {
    for (int i = 0; i < 100; i++) {
      driver.stalled = true;
      add();
      target.writtenOn(7);
      target.writtenOn(7);
      driver.stalled = false;
      target.awaitReadable();
    }
    assertThat(driver.eventsCreated).hasValueLessThan(20);
  }

  @Test
  void aWriteReplacesOnlyTheEventsThatItWasOrderedAfter() {
    List<DeviceAccess.Work> earlier = target.allocation().pending(true);
    GpuEvent meanwhile = add();
    GpuEvent mine = gpu.recordEvent(7);
    target.allocation().writtenBy(mine, earlier);
    assertThat(target.allocation().pending(false)).containsExactly(meanwhile, mine);
  }

  @Test
  void theTargetOfACopyThatTimedOutIsNotReused() {
    driver.stalled = true;
    assertThatThrownBy(() -> target.copyFrom(0, operand, 0, 4)).hasMessageContaining("did not end");
    long used = gpu.devicePool().usedBytes();
    target.close();
    assertThat(gpu.devicePool().usedBytes()).isEqualTo(used);
  }
}
