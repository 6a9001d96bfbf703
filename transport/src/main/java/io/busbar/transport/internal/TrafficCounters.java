package io.busbar.transport.internal;

import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;

/** Counts bytes by purpose, such as the shuffle, and by the path that carried them. Thread-safe. */
public final class TrafficCounters {
  /** The path of bytes that never left the process. */
  public static final String SAME_EXECUTOR = "same executor";

  public static final String NETTY = "netty";

  /**
   * The path of bytes that one process read or wrote in the shared memory of another, beside UCX.
   */
  public static final String MAPPED = "ucx/mapped";

  /** The same where Netty carries the messages. */
  public static final String MAPPED_BESIDE_NETTY = "netty/mapped";

  /** The path of bytes on a {@link PolledSocket}. */
  public static final String POLLED = "netty/polled";

  /** The path of bytes that one rank's kernel read or wrote in the memory of another. */
  public static final String SHARED_GPU = "shared GPU";

  /** The suffix of a path on which device memory was staged through pinned chunks. */
  public static final String STAGED = " staged";

  /** The suffix of a path on which the bytes moved by an RDMA read or write. */
  public static final String ONE_SIDED = " one-sided";

  private final Map<String, Map<String, LongAdder>> bytes = new ConcurrentHashMap<>();

  /**
   * Returns the path of the mapped bytes between two processes whose messages take the given path.
   */
  public static String mappedBeside(String path) {
    return path.equals(NETTY) ? MAPPED_BESIDE_NETTY : MAPPED;
  }

  public void add(String purpose, String path, long count) {
    bytes
        .computeIfAbsent(purpose, p -> new ConcurrentHashMap<>())
        .computeIfAbsent(path, p -> new LongAdder())
        .add(count);
  }

  /** Returns the bytes of one purpose by path: "same executor", "netty", or "ucx/" and a lane. */
  public SortedMap<String, Long> byPath(String purpose) {
    SortedMap<String, Long> totals = new TreeMap<>();
    bytes.getOrDefault(purpose, Map.of()).forEach((path, count) -> totals.put(path, count.sum()));
    return totals;
  }

  public Set<String> purposes() {
    return Set.copyOf(bytes.keySet());
  }

  @Override
  public String toString() {
    return new TreeMap<>(bytes).toString();
  }
}
