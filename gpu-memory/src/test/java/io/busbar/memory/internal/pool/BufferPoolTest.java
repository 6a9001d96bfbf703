package io.busbar.memory.internal.pool;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.busbar.memory.MemoryKind;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicReference;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class BufferPoolTest {
  private final BufferPool pool = new BufferPool(SlabSource.HOST, 4096, 16384);

  @Test
  void memoryLivesUntilItsLastReferenceIsClosed() {
    PooledBuffer whole = pool.allocate(16);
    whole.write(0, new long[] {7, 9});
    PooledBuffer half = whole.slice(8, 8);
    whole.close();
    long[] read = new long[1];
    half.read(0, read);
    assertThat(read).containsExactly(9);
    assertThat(pool.usedBytes()).isPositive();
    half.close();
    assertThat(pool.usedBytes()).isZero();
  }

  @Test
  void aThreadWaitsForTheSlabThatAnotherIsAllocating() throws Exception {
    var asked = new AtomicReference<BufferPool>();
    var second = new FutureTask<>(() -> asked.get().tryAllocate(64));
    var slow =
        new SlabSource() {
          @Override
          public MemoryKind kind() {
            return MemoryKind.HOST;
          }

          @Override
          public long allocate(long bytes) {
            Thread other = new Thread(second);
            other.start();
            while (other.isAlive() && other.getState() != Thread.State.BLOCKED) {
              Thread.onSpinWait();
            }
            return HOST.allocate(bytes);
          }

          @Override
          public void free(long address, long bytes) {
            HOST.free(address, bytes);
          }
        };
    try (var oneSlab = new BufferPool(slow, 4096, 4096)) {
      asked.set(oneSlab);
      try (PooledBuffer first = oneSlab.allocate(64);
          PooledBuffer beside = second.get()) {
        assertThat(beside).isNotNull();
        assertThat(beside.slab()).isSameAs(first.slab());
      }
    }
  }

  @Test
  void aClosedBufferRefusesEveryUse() {
    PooledBuffer buffer = pool.allocate(8);
    buffer.close();
    assertThatThrownBy(buffer::close).hasMessageContaining("already closed");
    assertThatThrownBy(buffer::retain).hasMessageContaining("closed");
    assertThatThrownBy(() -> buffer.read(0, new byte[1])).hasMessageContaining("closed");
  }

  @Test
  void boundsAreChecked() {
    try (PooledBuffer buffer = pool.allocate(8)) {
      assertThatThrownBy(() -> buffer.write(1, new long[1]))
          .isInstanceOf(IndexOutOfBoundsException.class);
      assertThatThrownBy(() -> buffer.slice(-1, 2)).isInstanceOf(IndexOutOfBoundsException.class);
      assertThatThrownBy(() -> buffer.copyToArray(0, new byte[4], 0, 8))
          .isInstanceOf(IndexOutOfBoundsException.class);
    }
  }

  @Test
  void theLimitIsKeptAndTheErrorGivesTheSizes() {
    try (PooledBuffer most = pool.allocate(16000)) {
      assertThat(most.length()).isEqualTo(16000);
      assertThat(pool.tryAllocate(1000)).isNull();
      assertThatThrownBy(() -> pool.allocate(1000)).hasMessageContainingAll("1,000", "16,000");
    }
  }

  @Test
  void aSlabIsRegisteredOnceAndDeregisteredWhenFreed() {
    List<String> calls = new ArrayList<>();
    for (int i = 0; i < 10; i++) {
      try (PooledBuffer buffer = pool.allocate(100)) {
        buffer
            .slab()
            .registration(
                this,
                slab -> {
                  calls.add("register");
                  return () -> calls.add("deregister");
                });
      }
    }
    pool.close();
    assertThat(calls).containsExactly("register", "deregister");
  }

  @Test
  void aLeakIsTracedToItsAllocation() {
    PooledBuffer leaked = pool.allocate(1);
    assertThat(pool.leaks()).hasSize(1);
    assertThat(pool.leaks().get(0)).hasStackTraceContaining("aLeakIsTracedToItsAllocation");
    leaked.close();
    assertThat(pool.leaks()).isEmpty();
  }

  @Property(seed = "1", tries = 50)
  void buffersNeverOverlapAndFreeRangesJoin(@ForAll long seed) {
    Random random = new Random(seed);
    List<PooledBuffer> open = new ArrayList<>();
    for (int step = 0; step < 300; step++) {
      PooledBuffer next = random.nextBoolean() ? pool.tryAllocate(random.nextInt(3000)) : null;
      if (next != null) {
        assertThat(open)
            .noneMatch(
                b ->
                    b.address() < next.address() + next.length()
                        && next.address() < b.address() + b.length());
        open.add(next);
      } else if (!open.isEmpty()) {
        open.remove(random.nextInt(open.size())).close();
      }
      assertThat(pool.reservedBytes()).isLessThanOrEqualTo(16384);
    }
    open.forEach(PooledBuffer::close);
    pool.trim();
    assertThat(pool.reservedBytes()).isZero();
  }
}
