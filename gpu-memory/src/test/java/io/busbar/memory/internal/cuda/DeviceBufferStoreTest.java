package io.busbar.memory.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.busbar.memory.internal.cuda.DeviceBufferStore.Tier;
import io.busbar.memory.internal.pool.BufferPool;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.memory.internal.pool.SlabSource;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DeviceBufferStoreTest {
  private static final int MIB = 1 << 20;
  private static final int PIECE = 2 * MIB;

  @TempDir Path folder;
  private final Gpu gpu = TestGpus.open(3 * PIECE);
  private final BufferPool host = new BufferPool(SlabSource.HOST, PIECE, 2 * PIECE);
  private boolean diskFull;
  private DeviceBufferStore store = newStore(Long.MAX_VALUE);

  private DeviceBufferStore newStore(long deviceBytes) {
    return new DeviceBufferStore(
        gpu,
        deviceBytes,
        host,
        () -> {
          Path file = folder.resolve(UUID.randomUUID().toString());
          return diskFull ? Files.createSymbolicLink(file, Path.of("/dev/full")) : file;
        });
  }

  private static byte[] pattern(int seed) {
    byte[] bytes = new byte[PIECE - 3];
    new Random(seed).nextBytes(bytes);
    return bytes;
  }

  private DeviceBufferStore.Entry add(int seed) {
    PooledBuffer buffer = gpu.devicePool().allocate(PIECE - 3);
    buffer.write(0, pattern(seed));
    return store.add(buffer);
  }

  private static void assertHolds(DeviceBufferStore.Entry entry, int seed) throws IOException {
    try (PooledBuffer buffer = entry.acquire()) {
      byte[] bytes = new byte[PIECE - 3];
      buffer.read(0, bytes);
      assertThat(Arrays.mismatch(bytes, pattern(seed))).isEqualTo(-1);
    }
  }

  private List<Long> pieces() {
    return Stream.of(Tier.values()).map(tier -> store.bytes(tier) / (PIECE - 3)).toList();
  }

  @AfterEach
  void nothingIsLeft() {
    store.close();
    assertThat(folder).isEmptyDirectory();
    assertThat(host.leaks()).isEmpty();
    assertThat(gpu.devicePool().leaks()).isEmpty();
    gpu.close();
  }

  @Test
  void theOldestEntriesSpillToTheHostAndThenToDisk() throws IOException {
    List<DeviceBufferStore.Entry> entries = IntStream.range(0, 9).mapToObj(this::add).toList();
    assertThat(pieces()).containsExactly(3L, 2L, 4L);
    for (int seed = 0; seed < 9; seed++) {
      assertHolds(entries.get(seed), seed);
      assertThat(gpu.devicePool().reservedBytes()).isLessThanOrEqualTo(3 * PIECE);
    }
  }

  @Test
  void theStoreStaysWithinItsDeviceLimit() {
    store = newStore(PIECE);
    IntStream.range(0, 3).forEach(this::add);
    assertThat(pieces()).containsExactly(1L, 2L, 0L);
  }

  @Test
  void anAcquiredEntryIsNotSpilledAndOutOfMemoryReportsTheSizes() throws IOException {
    DeviceBufferStore.Entry oldest = add(0);
    try (PooledBuffer read = oldest.acquire()) {
      IntStream.range(1, 6).forEach(this::add);
      try (PooledBuffer again = oldest.acquire()) {
        assertThat(again.address()).isEqualTo(read.address());
      }
      assertThatThrownBy(() -> gpu.devicePool().allocate(5 * MIB))
          .hasMessageContainingAll(
              "5,242,880 bytes of DEVICE", "2,097,152 are in use", "limit is 6,291,456");
    }
    assertHolds(oldest, 0);
  }

  @Test
  void aDamagedOrShortFileIsAnError() throws IOException {
    DeviceBufferStore.Entry oldest = add(0);
    IntStream.range(1, 6).forEach(this::add);
    Path file = folder.toFile().listFiles()[0].toPath();
    byte[] bytes = Files.readAllBytes(file);
    bytes[77] ^= 1;
    Files.write(file, bytes);
    assertThatThrownBy(oldest::acquire).hasMessageContaining("damaged");
    Files.write(file, new byte[10]);
    assertThatThrownBy(oldest::acquire).hasMessageContaining("cut short");
  }

  @Test
  void aFullDiskIsAClearErrorAndLosesNothing() throws IOException {
    List<DeviceBufferStore.Entry> entries = IntStream.range(0, 5).mapToObj(this::add).toList();
    diskFull = true;
    assertThatThrownBy(() -> add(5)).hasMessageContaining("spark.local.dir");
    for (int seed = 0; seed < 5; seed++) {
      assertHolds(entries.get(seed), seed);
    }
  }
}
