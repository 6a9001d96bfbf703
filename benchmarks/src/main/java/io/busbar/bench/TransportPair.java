package io.busbar.bench;

import io.busbar.tools.launch.ChildProcess;
import io.busbar.tools.launch.Installation;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Two {@code TransportBenchPeer} processes that are connected to each other, and take the same
 * requests.
 */
final class TransportPair implements AutoCloseable {
  private static final Duration TIMEOUT = Duration.ofMinutes(3);

  /**
   * The cost of one message.
   *
   * @param garbage the bytes allocated on the heaps of both sides
   * @param registrations the memory registrations in the whole timed run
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

  void send(String line) throws IOException {
    for (ChildProcess end : ends) {
      end.writeLine(line);
    }
  }

  List<String> answers() throws IOException, InterruptedException {
    List<String> lines = new ArrayList<>();
    for (ChildProcess end : ends) {
      Optional<String> line = end.readLine(TIMEOUT);
      if (line.isEmpty()) {
        throw end.failure("ended early");
      }
      lines.add(line.get());
    }
    return lines;
  }

  /** Waits for the result of a "latency" or "bandwidth" request. */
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
    send(test + " " + memory + " " + bytes + " " + count);
    return cost();
  }

  @Override
  public void close() {
    ends.forEach(ChildProcess::close);
  }
}
