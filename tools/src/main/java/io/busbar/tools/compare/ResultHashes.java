package io.busbar.tools.compare;

import io.busbar.sql.internal.compare.RowsHash;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The hashes of the results of one run of a job.
 *
 * @param byColumns the hashes of SQL's results and writes. They are keyed by their columns, since
 *     the order of queries may differ between runs.
 * @param printed a hash of the lines that the job printed, which is 0 if there were none
 */
record ResultHashes(Map<String, Set<RowsHash>> byColumns, long printed) {
  /**
   * Sums of floating-point values may differ by this fraction of the sum of their absolute values.
   */
  private static final double TOLERANCE = 1e-11;

  static boolean isSame(RowsHash one, RowsHash other) {
    return one.rows() == other.rows() && one.exact() == other.exact();
  }

  /** Returns whether two results are equal but for the rounding of floating-point values. */
  static boolean isClose(RowsHash one, RowsHash other) {
    return one.rows() == other.rows()
        && one.rough() == other.rough()
        && Math.abs(one.sum() - other.sum()) <= TOLERANCE * one.magnitude();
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
            .map(ResultHashes::parse)
            .collect(Collectors.groupingBy(RowsHash::columns, Collectors.toSet())),
        printed);
  }

  Set<RowsHash> of(String columns) {
    return byColumns.getOrDefault(columns, Set.of());
  }

  private static RowsHash parse(String line) {
    String[] fields = line.split("\t", -1);
    return new RowsHash(
        fields[0],
        Long.parseLong(fields[1]),
        Long.parseLong(fields[2]),
        Long.parseLong(fields[3]),
        Double.parseDouble(fields[4]),
        Double.parseDouble(fields[5]));
  }
}
