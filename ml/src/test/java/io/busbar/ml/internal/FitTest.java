package io.busbar.ml.internal;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class FitTest {
  @Test
  void onlyALinkageErrorInBusbarsOwnCodeIsASparkIncompatibility() {
    assertThat(Fit.isSparkIncompatibility(in("io.busbar.ml.internal.Fit", new NoSuchMethodError())))
        .isTrue();
    assertThat(Fit.isSparkIncompatibility(in("com.example.Udf", new NoClassDefFoundError())))
        .isFalse();
    assertThat(
            Fit.isSparkIncompatibility(in("io.busbar.ml.internal.Fit", new UnsatisfiedLinkError())))
        .isFalse();
  }

  private static Throwable in(String className, Throwable error) {
    error.setStackTrace(new StackTraceElement[] {new StackTraceElement(className, "run", null, 1)});
    return error;
  }
}
