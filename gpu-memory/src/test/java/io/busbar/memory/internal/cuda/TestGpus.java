package io.busbar.memory.internal.cuda;

import java.time.Duration;

/** The GPU that suites run on: a fake, or under {@code bin/busbar test --gpu} the real one. */
public final class TestGpus {
  public static final boolean REAL = Boolean.getBoolean("busbar.test.gpu");

  private TestGpus() {}

  public static Gpu open() {
    return open(Long.MAX_VALUE);
  }

  public static Gpu open(long limitBytes) {
    return new Gpu(
        REAL ? NativeCudaDriver.open(0) : new FakeCudaDriver(), Duration.ofSeconds(30), limitBytes);
  }
}
