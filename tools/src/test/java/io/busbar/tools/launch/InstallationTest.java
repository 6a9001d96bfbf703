package io.busbar.tools.launch;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.io.IOException;
import java.net.URI;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import org.apache.spark.launcher.SparkLauncher;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class InstallationTest {
  @TempDir Path spark;

  private List<String> withBusbar(String release, String... arguments) throws IOException {
    Files.createDirectories(spark.resolve("jars"));
    URL launcher = SparkLauncher.class.getProtectionDomain().getCodeSource().getLocation();
    Files.copy(
        Path.of(URI.create(launcher.toString())),
        spark.resolve("jars/spark-launcher.jar"),
        StandardCopyOption.REPLACE_EXISTING);
    Files.writeString(spark.resolve("jars/spark-core_" + release + ".jar"), "");
    return new Installation(spark, spark, Path.of("/b.jar"), Path.of("/t.jar"), Path.of("/ucx"))
        .withBusbar(List.of(arguments));
  }

  @Test
  void theUsersJarsAndPluginsAreKeptAndTheirApplicationsArgumentsAreUntouched() throws IOException {
    assertThat(
            withBusbar(
                "2.13-4.1.4",
                "--jars=a.jar",
                "-v",
                "-c",
                "spark.plugins=Mine",
                "--name",
                "a b",
                "app.jar",
                "--conf",
                "x=$(y)",
                "@z"))
        .contains(
            "spark.jars=a.jar,file:///b.jar",
            "spark.plugins=Mine,io.busbar.BusbarPlugin",
            "spark.busbar.ucx.home=/ucx")
        .endsWith("--verbose", "--name", "a b", "app.jar", "--conf", "x=$(y)", "@z");
  }

  @Test
  void settingsInSparkDefaultsAreKeptToo() throws IOException {
    Files.createDirectories(spark.resolve("conf"));
    Files.writeString(
        spark.resolve("conf/spark-defaults.conf"),
        "spark.plugins  Mine \r\nspark.busbar.ucx.home /mine\r\n");
    assertThat(withBusbar("2.13-4.1.4", "app.jar"))
        .contains("spark.plugins=Mine,io.busbar.BusbarPlugin")
        .noneMatch(word -> word.contains("ucx.home"));
  }

  @Test
  void onSpark3TheJarGoesOnTheClassPath() throws IOException {
    assertThat(withBusbar("2.12-3.5.10", "--driver-class-path", "a.jar", "app.jar"))
        .contains(
            "spark.driver.extraClassPath=a.jar:/b.jar", "spark.executor.extraClassPath=/b.jar");
  }

  @Test
  void aPropertiesFileReplacesSparkDefaultsUnlessThoseAreAskedFor() throws IOException {
    Files.createDirectories(spark.resolve("conf"));
    Files.writeString(
        spark.resolve("conf/spark-defaults.conf"), "spark.plugins Default\nspark.jars d.jar\n");
    String file = Files.writeString(spark.resolve("own.conf"), "spark.plugins Own\n").toString();

    assertThat(withBusbar("2.13-4.1.4", "--properties-file", file, "app.jar"))
        .contains("spark.plugins=Own,io.busbar.BusbarPlugin", "spark.jars=file:///b.jar");
    assertThat(
            withBusbar("2.13-4.1.4", "--load-spark-defaults", "--properties-file", file, "app.jar"))
        .contains("spark.plugins=Own,io.busbar.BusbarPlugin", "spark.jars=d.jar,file:///b.jar");
  }

  @Test
  void anUnknownOptionOrAMissingValueIsRefusedByName() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> withBusbar("2.13-4.1.4", "--mastr", "local", "app.jar"))
        .withMessageContaining("no option --mastr");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> withBusbar("2.13-4.1.4", "--master"))
        .withMessageContaining("--master");
  }
}
