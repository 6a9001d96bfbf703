package io.busbar.collectives.internal.communicator;

import static io.busbar.collectives.internal.communicator.TestRanks.assertAllFailed;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.busbar.collectives.CollectiveException;
import io.busbar.collectives.Data;
import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.SparseArray;
import io.busbar.collectives.internal.group.CollectiveCall;
import io.busbar.collectives.internal.group.GroupCoordinator;
import io.busbar.collectives.internal.group.MessageCounts;
import io.busbar.memory.DataType;
import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.MemoryRegion;
import java.nio.IntBuffer;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** How calls end when ranks disagree, leave, are cancelled or misuse the communicator. */
class CommunicatorFaultTest {
  private final TestRanks ranks = new TestRanks();

  @ParameterizedTest
  @ValueSource(ints = {3, 5, 1000})
  void differentCountsShowBothSidesOnEitherSideOfAThreshold(int odd) throws Exception {
    assertAllFailed(
        ranks.run(
            5,
            comm -> {
              comm.allReduce(new double[comm.rank() == 3 ? odd : 4], ReduceOp.SUM);
              return null;
            }),
        "allReduce #1 in the test",
        "rank 3",
        "4 doubles",
        String.format(Locale.ROOT, "%,d doubles", odd));
  }

  @Test
  void differentTypesAndOperatorsShowBothSides() throws Exception {
    assertAllFailed(
        ranks.run(
            2,
            comm -> {
              if (comm.rank() == 0) {
                comm.allReduce(new long[4], ReduceOp.MAX);
              } else {
                comm.allReduce(new double[4], ReduceOp.SUM);
              }
              return null;
            }),
        "4 longs (MAX)",
        "4 doubles (SUM)");
  }

  @Test
  void callsThatDifferInASlotShowBothSides() throws Exception {
    ranks.ranksPerExecutor = 1;
    assertAllFailed(
        ranks.run(
            2,
            comm -> {
              comm.barrier();
              comm.allReduce(new int[1 + comm.rank()], ReduceOp.SUM);
              return null;
            }),
        "allReduce #2 with 1 ints",
        "allReduce #2 with 2 ints");
  }

  @Test
  void differentOperationsRootsAndBlocksShowBothSides() throws Exception {
    Map<String, TestRanks.Check> mistakes =
        Map.of(
            "scan #1|barrier #1",
            comm ->
                (comm.rank() == 0
                        ? comm.async().scan(Data.of(new int[1]), ReduceOp.SUM)
                        : comm.async().barrier())
                    .join(),
            "(root 0)|(root 1)",
            comm -> comm.broadcast(new int[100], 1 - comm.rank()),
            "uneven counts|allGather #1 with 4 ints",
            comm ->
                comm.allGather(
                    Data.of(new int[2 - comm.rank()]),
                    Data.of(new int[4]),
                    comm.rank() == 0 ? new long[] {2, 2} : new long[] {3, 1}),
            "allToAll #1 with 32 ints|allToAll #1 with 64 ints",
            comm ->
                comm.allToAll(
                    Data.of(new int[64 << comm.rank()]), Data.of(new int[64 << comm.rank()])),
            "send #1 with 3 ints|receive #1 with 4 ints",
            comm -> {
              if (comm.rank() == 0) {
                comm.send(Data.of(new int[3]), 1);
              } else {
                comm.receive(Data.of(new int[4]), 0);
              }
            });
    for (var mismatch : mistakes.entrySet()) {
      Throwable thrown = catchThrowable(() -> ranks.check(2, mismatch.getValue()));
      for (String side : mismatch.getKey().split("\\|", -1)) {
        assertThat(thrown).hasMessageContaining(side);
      }
    }
  }

  @Test
  void aPeerThatIsTwoCollectivesAheadIsAnError() throws Exception {
    ranks.ranksPerExecutor = 1;
    CountDownLatch written = new CountDownLatch(1);
    List<Object> outcomes =
        ranks.run(
            2,
            comm -> {
              comm.barrier();
              if (comm.rank() == 1) {
                try (PooledBuffer nothing = ranks.host.allocate(0)) {
                  long region = MemoryRegion.key(ranks.mailboxes.get(0).id(), 1);
                  ranks
                      .mailboxes
                      .get(1)
                      .putAndSignal(ranks.transports.get(0).self(), region, 0, nothing, 0, 128, 3);
                }
                written.await();
              } else {
                try {
                  comm.barrier();
                } finally {
                  written.countDown();
                }
              }
              return null;
            });
    assertAllFailed(outcomes.subList(0, 1), "rank 1 is two collectives ahead");
  }

  @Test
  void aMergeThatThrowsFailsEveryRank() throws Exception {
    assertAllFailed(
        ranks.run(3, comm -> comm.allReduceObject(comm.rank(), (a, b) -> a / (b - 1))),
        "allReduceObject #1",
        "/ by zero");
  }

  @Test
  void aReceiveWhoseSenderHasLeftNamesIt() throws Exception {
    List<Object> outcomes =
        ranks.run(
            2,
            comm -> {
              for (int i = 0; i <= comm.rank(); i++) {
                (comm.rank() == 0
                        ? comm.async().send(Data.of(new int[1]), 1)
                        : comm.async().receive(Data.of(new int[1]), 0))
                    .join();
              }
              return null;
            });
    assertThat((Throwable) outcomes.get(1))
        .hasCauseInstanceOf(CollectiveException.class)
        .hasMessageContaining("rank 0 left without the send for receive #2");
  }

  @Test
  void aRankThatClosesWithACallPendingDoesNotKeepTheOthersWaiting() throws Exception {
    List<Object> outcomes =
        ranks.run(
            2,
            comm -> {
              if (comm.rank() == 0) {
                return List.of(comm.async().receive(Data.of(new int[1]), 1));
              }
              comm.barrier();
              return null;
            });
    assertAllFailed(outcomes.subList(1, 2), "rank 0 left without a call", "barrier #1");
  }

  @Test
  void callsThatAreQueuedAtACloseStillRun() throws Exception {
    List<Object> outcomes =
        ranks.run(
            3,
            comm -> {
              int[] value = {1};
              for (int call = 0; call < 3; call++) {
                if (comm.rank() == 0) {
                  var unused = comm.async().allReduce(Data.of(value), ReduceOp.SUM);
                } else {
                  Thread.sleep(250L * (comm.rank() - 1));
                  comm.allReduce(value, ReduceOp.SUM);
                }
              }
              return value;
            });
    assertThat(outcomes).containsExactly(new int[] {27}, new int[] {27}, new int[] {27});
  }

  @Test
  void aReceiveIsNotPutDownToASenderThatHasSentOverABrokenConnection() {
    var coordinator = new GroupCoordinator(2);
    CollectiveCall send =
        new CollectiveCall(1, CollectiveCall.Operation.SEND, DataType.INT, null, 1, 1);
    CollectiveCall receive =
        new CollectiveCall(1, CollectiveCall.Operation.RECEIVE, DataType.INT, null, 0, 1);
    assertThat(coordinator.waiting(1, receive, List.of(), MessageCounts.NONE).missing().named())
        .containsExactly(0);
    coordinator.waiting(
        0,
        new CollectiveCall(1, CollectiveCall.Operation.BARRIER, null, null, 0, 0),
        List.of(send),
        MessageCounts.NONE);
    assertThat(coordinator.waiting(1, receive, List.of(), MessageCounts.NONE).missing().named())
        .isEmpty();
    assertThat(
            coordinator
                .waiting(1, receive.numbered(2), List.of(), MessageCounts.NONE)
                .missing()
                .named())
        .containsExactly(0);
  }

  @Test
  void cancellingEndsRanksThatNeverWaitLong() throws Exception {
    assertAllFailed(
        ranks.run(
            2,
            comm -> {
              for (int call = 0; ; call++) {
                comm.barrier();
                if (call == 100) {
                  ranks.cancelled = true;
                }
              }
            }),
        "cancelled");
  }

  @Test
  void aRankThatReturnsEarlyIsNamedWithTheCall() throws Exception {
    List<Object> outcomes =
        ranks.run(
            4,
            comm -> {
              comm.barrier();
              if (comm.rank() != 3) {
                comm.allReduce(new int[1], ReduceOp.SUM);
              }
              return null;
            });
    assertAllFailed(
        outcomes.subList(0, 3), "rank 3 left after barrier #1", "never called allReduce #2");
  }

  @Test
  void twoThreadsAtOnceGetAClearError() throws Exception {
    CountDownLatch refused = new CountDownLatch(1);
    List<Object> outcomes =
        ranks.run(
            2,
            comm -> {
              if (comm.rank() == 1) {
                refused.await();
                comm.barrier();
                return null;
              }
              Supplier<Throwable> attempt =
                  () -> {
                    Throwable thrown = catchThrowable(comm::barrier);
                    refused.countDown();
                    return thrown;
                  };
              var other = CompletableFuture.supplyAsync(attempt, task -> new Thread(task).start());
              return Stream.of(attempt.get(), other.get())
                  .filter(Objects::nonNull)
                  .findAny()
                  .orElseThrow();
            });
    assertThat((Throwable) outcomes.get(0)).hasMessageContaining("Two threads");
  }

  @Test
  void badArgumentsAreRefusedAndTheCommunicatorGoesOn() throws Exception {
    assertThat(
            ranks.run(
                2,
                comm -> {
                  assertThatThrownBy(() -> comm.broadcast(new int[1], 2))
                      .hasMessageContaining("from 0 to 1");
                  assertThatThrownBy(
                          () ->
                              comm.allReduce(
                                  comm.allocate(MemoryKind.HOST, 7), DataType.INT, ReduceOp.SUM))
                      .hasMessageContaining("multiple of 4");
                  Data six = Data.of(new int[6]);
                  Map<String, Runnable> mistakes =
                      Map.of(
                          "do not make 2 equal blocks",
                              () -> comm.allGather(six.slice(0, 2), Data.of(new int[5])),
                          "3 ints on one side, but 3 longs",
                              () -> comm.allGather(Data.of(new long[3]), six),
                          "which add up to 7",
                              () ->
                                  comm.reduceScatter(
                                      six, six.slice(0, 3), new long[] {3, 4}, ReduceOp.SUM),
                          "must not overlap", () -> comm.allGather(six.slice(1, 3), six),
                          "memory that it sends from", () -> comm.allToAll(six, six.slice(0, 6)),
                          "read-only",
                              () ->
                                  comm.allReduce(
                                      Data.of(IntBuffer.allocate(1).asReadOnlyBuffer()),
                                      ReduceOp.SUM),
                          "The receiver is -1", () -> comm.async().send(six, -1).join(),
                          "parts of one type", () -> Data.concat(six, Data.of(new long[1])),
                          "HALF or BFLOAT16", () -> Data.of(new short[1], DataType.INT),
                          "must ascend", () -> SparseArray.of(5, new int[] {2, 2}, new double[2]));
                  mistakes.forEach(
                      (message, mismatch) ->
                          assertThatThrownBy(mismatch::run)
                              .isInstanceOf(IllegalArgumentException.class)
                              .hasMessageContaining(message));
                  comm.barrier();
                  return "on";
                }))
        .containsOnly("on");
  }
}
