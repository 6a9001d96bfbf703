package io.busbar.bench;

import static java.util.Objects.requireNonNull;

import io.busbar.tools.launch.ChildProcess;
import java.io.IOException;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * A benchmark's Spark applications, one for each variant. Each stays up, reads requests from its
 * standard input, and answers each with a line that starts with "result".
 */
final class VariantApplications<V> implements AutoCloseable {
  private static final Duration TIMEOUT = Duration.ofMinutes(20);
  private static final String RESULT = "result\t";

  private final Map<V, ChildProcess> byVariant = new LinkedHashMap<>();

  void add(V variant, ChildProcess application) {
    byVariant.put(variant, application);
  }

  void awaitReady() throws IOException, InterruptedException {
    for (V variant : byVariant.keySet()) {
      ask(variant, "ready");
    }
  }

  /**
   * Sends a request, and returns the fields of the answer. The first is the seconds that it took.
   */
  String[] ask(V variant, String request) throws IOException, InterruptedException {
    ChildProcess application = requireNonNull(byVariant.get(variant));
    application.writeLine(request);
    for (var line = application.readLine(TIMEOUT);
        line.isPresent();
        line = application.readLine(TIMEOUT)) {
      if (line.get().startsWith(RESULT)) {
        return line.get().substring(RESULT.length()).split("\t", -1);
      }
    }
    throw application.failure("failed in " + request);
  }

  void finish() throws IOException, InterruptedException {
    for (ChildProcess application : byVariant.values()) {
      application.finish(TIMEOUT);
    }
  }

  @Override
  public void close() {
    byVariant.values().forEach(ChildProcess::close);
  }
}
