package io.busbar.tools.compare;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The hashes of what one run of a job gave.
 *
 * @param byColumns SQL's results and writes, by their columns. The order of queries may vary.
 * @param printed a hash of the job's output, which is 0 if there was none
 */
record ResultHashes(Map<String, Set<Hash>> byColumns, long printed) {
  /** The share of their magnitude by which sums of floating-point values may differ. */
  private static final double ROUNDING = 1e-11;

  /** The plugin's {@code RowsHash}, which is not on the tools' class path. */
  record Hash(long rows, long exact, long rough, double sum, double magnitude) {
    boolean isSame(Hash other) {
      return rows == other.rows && exact == other.exact;
    }

    boolean isClose(Hash other) {
      return rows == other.rows
          && rough == other.rough
          && Math.abs(sum - other.sum) <= ROUNDING * magnitude;
    }
  }

  static ResultHashes read(Path hashes, Path output) throws IOException {
    // The output may have any encoding, and its lines any order.
    try (Stream<String> printed = Files.lines(output, StandardCharsets.ISO_8859_1)) {
      return of(Files.readAllLines(hashes), printed.mapToLong(String::hashCode).sum());
    }
  }

  static ResultHashes of(List<String> hashes, long printed) {
    return new ResultHashes(
        hashes.stream()
            .map(line -> line.split("\t", -1))
            .collect(
                Collectors.groupingBy(
                    fields -> fields[0],
                    Collectors.mapping(
                        ResultHashes::parse, Collectors.toCollection(HashSet::new)))),
        printed);
  }

  Set<Hash> of(String columns) {
    return byColumns.getOrDefault(columns, Set.of());
  }

  private static Hash parse(String[] fields) {
    return new Hash(
        Long.parseLong(fields[1]),
        Long.parseLong(fields[2]),
        Long.parseLong(fields[3]),
        Double.parseDouble(fields[4]),
        Double.parseDouble(fields[5]));
  }
}
