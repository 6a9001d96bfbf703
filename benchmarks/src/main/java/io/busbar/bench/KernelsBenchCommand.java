package io.busbar.bench;

import io.busbar.tools.launch.ChildProcess;
import io.busbar.tools.launch.Installation;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "kernels",
    description = "Times the CPU's reduction of each type with JMH, beside a copy of the bytes.")
final class KernelsBenchCommand implements Benchmark {
  private static final Duration TIMEOUT = Duration.ofMinutes(30);

  @Option(names = "--scalar", description = "Without jdk.incubator.vector.")
  boolean scalar;

  @Override
  public void run(ResultCollector results) throws IOException, InterruptedException {
    Installation installation = Installation.fromLauncher();
    List<String> command =
        installation.java(
            List.of(installation.toolsJar(), installation.jmh().resolve("*")),
            "io.busbar.bench.jobs.KernelsBenchJob",
            scalar ? List.of() : List.of("--add-modules=jdk.incubator.vector"));
    Path log = Files.createTempFile("busbar-kernels-", ".log");
    try (var job = new ChildProcess(command, "127.0.0.1", Map.of(), log)) {
      for (var line = job.readLine(TIMEOUT); line.isPresent(); line = job.readLine(TIMEOUT)) {
        results.onJobOutput(line.get());
      }
      if (job.finish(TIMEOUT) != 0) {
        throw job.failure("of JMH failed");
      }
    }
    Files.delete(log);
  }
}
