package io.busbar.bench.jobs;

import io.busbar.tools.ChildProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A process of {@code gpu_floors.py}, which waits while Busbar has its turn. */
final class TorchFloors implements AutoCloseable {
  private static final Duration PATIENCE = Duration.ofMinutes(5);

  private final ChildProcess python;

  TorchFloors(String script) throws IOException {
    python =
        new ChildProcess(
            List.of("env", "python3", script),
            "127.0.0.1",
            Map.of(),
            Files.createTempFile("busbar-torch-", ".log"));
  }

  /** Takes a function's name, and its arguments. */
  double seconds(Object... request) throws IOException, InterruptedException {
    python.writeLine(Stream.of(request).map(String::valueOf).collect(Collectors.joining(" ")));
    Optional<String> answer = python.readLine(PATIENCE);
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
