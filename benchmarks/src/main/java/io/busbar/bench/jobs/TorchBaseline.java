package io.busbar.bench.jobs;

import io.busbar.tools.launch.ChildProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A process of {@code gpu_floors.py}, which times PyTorch on the same GPU when asked, and is
 * otherwise idle.
 */
final class TorchBaseline implements AutoCloseable {
  private static final Duration TIMEOUT = Duration.ofMinutes(5);

  private final ChildProcess python;

  TorchBaseline(String script) throws IOException {
    python =
        new ChildProcess(
            List.of("env", "python3", script),
            "127.0.0.1",
            Map.of(),
            Files.createTempFile("busbar-torch-", ".log"));
  }

  /** Times one of the script's functions, given its name and its arguments. */
  double seconds(Object... request) throws IOException, InterruptedException {
    python.writeLine(Stream.of(request).map(String::valueOf).collect(Collectors.joining(" ")));
    Optional<String> answer = python.readLine(TIMEOUT);
    if (answer.isEmpty()) {
      throw python.failure("ended early; it needs PyTorch for CUDA");
    }
    return Double.parseDouble(answer.get());
  }

  @Override
  public void close() {
    python.close();
  }
}
