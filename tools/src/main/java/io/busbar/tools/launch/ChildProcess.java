package io.busbar.tools.launch;

import static java.util.Objects.requireNonNull;

import java.io.BufferedReader;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/**
 * A process that a tool has started. Its standard error goes to a log file, and its standard output
 * is read line by line. It is killed, with all its descendants, when it is closed or this JVM
 * exits.
 */
public final class ChildProcess implements AutoCloseable {
  private static final int MAX_UNREAD_LINES = 100_000;

  private final Process process;
  private final Path log;
  private final BlockingQueue<Optional<String>> lines = new LinkedBlockingQueue<>(MAX_UNREAD_LINES);
  private final Thread onExit = new Thread(this::destroy);

  /** Starts a command in the folder of its log, with Spark bound to the given address. */
  public ChildProcess(
      List<String> command, String address, Map<String, String> environment, Path log)
      throws IOException {
    this(
        boundTo(command, address, environment).directory(requireNonNull(log.getParent()).toFile()),
        log);
  }

  private ChildProcess(ProcessBuilder builder, Path log) throws IOException {
    this.log = log;
    process = builder.redirectError(log.toFile()).start();
    Runtime.getRuntime().addShutdownHook(onExit);
    Thread reader = new Thread(this::readOutput, "output of " + log.getFileName());
    reader.setDaemon(true);
    reader.start();
  }

  /** Starts a command in the user's folder and environment. */
  public static ChildProcess asUser(List<String> command, Path log, ProcessBuilder.Redirect output)
      throws IOException {
    return new ChildProcess(new ProcessBuilder(command).redirectOutput(output), log);
  }

  private static ProcessBuilder boundTo(
      List<String> command, String address, Map<String, String> environment) {
    ProcessBuilder builder = new ProcessBuilder(command);
    builder.environment().put("SPARK_LOCAL_IP", address);
    builder.environment().put("SPARK_LOCAL_HOSTNAME", address);
    // Busbar chooses UCX's devices by the address.
    builder.environment().remove("UCX_NET_DEVICES");
    builder.environment().putAll(environment);
    return builder;
  }

  public Path log() {
    return log;
  }

  public long pid() {
    return process.pid();
  }

  public boolean isAlive() {
    return process.isAlive();
  }

  /** Returns the next line of output, or nothing at its end. */
  public Optional<String> readLine(Duration timeout) throws IOException, InterruptedException {
    Optional<String> line = lines.poll(timeout.toMillis(), TimeUnit.MILLISECONDS);
    if (line == null) {
      throw failure("printed nothing for " + timeout.toSeconds() + " s");
    }
    return line;
  }

  public void writeLine(String line) throws IOException {
    process.getOutputStream().write((line + "\n").getBytes(StandardCharsets.UTF_8));
    process.getOutputStream().flush();
  }

  /** Closes the process's input, and returns whether it ends within the timeout. */
  public boolean endsWithin(Duration timeout) throws IOException, InterruptedException {
    process.getOutputStream().close();
    return process.waitFor(timeout.toMillis(), TimeUnit.MILLISECONDS);
  }

  /** Closes the input, and returns the exit status. */
  public int finish(Duration timeout) throws IOException, InterruptedException {
    if (!endsWithin(timeout)) {
      throw failure("did not end within " + timeout.toSeconds() + " s");
    }
    return process.exitValue();
  }

  /** Returns an exception that names the log, and quotes the last error in it. */
  public IOException failure(String what) throws IOException {
    return new IOException(
        "A process " + what + ".\n" + FailureCause.find(log) + "The log is " + log);
  }

  @Override
  public void close() {
    destroy();
    Runtime.getRuntime().removeShutdownHook(onExit);
  }

  private void destroy() {
    List<ProcessHandle> descendants = process.descendants().toList();
    process.destroyForcibly();
    descendants.forEach(ProcessHandle::destroyForcibly);
  }

  private void readOutput() {
    try {
      try (BufferedReader out = process.inputReader(StandardCharsets.UTF_8)) {
        for (String line = out.readLine(); line != null; line = out.readLine()) {
          lines.put(Optional.of(line));
        }
      } catch (IOException destroyed) {
        // Killing the process closes its output. That counts as the end of the output.
      }
      lines.put(Optional.empty());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
