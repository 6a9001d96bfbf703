package io.busbar.collectives.internal.communicator;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.busbar.collectives.CollectiveException;
import io.busbar.collectives.Communicator;
import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.internal.schedule.Algorithm;
import io.busbar.collectives.internal.schedule.GpuGroups;
import io.busbar.collectives.internal.schedule.Topology;
import io.busbar.collectives.internal.schedule.Tuning;
import io.busbar.memory.DataType;
import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.cuda.CudaException;
import io.busbar.memory.internal.cuda.FakeCudaDriver;
import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.cuda.TestGpus;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Ranks that share a GPU, whose leader works on their memory. */
class SharedGpuTest {
  private static final int COUNT = 100;

  private final TestRanks ranks = new TestRanks();

  @BeforeEach
  void formTeams() {
    ranks.sharesGpuMemory = true;
  }

  @ParameterizedTest
  @CsvSource({"2, 2", "5, 5", "4, 2", "7, 2", "3, 1"})
  void everyOperationWorksInOneTeamOrSeveral(int size, int perExecutor) throws Exception {
    ranks.ranksPerExecutor = perExecutor;
    ranks.check(size, comm -> OperationsTest.everyOperation(comm, Longs.Form.DEVICE));
    // CUDA maps no memory of the same process, so there executors fall back to messages.
    assertThat(ranks.leasedBytes.sum() > 0).isEqualTo(!TestGpus.REAL || size == perExecutor);
    ranks.check(size, comm -> OperationsTest.everyOperation(comm, Longs.Form.values()));
  }

  @ParameterizedTest
  @EnumSource(Longs.Form.class)
  void oneKernelServesARankWithAnyMemory(Longs.Form form) throws Exception {
    ranks.ranksPerExecutor = 3;
    ranks.tuning = new Tuning(Algorithm.AUTO, false, 64, 32, 128, 128, 1 << 20);
    ranks.check(3, comm -> average(comm, comm.rank() == 0 ? form : Longs.Form.DEVICE));
    assertThat(ranks.gpu.kernelTimer().count()).isOne();
    assertThat(ranks.leasedBytes.sum()).isEqualTo(2 * 8 * COUNT);
  }

  @Test
  void aDeterministicSumFormsNoTeams() throws Exception {
    ranks.tuning = new Tuning(Algorithm.AUTO, true, 64, 32, 128, 128, 1024);
    ranks.check(2, comm -> average(comm, Longs.Form.DEVICE));
    assertThat(ranks.leasedBytes.sum()).isZero();
  }

  @ParameterizedTest
  @CsvSource({"true, true, true", "false, true, false", "true, false, false"})
  void whatCannotBeMappedGoesByMessages(boolean maps, boolean shareable, boolean leases)
      throws Exception {
    FakeCudaDriver fake = fake();
    fake.maps = maps;
    fake.shareable = shareable;
    ranks.ranksPerExecutor = 1;
    ranks.check(
        2,
        comm -> {
          long own = fake.allocate(MemoryKind.DEVICE, 8 * COUNT);
          try (var view = ranks.gpu.wrap(own, 8 * COUNT, () -> {})) {
            view.write(0, LongStream.range(0, COUNT).toArray());
            comm.allReduce(view, DataType.LONG, ReduceOp.SUM);
            long[] sum = new long[COUNT];
            view.read(0, sum);
            assertThat(sum).isEqualTo(LongStream.range(0, COUNT).map(i -> 2 * i).toArray());
          }
        });
    assertThat(ranks.leasedBytes.sum() > 0).isEqualTo(leases);
    assertThat(fake.mappings).hasValue(0);
  }

  @Test
  void memoryThatALeaderMayStillWriteIsNotReused() throws Exception {
    TestGpus.Replacement failing =
        (arguments, real) -> {
          throw new CudaException("a test");
        };
    ranks.gpu = new Gpu(TestGpus.replacing(fake(), "combine", failing), Duration.ofSeconds(30));
    ranks.ranksPerExecutor = 1;
    ranks.keepsDeviceMemory = true;
    List<Object> outcomes = ranks.run(2, comm -> average(comm, Longs.Form.DEVICE));
    assertThat(outcomes.get(1)).isInstanceOf(CollectiveException.class);
    assertThat(ranks.gpu.devicePool().usedBytes()).isBetween(8L * COUNT, 16L * COUNT - 1);
  }

  @Test
  void aFullGpuStillReducesByMessages() throws Exception {
    FakeCudaDriver fake = fake();
    ranks.gpu = new Gpu(fake, Duration.ofSeconds(30), 4 * 832);
    ranks.sharesGpuMemory = false;
    ranks.check(
        4,
        comm -> {
          Longs mine = Longs.of(comm, Longs.Form.DEVICE, LongStream.range(0, COUNT).toArray());
          comm.barrier();
          comm.reduce(mine.data(), ReduceOp.SUM, 0);
          int times = comm.rank() == 0 ? 4 : 1;
          mine.assertAre(LongStream.range(0, COUNT).map(i -> times * i).toArray());
          comm.barrier();
        });
    assertThat(ranks.gpu.kernelTimer().count()).isPositive();
  }

  @Test
  void aTeamHasOneGpuInOneDomainAndAtMostAsManyGuests() {
    int[] executors = IntStream.range(0, 8).toArray();
    int[] domains = {0, 0, 0, 0, 0, 0, 1, 1};
    int[] gpus = {0, 1, 0, -1, -1, 1, 0, -1};
    Topology topology = Topology.of(executors, domains, false, gpus, domains);
    List<Integer> onDevice = List.of(0, 1, 2, 6);
    assertThat(
            IntStream.range(0, 8)
                .mapToObj(r -> GpuGroups.of(topology, r, onDevice::contains).mine()))
        .containsOnly(List.of(0, 2, 3, 4), List.of(1, 5), List.of(6, 7));
    assertThat(GpuGroups.of(topology, 0, rank -> rank == 0))
        .isEqualTo(new GpuGroups(List.of(0, 1), List.of(0, 2, 3, 4, 5, 6, 7), false));
  }

  @Test
  void ranksShareAGpuOnlyIfItsNameIsTheSame() {
    int[] apart = {0, 1};
    int[] together = {0, 0};
    assertThat(Topology.of(apart, together, true, apart, together).sharesGpu()).isFalse();
    assertThat(Topology.of(together, together, true, apart, together).sharesGpu()).isFalse();
    assertThat(Topology.of(apart, apart, false, together, apart).sharesGpu()).isTrue();
  }

  private FakeCudaDriver fake() {
    assumeFalse(TestGpus.REAL, "needs the fake GPU");
    return (FakeCudaDriver) ranks.gpu.driver();
  }

  private static boolean average(Communicator comm, Longs.Form form) {
    long first = 2L * comm.rank();
    Longs mine = Longs.of(comm, form, LongStream.range(first, first + COUNT).toArray());
    comm.allReduce(mine.data(), ReduceOp.AVERAGE);
    mine.assertAre(LongStream.range(0, COUNT).map(i -> i + comm.size() - 1).toArray());
    return true;
  }
}
