package io.busbar.bench;

import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Option;

/** The options of a benchmark whose job times a list of named queries. */
final class QueryOptions {
  @Option(names = "--rounds", description = "Timed runs of each query. Default: ${DEFAULT-VALUE}.")
  int rounds = 3;

  @Option(names = "--only", paramLabel = "REGEX", description = "The queries to run, by name.")
  String only = "";

  @Option(names = "--conf", paramLabel = "KEY=VALUE", description = "A Spark or Busbar setting.")
  List<String> settings = new ArrayList<>();

  /** Checks the options, and returns the number of rounds and the pattern for the job. */
  List<String> jobArguments() {
    if (rounds < 1) {
      throw new IllegalArgumentException("--rounds must be at least 1.");
    }
    return List.of(String.valueOf(rounds), only);
  }
}
