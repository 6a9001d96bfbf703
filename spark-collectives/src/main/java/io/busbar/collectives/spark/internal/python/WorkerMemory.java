package io.busbar.collectives.spark.internal.python;

import static java.util.Objects.requireNonNull;

import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.memory.internal.pool.SharedSegment;
import io.busbar.memory.internal.pool.SharedSlabs;
import io.busbar.plugin.internal.AssignedGpu;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The memory that a worker and its executor share. Host memory is the worker's, so that its arrays
 * can outlive the task, and goes by the names of its segments. Device memory is the executor's,
 * since CUDA does not let a process pass on what it has only mapped, and has negative names.
 * Thread-safe.
 *
 * <p>Objects lie there as parts: their number, the length of each, in 8 bytes, and their bytes.
 */
final class WorkerMemory implements AutoCloseable {
  private static final int MAX_PART_BYTES = Integer.MAX_VALUE - 8;

  private final AssignedGpu gpu;
  private final Map<Long, PooledBuffer> byName = new HashMap<>();
  private long lastDeviceName;
  private boolean closed;

  WorkerMemory(AssignedGpu gpu) {
    this.gpu = gpu;
  }

  /** Returns the operand that starts at a word, or null for none. The caller closes it. */
  @Nullable PooledBuffer operand(RequestBuffer requests, int word, int elementBytes) {
    long count = requests.word(word + 2);
    return count < 0
        ? null
        : slice(
            requests.word(word), requests.word(word + 1), Math.multiplyExact(count, elementBytes));
  }

  List<byte[]> readParts(RequestBuffer requests, int word) {
    try (PooledBuffer buffer = requireNonNull(operand(requests, word, 1))) {
      long[] count = new long[1];
      buffer.read(0, count);
      long[] lengths = new long[(int) Objects.checkIndex(count[0], buffer.length() / Long.BYTES)];
      buffer.read(Long.BYTES, lengths);
      List<byte[]> parts = new ArrayList<>();
      long at = Long.BYTES * (1L + lengths.length);
      for (long length : lengths) {
        if (length > MAX_PART_BYTES) {
          throw new IllegalArgumentException(
              "An object has " + length + " bytes, and at most 2 GiB can travel. Use an array.");
        }
        Objects.checkFromIndexSize(at, length, buffer.length());
        byte[] part = new byte[(int) length];
        buffer.read(at, part);
        parts.add(part);
        at += length;
      }
      return parts;
    }
  }

  static long bytesOf(List<byte[]> parts) {
    return Long.BYTES + parts.stream().mapToLong(part -> (long) Long.BYTES + part.length).sum();
  }

  void writeParts(RequestBuffer requests, int word, List<byte[]> parts) {
    try (PooledBuffer buffer = requireNonNull(operand(requests, word, 1))) {
      buffer.write(0, new long[] {parts.size()});
      buffer.write(Long.BYTES, parts.stream().mapToLong(part -> part.length).toArray());
      long at = Long.BYTES * (1L + parts.size());
      for (byte[] part : parts) {
        buffer.write(at, part);
        at += part.length;
      }
    }
  }

  /** Returns the UUID of the task's GPU, or nothing. */
  String gpuUuid() {
    return gpu.uuid();
  }

  synchronized void allocateOnDevice(RequestBuffer requests) {
    checkOpen();
    PooledBuffer buffer = gpu.require().devicePool().allocate(requests.word(0));
    byName.put(--lastDeviceName, buffer);
    long start = buffer.slab().address();
    requests.setText(HexFormat.of().formatHex(gpu.require().driver().export(start)));
    requests.setWords(lastDeviceName, buffer.address() - start);
  }

  synchronized void free(long name) {
    requireNonNull(byName.remove(name)).close();
  }

  /** Returns the size of the worker's segments that the executor has mapped. */
  synchronized long hostBytes() {
    return segments().mapToLong(SharedSegment::length).sum();
  }

  /** Takes them out of the executor's resident size. YARN counts them for both processes. */
  synchronized void forgetPages() {
    segments().forEach(segment -> segment.dropFromResidentSet(segment.address(), segment.length()));
  }

  private Stream<SharedSegment> segments() {
    return byName.values().stream().map(buffer -> buffer.slab().segment()).filter(Objects::nonNull);
  }

  /** Lets go of the segments that the worker has freed. */
  synchronized void sweep() {
    drop(buffer -> buffer.slab().segment() != null && buffer.slab().segment().isAbandoned());
  }

  @Override
  public synchronized void close() {
    closed = true;
    drop(buffer -> true);
  }

  private synchronized PooledBuffer slice(long name, long offset, long bytes) {
    checkOpen();
    PooledBuffer whole = byName.get(name);
    if (whole == null) {
      sweep();
      whole = name > 0 ? SharedSlabs.adopt(name) : null;
      if (whole == null) {
        throw new IllegalStateException("The executor cannot map its Python worker's array.");
      }
      byName.put(name, whole);
    }
    return whole.slice(offset, bytes);
  }

  private void drop(Predicate<PooledBuffer> unwanted) {
    List<PooledBuffer> dropped = byName.values().stream().filter(unwanted).toList();
    byName.values().removeAll(dropped);
    dropped.forEach(PooledBuffer::close);
  }

  private void checkOpen() {
    if (closed) {
      throw new IllegalStateException("This communicator is closed.");
    }
  }
}
