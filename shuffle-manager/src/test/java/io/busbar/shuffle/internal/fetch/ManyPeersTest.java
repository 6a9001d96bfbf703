package io.busbar.shuffle.internal.fetch;

import static io.busbar.shuffle.internal.fetch.SimulatedFetchTransport.BYTES_PER_NANO;
import static io.busbar.shuffle.internal.fetch.SimulatedFetchTransport.LATENCY_NANOS;
import static io.busbar.shuffle.internal.fetch.SimulatedFetchTransport.MARK_BYTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.busbar.memory.internal.pool.BufferPool;
import io.busbar.memory.internal.pool.SlabSource;
import io.busbar.plugin.internal.PeerDirectory;
import io.busbar.plugin.internal.Settings;
import io.busbar.plugin.internal.status.Fallbacks;
import io.busbar.shuffle.internal.format.BlockRange;
import io.busbar.transport.internal.Peer;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.apache.spark.SparkConf;
import org.apache.spark.executor.TempShuffleReadMetrics;
import org.apache.spark.shuffle.FetchFailedException;
import org.apache.spark.storage.BlockManagerId;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import scala.Option;

/** A reducer on an executor of 8 cores and 16 GiB, with many peers, on a simulated clock. */
class ManyPeersTest {
  private static final long ROUND_TRIP_NANOS = 2 * LATENCY_NANOS;

  private final SparkConf conf =
      new SparkConf(false).set("spark.executor.cores", "8").set("spark.executor.memory", "16g");
  private final Settings settings = new Settings(conf);
  private final byte[] piece = new byte[1 << 16];
  private BufferPool pool;
  private SimulatedFetchTransport network;
  private Map<String, List<BlockRange>> ranges;
  private FetchMemory memory;

  /** When each map's range had been read. */
  private Map<Long, Long> readNanos;

  ManyPeersTest() {
    reset();
  }

  @Test
  void smallBlocksOfAllPeersComeInOneRoundTrip() throws Exception {
    addBlocks(200, 4, 4 << 10);
    read(open());
    assertThat(network.requests).isEqualTo(200);
    assertThat(network.nanoTime()).isLessThan(ROUND_TRIP_NANOS + 2 * linkNanos());
  }

  @ParameterizedTest
  @CsvSource({"1000, 40, 10240", "1000, 1, 300000", "400, 1, 1500000", "100, 1, 10485760"})
  void theLinkStaysBusyWithinTheMemoryForTransfers(int peers, int maps, long bytes)
      throws Exception {
    addBlocks(peers, maps, bytes);
    read(open());
    assertThat((double) linkNanos() / network.nanoTime()).isGreaterThan(0.9);
    assertThat(network.maxHeldBytes).isLessThanOrEqualTo(settings.transferBytes() / 2);
  }

  @ParameterizedTest
  @CsvSource({"20, 10240", "1, 3000000"})
  void aSlowPeerHoldsUpOnlyItsOwnBlocks(int maps, long bytes) throws Exception {
    addBlocks(200, maps, bytes);
    network.delayNanos.put(7L, TimeUnit.SECONDS.toNanos(1));
    read(open());
    ranges.get("7").forEach(range -> readNanos.remove(range.mapId()));
    assertThat(readNanos.values()).allMatch(nanos -> nanos < 1.25 * linkNanos());
  }

  @Test
  void aPeerThatTheDriverReportsDeadFailsTheFetchAfterTheOthersAreRead() throws Exception {
    addBlocks(200, 1, 2_000_000);
    network.deathNanos.put(7L, LATENCY_NANOS / 2);
    assertThatThrownBy(() -> read(open()))
        .isInstanceOf(FetchFailedException.class)
        .hasMessageContainingAll("from executor 7", "is gone");
    assertThat(readNanos).hasSize(199);
    assertThat(network.nanoTime()).isLessThan(TimeUnit.SECONDS.toNanos(2));
    assertThat(pool.usedBytes()).isZero();
  }

  @Test
  void sparksLimitOnRequestsInFlightHolds() throws Exception {
    conf.set("spark.reducer.maxReqsInFlight", "3");
    addBlocks(50, 3, 700_000);
    read(open());
    assertThat(network.maxInFlight).isEqualTo(3);
  }

  @Test
  void sparksLimitOnBytesInFlightHolds() throws Exception {
    conf.set("spark.reducer.maxSizeInFlight", "2m");
    addBlocks(50, 3, 700_000);
    read(open());
    assertThat(network.maxHeldBytes).isBetween(1L << 20, 2L << 20);
  }

  @Test
  void readersThatNeverReadStarveNoOtherAndAllKeepToTheLimit() throws Exception {
    addBlocks(50, 2, 1_000_000);
    List<Fetcher> idle = new ArrayList<>();
    for (int reader = 1; reader < 2 * settings.taskSlots(); reader++) {
      idle.add(open());
    }
    Fetcher last = open();
    try {
      drain(last);
    } finally {
      idle.forEach(Fetcher::close);
    }
    assertThat(readNanos).hasSize(100);
    assertThat(network.maxHeldBytes).isLessThanOrEqualTo(settings.transferBytes() / 2);
    assertThat(pool.usedBytes()).isZero();
  }

  @Property(seed = "11", tries = 200)
  void everyByteIsReadOnceHoweverWrongTheSizeEstimatesAre(@ForAll long seed) throws Exception {
    reset();
    Random random = new Random(seed);
    conf.set("spark.reducer.maxSizeInFlight", (1 << random.nextInt(6)) + "m")
        .set("spark.reducer.maxReqsInFlight", String.valueOf(1 << random.nextInt(8)));
    int peers = 1 + random.nextInt(20);
    for (int map = random.nextInt(100); map >= 0; map--) {
      long bytes = 1L + random.nextInt(1 << random.nextInt(23));
      add(random.nextInt(peers), bytes, 1L + random.nextInt(1 << random.nextInt(23)));
      network.delayNanos.put(
          (long) random.nextInt(peers), random.nextLong(1L << random.nextInt(28)));
    }
    read(open());
  }

  private void reset() {
    pool = new BufferPool(SlabSource.HOST, 4 << 20, Long.MAX_VALUE);
    network = new SimulatedFetchTransport(pool);
    ranges = new HashMap<>();
    readNanos = new HashMap<>();
    memory = null;
  }

  /** Map statuses hold compressed sizes. */
  private void addBlocks(int peers, int maps, long bytes) {
    for (int block = 0; block < peers * maps; block++) {
      add(block % peers, bytes, bytes * 2 / 5);
    }
  }

  private void add(int peer, long bytes, long estimate) {
    int map = network.lengths.size();
    network.lengths.put((long) map, bytes);
    var location = BlockManagerId.apply(String.valueOf(peer), "host", 1, Option.empty());
    ranges
        .computeIfAbsent(location.executorId(), id -> new ArrayList<>())
        .add(new BlockRange(location, map, map, 0, 1, 1, estimate));
  }

  /** Returns the time that the link needs for all bytes. */
  private long linkNanos() {
    return (long)
        (network.lengths.values().stream().mapToLong(bytes -> bytes).sum() / BYTES_PER_NANO);
  }

  private Fetcher open() {
    FetchLimits limits = FetchLimits.of(settings, settings.taskSlots());
    memory = memory != null ? memory : new FetchMemory(limits.sharedBytes());
    var peers =
        new PeerDirectory(
            ids ->
                ids.stream()
                    .filter(id -> !network.isDead(Long.parseLong(id)))
                    .collect(
                        Collectors.toMap(
                            id -> id, id -> new Peer(Long.parseLong(id), id, Map.of()))));
    var metrics = new ReadMetrics(new TempShuffleReadMetrics(), false, location -> false);
    var context =
        new FetchContext(
            0,
            "self",
            null,
            null,
            pool,
            peers,
            OutputLocator.FIXED,
            limits,
            memory,
            new WireCodecSelector(),
            new Fallbacks(),
            metrics,
            () -> {});
    return new Fetcher(context, new ReadPlan(ranges, List.of(), true), null, network);
  }

  private void read(Fetcher fetcher) {
    drain(fetcher);
    assertThat(readNanos.keySet()).isEqualTo(network.lengths.keySet());
    assertThat(pool.usedBytes()).isZero();
    pool.close();
  }

  private void drain(Fetcher fetcher) {
    try {
      for (BlockRange range = fetcher.next(); range != null; range = fetcher.next()) {
        long length = network.lengths.get(range.mapId());
        for (long offset = 0; offset <= length; ) {
          try {
            offset = readPiece(fetcher, range.mapId(), offset, length);
          } catch (IOException e) {
            fetcher.retry(offset, e);
          }
        }
        assertThat(readNanos.put(range.mapId(), network.nanoTime())).isNull();
      }
    } finally {
      fetcher.close();
    }
  }

  /** Returns the next offset, or length + 1 once the end of the range has been verified. */
  private long readPiece(Fetcher fetcher, long mapId, long offset, long length) throws IOException {
    if (offset == length) {
      assertThat(fetcher.hasRemaining()).isFalse();
      return length + 1;
    }
    int bytes = (int) Math.min(piece.length, length - offset);
    fetcher.readFully(piece, 0, bytes);
    for (int at = 0; at < bytes; at += MARK_BYTES) {
      if (piece[at] != SimulatedFetchTransport.markOf(mapId, offset + at)) {
        throw new AssertionError("Byte " + (offset + at) + " of map " + mapId + " is another's.");
      }
    }
    return offset + bytes;
  }
}
