package io.busbar.ml;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class EstimatorsTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "classification.LogisticRegression",
        "classification.LinearSVC",
        "regression.LinearRegression",
        "clustering.KMeans",
        "feature.PCA"
      })
  void everySetterOfMllibsReturnsBusbarsClass(String name) throws ReflectiveOperationException {
    Class<?> ours = Class.forName("io.busbar.ml." + name);
    List<Method> setters =
        Stream.of(ours.getSuperclass().getMethods())
            .filter(method -> method.getName().matches("set(?!Default)[A-Z].*"))
            .toList();
    assertThat(setters).isNotEmpty();
    for (Method setter : setters) {
      assertThat(ours.getMethod(setter.getName(), setter.getParameterTypes()).getReturnType())
          .as(setter.getName())
          .isEqualTo(ours);
    }
  }

  @Test
  void thePtxIsOfItsSource() throws Exception {
    byte[] source = Files.readAllBytes(Path.of("src/main/cuda/ml.cu"));
    assertThat(Path.of("src/main/resources/io/busbar/ml/internal/device/ml.ptx"))
        .content()
        .as("run bin/build-ptx")
        .contains("\n.version 6.3\n") // Drivers refuse a version that is newer than they are.
        .contains(HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(source)));
  }
}
