package io.busbar.collectives.internal.team;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.cuda.CudaDriver;
import io.busbar.memory.internal.cuda.CudaException;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.memory.internal.pool.SharedSegment;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Brings {@link Loan}s within reach of a leader's kernels. Mapping is slow, so each lender's latest
 * mappings stay; but only a few, since its pool cannot free them. Memory that is not Busbar's is
 * mapped for one call, as nothing keeps its owner from freeing it. Not thread-safe.
 */
public final class Borrower implements AutoCloseable {
  /** The address of what cannot be reached. */
  public static final long NOWHERE = -1;

  private static final Logger LOG = LoggerFactory.getLogger(Borrower.class);
  private static final int MAPPINGS_PER_LENDER = 4;

  private record Mapping(int kind, long name, long address, long length, Runnable unmap) {
    boolean isForeign() {
      return kind == Loan.FOREIGN_EXPORT;
    }
  }

  private final CudaDriver driver;
  private final Map<Integer, Deque<Mapping>> byLender = new HashMap<>();
  private final List<PooledBuffer> taken = new ArrayList<>();
  private boolean mapsExports = true;

  public Borrower(CudaDriver driver) {
    this.driver = driver;
  }

  /** Returns the address of a loan of so many bytes. It holds until {@link #giveBack}. */
  public long reach(int lender, ByteBuffer loan, long bytes) throws IOException {
    int kind = loan.getInt(0);
    if (kind == Loan.IN_PROCESS) {
      return take(loan.getLong(Loan.NAME), bytes);
    } else if (kind != Loan.SEGMENT && kind != Loan.EXPORT && kind != Loan.FOREIGN_EXPORT) {
      return kind == Loan.EMPTY && bytes == 0 ? 0 : NOWHERE;
    }
    Mapping mapping = mappingOf(lender, loan);
    long offset = loan.getLong(Loan.OFFSET);
    if (mapping != null && (offset < 0 || bytes > mapping.length - offset)) {
      throw new IOException("rank " + lender + " has lent a range that is outside its memory.");
    }
    return mapping == null ? NOWHERE : mapping.address + offset;
  }

  /** Call it once no kernel can have the loans any more. */
  public void giveBack() {
    taken.forEach(PooledBuffer::close);
    taken.clear();
    for (Deque<Mapping> recent : byLender.values()) {
      recent.stream().filter(Mapping::isForeign).forEach(mapping -> mapping.unmap.run());
      recent.removeIf(Mapping::isForeign);
    }
  }

  @Override
  public void close() {
    giveBack();
    byLender.values().forEach(mappings -> mappings.forEach(mapping -> mapping.unmap.run()));
    byLender.clear();
  }

  private long take(long name, long bytes) {
    PooledBuffer memory = Loan.take(name);
    if (memory == null) {
      return NOWHERE;
    }
    taken.add(memory);
    SharedSegment segment = memory.slab().segment();
    if (memory.length() < bytes) {
      return NOWHERE;
    } else if (memory.kind() == MemoryKind.DEVICE) {
      return memory.address();
    }
    boolean pinned = memory.kind() == MemoryKind.PINNED || (segment != null && segment.pin(driver));
    return pinned ? driver.addressForKernels(memory.address()) : NOWHERE;
  }

  private @Nullable Mapping mappingOf(int lender, ByteBuffer loan) {
    int kind = loan.getInt(0);
    long name = loan.getLong(Loan.NAME);
    Deque<Mapping> recent = byLender.computeIfAbsent(lender, same -> new ArrayDeque<>());
    for (Mapping known : recent) {
      if (known.kind == kind && known.name == name) {
        recent.remove(known);
        recent.addFirst(known);
        return known;
      }
    }
    if (recent.size() == MAPPINGS_PER_LENDER) {
      recent.removeLast().unmap.run();
    }
    Mapping mapping = kind == Loan.SEGMENT ? mapSegment(name) : mapExport(name, loan);
    if (mapping != null) {
      recent.addFirst(mapping);
    }
    return mapping;
  }

  private @Nullable Mapping mapSegment(long name) {
    SharedSegment segment = SharedSegment.map(name);
    if (segment == null) {
      return null;
    } else if (!segment.pin(driver)) {
      segment.unmap();
      return null;
    }
    long address = driver.addressForKernels(segment.address());
    return new Mapping(Loan.SEGMENT, name, address, segment.length(), segment::unmap);
  }

  private @Nullable Mapping mapExport(long name, ByteBuffer loan) {
    SharedSegment marker = mapsExports ? SharedSegment.map(name) : null;
    if (marker == null) {
      return null;
    }
    byte[] handle = new byte[Loan.BYTES - Loan.HANDLE];
    loan.get(Loan.HANDLE, handle);
    try {
      long address = driver.map(handle);
      long length = loan.getLong(Loan.LENGTH);
      Runnable unmap =
          () -> {
            driver.unmap(address);
            marker.unmap();
          };
      return new Mapping(loan.getInt(0), name, address, length, unmap);
    } catch (CudaException e) {
      marker.unmap();
      LOG.warn("Ranks that share a GPU exchange messages, which is slower: {}.", e.getMessage());
      mapsExports = false;
      return null;
    }
  }
}
