package io.busbar.tools.doctor;

import io.busbar.tools.cli.TextTable;
import java.io.Serializable;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * What the doctor has found. Its fields are those of {@code doctor --json}.
 *
 * @param storage the URI that the driver and each executor have tried, if one is set
 */
public record Diagnosis(
    List<Executor> executors, List<Pair> pairs, @Nullable String storage, List<Problem> problems) {
  /**
   * What an executor has.
   *
   * @param ucx its version, or null if it is not in use
   * @param lockableBytes null if there is no limit
   * @param runsKernels whether its GPU has run one of Busbar's kernels, with the right result
   */
  public record Executor(
      String id,
      String host,
      String spark,
      String java,
      @Nullable String ucx,
      List<String> rdmaDevices,
      @Nullable Long lockableBytes,
      long freeShmBytes,
      @Nullable String gpu,
      String gpuDirect,
      boolean runsKernels)
      implements Serializable {}

  /**
   * The measured link between two executors. {@code lane} is the path taken, such as "netty" or
   * "ucx/tcp".
   */
  public record Pair(
      String from, String to, String lane, double latencyMicros, double gigabytesPerSecond)
      implements Serializable {}

  /** Something that makes Busbar slower than it could be. */
  public record Problem(String where, String what, String fix) implements Serializable {}

  @Override
  public String toString() {
    TextTable executorTable =
        new TextTable(
            List.of(
                "executor",
                "host",
                "Spark",
                "Java",
                "UCX",
                "RDMA",
                "may lock",
                "/dev/shm free",
                "GPU",
                "kernels",
                "GPUDirect"));
    for (Executor executor : executors) {
      executorTable.add(
          List.of(
              executor.id,
              executor.host,
              executor.spark,
              executor.java,
              Objects.toString(executor.ucx, "none"),
              executor.rdmaDevices.isEmpty() ? "none" : String.join(" ", executor.rdmaDevices),
              executor.lockableBytes == null ? "any" : TextTable.bytes(executor.lockableBytes),
              TextTable.bytes(executor.freeShmBytes),
              Objects.toString(executor.gpu, "none"),
              executor.runsKernels ? "yes" : "no",
              executor.gpuDirect));
    }
    TextTable pairTable = new TextTable(List.of("from", "to", "lane", "µs one way", "GB/s"));
    for (Pair pair : pairs) {
      pairTable.add(
          List.of(
              pair.from,
              pair.to,
              pair.lane,
              TextTable.number(pair.latencyMicros),
              TextTable.number(pair.gigabytesPerSecond)));
    }
    return executorTable
        + "\n\n"
        + (pairs.isEmpty()
            ? "There is one executor, so no pair was measured. Pass your cluster's --master."
            : pairTable)
        + "\n\n"
        + (storage == null
            ? ""
            : "Each process tried to write, read and delete in "
                + TextTable.printable(storage)
                + ".\n")
        + (problems.isEmpty()
            ? "No problem found."
            : problems.stream()
                .map(
                    problem ->
                        "Problem on "
                            + TextTable.printable(problem.where + ": " + problem.what)
                            + "\n  Fix: "
                            + problem.fix)
                .collect(Collectors.joining("\n")));
  }
}
