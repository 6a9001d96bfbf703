package io.busbar.bench.report;

import java.util.List;

/**
 * What {@code bench --json} prints, and what each file in {@code docs/results} holds.
 *
 * @param version Busbar's release
 * @param commit the source that was measured
 * @param machine the hardware, the JVM and the date
 */
public record BenchRun(
    String version, String commit, String machine, List<BenchResults> benchmarks) {
  List<ResultTable> tables() {
    return benchmarks.stream().flatMap(results -> results.tables().stream()).toList();
  }
}
