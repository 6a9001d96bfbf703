package io.busbar.sql.internal.window;

import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.SerializationUtils;

/**
 * What the other pieces of a window need to know of one piece. The pieces are ranges of the
 * window's sort key, so only the first and the last partition of each can go on in another.
 *
 * @param head the first rows, as far as a lead reaches
 * @param tail the last rows, as far as a lag reaches
 */
record PieceSummary(
    int piece,
    Edge first,
    Edge last,
    List<OffsetWindow.Neighbor> head,
    List<OffsetWindow.Neighbor> tail) {
  /**
   * The part of one partition that lies in the piece.
   *
   * @param states the saved state of each group of running functions
   */
  record Edge(byte[] partition, List<byte[]> states) {}

  /**
   * Returns the state of a group of functions for a partition, if that is the first or the last.
   */
  Optional<byte[]> stateOf(byte[] partition, int group) {
    return Stream.of(first, last)
        .filter(edge -> Arrays.equals(edge.partition, partition))
        .findFirst()
        .map(edge -> edge.states.get(group));
  }

  /** Summaries are shuffled as bytes, since Kryo may be set to refuse other classes. */
  byte[] encode() {
    return SerializationUtils.serialize(
        new Object[] {piece, flat(first), flat(last), flat(head), flat(tail)});
  }

  static PieceSummary decode(byte[] bytes) {
    Object[] parts = SerializationUtils.deserialize(bytes);
    return new PieceSummary(
        (Integer) parts[0],
        edge((byte[][]) parts[1]),
        edge((byte[][]) parts[2]),
        neighbors((byte[][]) parts[3]),
        neighbors((byte[][]) parts[4]));
  }

  private static byte[][] flat(Edge edge) {
    return Stream.concat(Stream.of(edge.partition), edge.states.stream()).toArray(byte[][]::new);
  }

  private static byte[][] flat(List<OffsetWindow.Neighbor> rows) {
    return rows.stream()
        .flatMap(row -> Stream.of(row.partition(), row.arguments()))
        .toArray(byte[][]::new);
  }

  private static Edge edge(byte[][] flat) {
    return new Edge(flat[0], Arrays.asList(flat).subList(1, flat.length));
  }

  private static List<OffsetWindow.Neighbor> neighbors(byte[][] flat) {
    return IntStream.range(0, flat.length / 2)
        .mapToObj(i -> new OffsetWindow.Neighbor(flat[2 * i], flat[2 * i + 1]))
        .toList();
  }
}
