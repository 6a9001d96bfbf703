package io.busbar.ml;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.ml.param.Params;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class EstimatorsTest {
  static List<String> names() {
    return List.of(
        "classification.LogisticRegression",
        "classification.LinearSVC",
        "regression.LinearRegression",
        "clustering.KMeans",
        "feature.PCA",
        "classification.DecisionTreeClassifier",
        "classification.RandomForestClassifier",
        "classification.GBTClassifier",
        "regression.DecisionTreeRegressor",
        "regression.RandomForestRegressor",
        "regression.GBTRegressor",
        "recommendation.ALS");
  }

  @ParameterizedTest
  @MethodSource("names")
  void theDefaultsAreMllibs(String name) throws ReflectiveOperationException {
    String theirs =
        explained(
            Class.forName("org.apache.spark.ml." + name)
                .asSubclass(Params.class)
                .getConstructor()
                .newInstance());
    Class<? extends Params> ours = Class.forName("io.busbar.ml." + name).asSubclass(Params.class);
    assertThat(explained(ours.getConstructor().newInstance())).isEqualTo(theirs);
    assertThat(explained(ours.getConstructor(String.class).newInstance("given_uid")))
        .isEqualTo(theirs);
  }

  private static String explained(Params estimator) {
    return estimator.explainParams().replace(estimator.uid(), "");
  }

  @ParameterizedTest
  @MethodSource("names")
  void everySetterOfMllibsReturnsBusbarsClass(String name) throws ReflectiveOperationException {
    Class<?> ours = Class.forName("io.busbar.ml." + name);
    List<Method> setters =
        Stream.of(ours.getSuperclass().getMethods())
            .filter(method -> method.getName().matches("set(?!Default)[A-Z].*"))
            .filter(method -> !Modifier.isFinal(method.getModifiers()))
            .toList();
    assertThat(setters).isNotEmpty();
    for (Method setter : setters) {
      assertThat(ours.getMethod(setter.getName(), setter.getParameterTypes()).getReturnType())
          .as(setter.getName())
          .isEqualTo(ours);
    }
  }

  @ParameterizedTest
  @CsvSource({"ml, device", "clusters, device", "moments, device", "trees, tree", "als, als"})
  void thePtxWasCompiledFromTheCurrentSource(String name, String folder) throws Exception {
    assertThat(Path.of("src/main/resources/io/busbar/ml/internal", folder, name + ".ptx"))
        .content()
        .as("run dev/build-ptx")
        .contains("\n.version 6.3\n") // Drivers refuse a version that is newer than they are.
        .contains(hashOf(name + ".cu"), hashOf("rows.cuh"));
  }

  private static String hashOf(String file) throws Exception {
    byte[] source = Files.readAllBytes(Path.of("src/main/cuda", file));
    return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(source));
  }
}
