package io.busbar.bench;

import io.busbar.tools.ChildProcess;
import io.busbar.tools.Installation;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Two processes with a transport each, as {@code TransportBenchPeer} describes them. */
final class TransportPair implements AutoCloseable {
  private static final Duration PATIENCE = Duration.ofMinutes(3);

  /**
   * What one message cost.
   *
   * @param garbage bytes on the heaps of both sides
   */
  record Cost(double micros, double garbage, long registrations, String path) {}

  private final List<ChildProcess> ends = new ArrayList<>();

  TransportPair(Path folder, Map<String, String> environment, String... arguments)
      throws IOException, InterruptedException {
    Installation installation = Installation.fromLauncher();
    List<String> command =
        installation.java(
            List.of(installation.toolsJar()),
            "io.busbar.bench.jobs.TransportBenchPeer",
            List.of(arguments));
    try {
      for (int end = 0; end < 2; end++) {
        ends.add(
            new ChildProcess(
                command, "127.0.0.1", environment, Files.createTempFile(folder, "peer", ".log")));
      }
      List<String> names = answers();
      ends.get(0).writeLine("0 " + names.get(1));
      ends.get(1).writeLine("1 " + names.get(0));
    } catch (IOException | InterruptedException e) {
      close();
      throw e;
    }
  }

  void tell(String line) throws IOException {
    for (ChildProcess end : ends) {
      end.writeLine(line);
    }
  }

  List<String> answers() throws IOException, InterruptedException {
    List<String> lines = new ArrayList<>();
    for (ChildProcess end : ends) {
      Optional<String> line = end.readLine(PATIENCE);
      if (line.isEmpty()) {
        throw end.failure("ended early");
      }
      lines.add(line.get());
    }
    return lines;
  }

  /** Returns the outcome of a "latency" or "bandwidth" that has been told. */
  Cost cost() throws IOException, InterruptedException {
    List<String> lines = answers();
    String[] leader = lines.get(0).split(" ", 4);
    String[] follower = lines.get(1).split(" ", 4);
    return new Cost(
        Double.parseDouble(leader[0]) / 1e3,
        Double.parseDouble(leader[1]) + Double.parseDouble(follower[1]),
        Long.parseLong(leader[2]) + Long.parseLong(follower[2]),
        leader[3]);
  }

  Cost measure(String test, String memory, long bytes, int count)
      throws IOException, InterruptedException {
    tell(test + " " + memory + " " + bytes + " " + count);
    return cost();
  }

  @Override
  public void close() {
    ends.forEach(ChildProcess::close);
  }
}
