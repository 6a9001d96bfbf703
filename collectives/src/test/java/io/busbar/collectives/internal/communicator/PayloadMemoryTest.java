package io.busbar.collectives.internal.communicator;

import static io.busbar.collectives.internal.communicator.OperationsTest.inputOf;
import static io.busbar.collectives.internal.communicator.OperationsTest.sumOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.busbar.collectives.Data;
import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.internal.schedule.Algorithm;
import io.busbar.collectives.internal.schedule.Tuning;
import io.busbar.memory.Buffer;
import io.busbar.memory.DataType;
import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.cuda.CudaDriver;
import io.busbar.transport.internal.TestLinks;
import java.util.Arrays;
import org.junit.jupiter.api.Test;

/** Payloads that are large, or that lie in the user's own device memory. */
class PayloadMemoryTest {
  private final TestRanks ranks = new TestRanks();

  @Test
  void aUsersOwnDeviceMemoryIsUsedAfterTheWorkInTheirStream() throws Exception {
    CudaDriver driver = ranks.gpu.driver();
    ranks.check(
        3,
        comm -> {
          long stream = driver.createStream();
          long own = driver.allocate(MemoryKind.DEVICE, 8 * 300);
          Buffer pinned = comm.allocate(MemoryKind.PINNED, 8 * 300);
          for (int count : new int[] {3, 300}) {
            pinned.write(0, inputOf(comm.rank(), 0, count));
            driver.copy(pinned.address(), own, 8L * count, stream);
            comm.allReduce(Data.ofDevice(own, count, DataType.LONG, stream), ReduceOp.SUM);
            driver.copy(own, pinned.address(), 8L * count, stream);
            pinned.writtenOn(stream);
            long[] sum = new long[count];
            pinned.read(0, sum);
            assertThat(sum).isEqualTo(sumOf(3, 0, count));
          }
          driver.free(MemoryKind.DEVICE, own);
        });
  }

  @Test
  void extraMemoryDoesNotGrowWithThePayload() throws Exception {
    ranks.tuning = new Tuning(Algorithm.AUTO, false, 64, 32, 16 << 10, 16 << 10, 1024);
    ranks.check(
        3,
        comm -> {
          long[] data = new long[3 << 18];
          comm.allReduce(data, ReduceOp.SUM);
          comm.reduce(Data.of(data), ReduceOp.SUM, 1);
          comm.allToAll(Data.of(data), Data.of(new long[data.length]));
          assertThat(ranks.host.reservedBytes()).isLessThanOrEqualTo(3 << 20);
        });
  }

  @Test
  void aPayloadMayPassTwoGibibytes() throws Exception {
    assumeTrue(Boolean.getBoolean("busbar.test.slow"), "slow");
    ranks.tuning = new Tuning(Algorithm.AUTO, false);
    ranks.links = TestLinks::ucx;
    ranks.ranksPerExecutor = 1;
    long bytes = (2L << 30) + 8 * 1001;
    long[] marks = {0, (1L << 31) - 400, bytes - 800};
    ranks.check(
        2,
        comm -> {
          Buffer buffer = comm.allocate(MemoryKind.HOST, bytes);
          Arrays.stream(marks).forEach(mark -> buffer.write(mark, inputOf(comm.rank(), mark, 100)));
          Data data = Data.of(buffer, DataType.LONG);
          comm.allReduce(data, ReduceOp.SUM);
          if (comm.rank() == 0) {
            comm.send(data, 1);
          } else {
            Arrays.stream(marks).forEach(mark -> buffer.write(mark, new long[100]));
            comm.receive(data, 0);
          }
          for (long mark : marks) {
            long[] sum = new long[100];
            buffer.read(mark, sum);
            assertThat(sum).isEqualTo(sumOf(2, mark, 100));
          }
        });
  }
}
