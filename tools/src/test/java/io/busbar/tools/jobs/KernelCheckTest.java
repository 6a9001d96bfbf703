package io.busbar.tools.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.memory.internal.cuda.CudaDriver;
import io.busbar.memory.internal.cuda.CudaException;
import io.busbar.memory.internal.cuda.FakeCudaDriver;
import io.busbar.memory.internal.cuda.Gpu;
import java.lang.reflect.Proxy;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class KernelCheckTest {
  private static String failureOn(CudaDriver driver) {
    try (Gpu gpu = new Gpu(driver, Duration.ofSeconds(30))) {
      String failure = KernelCheck.failureOn(gpu);
      assertThat(gpu.devicePool().usedBytes()).isZero();
      return failure;
    }
  }

  private static CudaDriver withKernel(Runnable kernel) {
    CudaDriver fake = new FakeCudaDriver();
    return (CudaDriver)
        Proxy.newProxyInstance(
            CudaDriver.class.getClassLoader(),
            new Class<?>[] {CudaDriver.class},
            (proxy, method, arguments) -> {
              if (!method.getName().equals("reduce")) {
                return method.invoke(fake, arguments);
              }
              kernel.run();
              return null;
            });
  }

  @Test
  void onlyTheRightResultPasses() {
    assertThat(failureOn(new FakeCudaDriver())).isNull();
    assertThat(failureOn(withKernel(() -> {}))).isEqualTo("a sum came out wrong");
  }

  @ParameterizedTest
  @CsvSource({
    "UNSUPPORTED_PTX_VERSION, driver for CUDA 11.4",
    "INVALID_PTX, compute capability 7.5",
    "JIT_COMPILER_NOT_FOUND, libnvidia-ptxjitcompiler",
    "UNKNOWN, nvidia-smi -q"
  })
  void aKernelThatCannotBeLoadedGetsItsFix(String error, String fix) {
    String failure =
        failureOn(
            withKernel(
                () -> {
                  throw new CudaException("Loading reduce.ptx failed: CUDA_ERROR_" + error);
                }));
    assertThat(failure).contains(error);
    assertThat(KernelCheck.fixFor(failure)).contains(fix);
  }
}
