package io.busbar.tools.launch;

import static java.util.Objects.requireNonNull;

import io.busbar.plugin.internal.Settings;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The locations of Spark and of Busbar's files, and the command lines that use them.
 *
 * @param jar Busbar's jar
 * @param toolsJar the jar of the running command, which also holds its Spark jobs
 * @param ucx UCX's prefix; null to use the system's UCX, if it has one
 */
public record Installation(
    Path busbarHome, Path sparkHome, Path jar, Path toolsJar, @Nullable Path ucx) {

  /** Reads the locations from the system properties that the launcher sets. */
  public static Installation fromLauncher() {
    String ucx = System.getProperty("busbar.ucx", "");
    return new Installation(
        Path.of(System.getProperty("busbar.home")),
        Path.of(requireNonNull(System.getenv("SPARK_HOME"), "SPARK_HOME is not set")),
        Path.of(System.getProperty("busbar.jar")),
        Path.of(System.getProperty("java.class.path")),
        ucx.isEmpty() ? null : Path.of(ucx));
  }

  /** Returns spark-submit's arguments with Busbar on. The user's own jars and plugins are kept. */
  public List<String> withBusbar(List<String> arguments) throws IOException {
    SubmitArguments submit = parse(arguments);
    submit.append("spark.plugins", Settings.PLUGIN_CLASS, ",");
    submit.set("spark.shuffle.manager", Settings.MANAGER_CLASS);
    addJar(submit);
    if (ucx != null && submit.get("spark.busbar.ucx.home") == null) {
      submit.set("spark.busbar.ucx.home", ucx.toString());
    }
    return submit.toList();
  }

  /** Returns spark-submit's arguments with Busbar off, even if Spark's defaults have it on. */
  public List<String> withoutBusbar(List<String> arguments) throws IOException {
    SubmitArguments submit = parse(arguments);
    submit.remove("spark.plugins", Settings.PLUGIN_CLASS);
    if (Settings.MANAGER_CLASS.equals(
        Objects.toString(submit.get("spark.shuffle.manager")).strip())) {
      submit.set("spark.shuffle.manager", "sort");
    }
    // This covers a job that sets the plugin itself, as Python's busbar.configure does.
    submit.set("spark.busbar.enabled", "false");
    return submit.toList();
  }

  /**
   * Adds Busbar's jar to the class paths of the driver and the executors, but does not turn Busbar
   * on.
   */
  public void addJar(SubmitArguments submit) throws IOException {
    if (isSpark3()) {
      submit.append("spark.driver.extraClassPath", jar.toString(), File.pathSeparator);
      submit.append("spark.executor.extraClassPath", jar.toString(), File.pathSeparator);
    } else {
      submit.append("spark.jars", jar.toUri().toString(), ",");
    }
  }

  public SubmitArguments parse(List<String> arguments) throws IOException {
    String confDir =
        System.getenv().getOrDefault("SPARK_CONF_DIR", sparkHome.resolve("conf").toString());
    Path launcher =
        sparkJar("spark-launcher.*")
            .orElseThrow(
                () ->
                    new IOException(
                        sparkHome.resolve("jars")
                            + " has no spark-launcher jar. Check SPARK_HOME."));
    return new SubmitArguments(arguments, launcher, Path.of(confDir, "spark-defaults.conf"));
  }

  /** Returns the command that runs one of Spark's scripts. */
  public List<String> command(String script, List<String> arguments) {
    return Stream.concat(
            Stream.of(sparkHome.resolve("bin").resolve(script).toString()), arguments.stream())
        .toList();
  }

  /**
   * Returns the command that runs a main class in a plain JVM, with Spark's jars and Busbar's on
   * its class path.
   */
  public List<String> java(List<Path> classes, String main, List<String> arguments) {
    String classPath =
        Stream.concat(classes.stream(), Stream.of(jar, sparkHome.resolve("jars/*")))
            .map(Path::toString)
            .collect(Collectors.joining(File.pathSeparator));
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(
        List.of("-Xmx512m", "-Dbusbar.ucx=" + (ucx == null ? "" : ucx), "-cp", classPath, main));
    command.addAll(arguments);
    return command;
  }

  /** Returns where bin/busbar puts cuDF's jar. */
  public Path cudf() {
    return busbarHome.resolve(".deps/cudf.jar");
  }

  /** Returns where bin/busbar puts XGBoost's jar. */
  public Path xgboost() {
    return busbarHome.resolve(".deps/xgboost.jar");
  }

  /** Returns the folder in which bin/busbar puts JMH's jars. */
  public Path jmh() {
    return busbarHome.resolve(".deps/jmh");
  }

  /** Returns where bin/busbar puts Comet's jar. */
  public Path comet() {
    return busbarHome.resolve(".deps/comet.jar");
  }

  /** Returns the folder in which bin/busbar puts Delta's jars. */
  public Path delta() {
    return busbarHome.resolve(".deps/delta");
  }

  /** Returns where bin/busbar puts the jar that has TPC-DS's queries. */
  public Path tpcdsQueries() {
    return busbarHome.resolve(".deps/spark-sql-tests.jar");
  }

  /** Returns the options that give each executor of a local cluster a GPU, if this host has one. */
  public List<String> gpuOptions() {
    if (!Files.exists(Path.of("/dev/nvidiactl"))) {
      return List.of();
    }
    return SubmitArguments.conf(
        "spark.worker.resource.gpu.amount=1",
        "spark.executor.resource.gpu.amount=1",
        "spark.task.resource.gpu.amount=1",
        "spark.worker.resource.gpu.discoveryScript=" + busbarHome.resolve("conf/find-gpus.sh"));
  }

  /** Returns the path of one of the benchmarks' Python scripts. */
  public String script(String name) {
    return busbarHome.resolve("benchmarks/src/main/python").resolve(name).toString();
  }

  private boolean isSpark3() throws IOException {
    return sparkJar("spark-core_[\\d.]+-3\\..*").isPresent();
  }

  private Optional<Path> sparkJar(String namePattern) throws IOException {
    try (Stream<Path> jars = Files.list(sparkHome.resolve("jars"))) {
      return jars.filter(file -> file.getFileName().toString().matches(namePattern)).findFirst();
    }
  }
}
