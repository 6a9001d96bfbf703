package io.busbar.bench;

import java.io.IOException;

/** A subcommand of {@code bench} that measures something. */
interface Benchmark {
  /**
   * Measures, and hands each table over as soon as it is complete.
   *
   * @throws IllegalArgumentException if the options are wrong
   */
  void run(ResultCollector results) throws IOException, InterruptedException;
}
