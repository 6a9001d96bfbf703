package io.busbar.memory.internal.cuda;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.busbar.memory.DataType;
import io.busbar.memory.internal.NativeBindings;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.memory.internal.reduction.ElementwiseOp;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Checks that {@link NativeCudaDriver} preserves its caller's CUDA context. It runs on a GPU, or
 * else on the fake library src/test/c/libcuda.c.
 */
class ThreadContextTest {
  private static final class Cuda {
    static native int cuCtxGetCurrent(long[] context);

    static native int cuCtxCreate_v2(long[] context, int flags, int device);

    static native int cuCtxDestroy_v2(long context);
  }

  /** Once the fake library is loaded, the dynamic loader resolves libcuda.so.1 to it. */
  @BeforeAll
  static void loadLibrary(@TempDir Path folder) throws Exception {
    String library = "libcuda.so.1";
    if (!TestGpus.REAL) {
      assumeTrue(Files.isExecutable(Path.of("/usr/bin/gcc")), "needs gcc, or a GPU");
      String file = folder.resolve(library).toString();
      String soname = "-Wl,-soname," + library;
      Process gcc =
          new ProcessBuilder("gcc", "-shared", "-fPIC", soname, "src/test/c/libcuda.c", "-o", file)
              .start();
      assertThat(gcc.waitFor(1, TimeUnit.MINUTES)).isTrue();
      assertThat(gcc.exitValue())
          .as(new String(gcc.getErrorStream().readAllBytes(), UTF_8))
          .isZero();
      library = file;
    }
    NativeBindings.bind(Cuda.class, library);
  }

  private static long currentContext() {
    long[] context = new long[1];
    assertThat(Cuda.cuCtxGetCurrent(context)).isZero();
    return context[0];
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aThreadKeepsItsOwnContextOrNone(boolean hasOne) throws Exception {
    var work =
        new FutureTask<>(
            () -> {
              CudaDriver driver = NativeCudaDriver.open(0);
              long[] own = new long[1];
              if (hasOne) {
                assertThat(Cuda.cuCtxCreate_v2(own, 0, 0)).isZero();
              }
              useEveryCall(driver, () -> assertThat(currentContext()).isEqualTo(own[0]));
              if (hasOne) {
                assertThat(Cuda.cuCtxDestroy_v2(own[0])).isZero();
              }
              return currentContext();
            });
    new Thread(work).start();
    assertThat(work.get(1, TimeUnit.MINUTES)).isZero();
  }

  @Test
  void closingTwiceLeavesThePrimaryContextToItsOtherUsers() {
    try (CudaDriver other = NativeCudaDriver.open(0)) {
      other.enter().close();
      CudaDriver driver = NativeCudaDriver.open(0);
      driver.enter().close();
      driver.close();
      driver.close();
      assertThat(other.hasContext()).isTrue();
    }
  }

  @Test
  void aHandleOfAnotherProcessIsPassedByValue() {
    assumeTrue(!TestGpus.REAL, "CUDA maps no memory of the same process");
    byte[] handle = new byte[64];
    handle[56] = 40;
    try (CudaDriver driver = NativeCudaDriver.open(0)) {
      assertThat(driver.map(handle)).as("its last word, plus the flags").isEqualTo(41);
    }
  }

  private static void useEveryCall(CudaDriver driver, Runnable check) {
    int[] values = IntStream.range(0, 1 << 18).toArray();
    try (Gpu gpu = new Gpu(driver, Duration.ofSeconds(30));
        GpuStream stream = gpu.newStream();
        PooledBuffer sum = gpu.devicePool().allocate(4L * values.length);
        PooledBuffer step = gpu.devicePool().allocate(sum.length())) {
      check.run();
      sum.write(0, values);
      step.write(0, new int[values.length]);
      check.run();
      stream.reduce(ElementwiseOp.SUM, DataType.INT, sum, step);
      sum.awaitOn(0);
      sum.writtenOn(0);
      gpu.afterRemoteWrite();
      driver.allocationAt(sum.address());
      check.run();
      int[] read = new int[values.length];
      sum.read(0, read);
      assertThat(read).isEqualTo(values);
      check.run();
      assertThatThrownBy(() -> stream.launch(new Kernel(Gpu.class, "missing.ptx", "none"), 1))
          .hasMessageContaining("missing.ptx");
      check.run();
      long outside = currentContext();
      try (var ignored = driver.enter()) {
        sum.read(0, read);
        assertThat(currentContext()).isNotIn(0L, outside);
      }
      check.run();
    }
    check.run();
  }
}
