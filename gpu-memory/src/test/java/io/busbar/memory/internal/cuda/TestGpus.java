package io.busbar.memory.internal.cuda;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicInteger;

/** The GPU that suites run on: a fake, or under {@code bin/busbar test --gpu} the real one. */
public final class TestGpus {
  public static final boolean REAL = Boolean.getBoolean("busbar.test.gpu");

  private TestGpus() {}

  /** Replaces one method of a driver. It may call the real method. */
  public interface Replacement {
    Object call(Object[] arguments, Callable<Object> real) throws Exception;
  }

  public static CudaDriver replacing(CudaDriver driver, String name, Replacement replacement) {
    return (CudaDriver)
        Proxy.newProxyInstance(
            TestGpus.class.getClassLoader(),
            new Class<?>[] {CudaDriver.class},
            (proxy, method, arguments) -> {
              Callable<Object> real = () -> method.invoke(driver, arguments);
              try {
                return method.getName().equals(name)
                    ? replacement.call(arguments, real)
                    : real.call();
              } catch (InvocationTargetException e) {
                throw e.getCause();
              }
            });
  }

  /** Returns the real GPU's driver, or skips the test. */
  public static CudaDriver realDriver() {
    assumeTrue(REAL, "needs a GPU: run bin/busbar test --gpu");
    return NativeCudaDriver.open(0);
  }

  /** Returns the real GPU, on which the n-th kernel launch fails, counting from 1. */
  public static Gpu failingAt(int launch) {
    var launches = new AtomicInteger();
    Replacement failing =
        (arguments, real) -> {
          if (launches.incrementAndGet() == launch) {
            throw new CudaException("a test");
          }
          return real.call();
        };
    return new Gpu(replacing(realDriver(), "launch", failing), Duration.ofSeconds(30));
  }

  public static Gpu open() {
    return open(Long.MAX_VALUE);
  }

  public static Gpu open(long limitBytes) {
    return new Gpu(
        REAL ? NativeCudaDriver.open(0) : new FakeCudaDriver(), Duration.ofSeconds(30), limitBytes);
  }
}
