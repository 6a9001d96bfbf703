package io.busbar.collectives.internal.schedule;

/** A range of elements. */
public record Range(long start, long count) {
  /**
   * Cuts the range into {@code parts} parts whose sizes differ by at most one, and returns parts
   * {@code from} up to {@code to} .
   */
  Range parts(int from, int to, int parts) {
    long first = edge(from, parts);
    return new Range(start + first, edge(to, parts) - first);
  }

  Range part(int index, int parts) {
    return parts(index, index + 1, parts);
  }

  boolean overlaps(Range other) {
    return Math.max(start, other.start) < Math.min(start + count, other.start + other.count);
  }

  private long edge(int index, int parts) {
    return index * (count / parts) + Math.min(index, count % parts);
  }
}
