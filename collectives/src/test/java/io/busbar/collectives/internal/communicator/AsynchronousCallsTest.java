package io.busbar.collectives.internal.communicator;

import static io.busbar.collectives.internal.communicator.OperationsTest.inputOf;
import static io.busbar.collectives.internal.communicator.OperationsTest.sumOf;
import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.collectives.Data;
import io.busbar.collectives.ReduceOp;
import io.busbar.memory.Buffer;
import io.busbar.memory.DataType;
import io.busbar.memory.MemoryKind;
import io.busbar.transport.internal.link.MessageHeader;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;

/** Calls that are under way while their rank goes on, or while other ranks run ahead. */
class AsynchronousCallsTest {
  private final TestRanks ranks = new TestRanks();

  @Test
  void asynchronousCallsKeepTheirOrderAndLetTheCallerGoOn() throws Exception {
    CountDownLatch submitted = new CountDownLatch(1);
    ranks.check(
        3,
        comm -> {
          long[] data = inputOf(comm.rank(), 0, 300);
          if (comm.rank() > 0) {
            submitted.await();
            comm.allReduce(data, ReduceOp.SUM);
            comm.broadcast(data, 0);
          } else {
            var sum = comm.async().allReduce(Data.of(data), ReduceOp.SUM);
            var sent = comm.async().broadcast(Data.of(data), 0);
            assertThat(sum).isNotDone();
            submitted.countDown();
            sum.thenRun(comm::barrier).thenCompose(done -> sent).join();
          }
          if (comm.rank() > 0) {
            comm.barrier();
          }
          assertThat(data).isEqualTo(sumOf(3, 0, 300));
        });
  }

  @Test
  void aBufferMayBeClosedAndTheCommunicatorTooWhileASendIsUnderWay() throws Exception {
    ranks.check(
        2,
        comm -> {
          long[] data = inputOf(0, 0, 300);
          if (comm.rank() == 0) {
            CompletableFuture<Void> sent;
            try (Buffer buffer = comm.allocate(MemoryKind.HOST, 2400)) {
              buffer.write(0, data);
              sent = comm.async().send(Data.of(buffer, DataType.LONG), 1);
            }
            comm.allocate(MemoryKind.HOST, 2400).write(0, new long[300]);
            comm.close();
            sent.join();
          } else {
            Thread.sleep(300);
            long[] came = new long[300];
            comm.receive(Data.of(came), 0);
            assertThat(came).isEqualTo(data);
          }
        });
  }

  @Test
  void smallCallsGoOneSidedlyWhileRanksRunAheadOfEachOther() throws Exception {
    ranks.ranksPerExecutor = 1;
    ranks.hasGpu = false;
    ranks.check(
        5,
        comm -> {
          Random pauses = new Random(comm.rank());
          for (int call = 0; call < 300; call++) {
            if (call == 50) {
              ranks.network.drop =
                  header ->
                      header.type == MessageHeader.Type.DATA
                          || header.type == MessageHeader.Type.PUT;
            }
            LockSupport.parkNanos(pauses.nextInt(10) == 0 ? 2_000_000 : 0);
            long[] all = new long[5];
            long[] mine = inputOf(comm.rank(), call, 1);
            comm.allGather(Data.of(mine), Data.of(all));
            comm.allReduce(mine, ReduceOp.SUM);
            assertThat(mine).isEqualTo(sumOf(5, call, 1)).containsExactly(Arrays.stream(all).sum());
          }
        });
  }
}
