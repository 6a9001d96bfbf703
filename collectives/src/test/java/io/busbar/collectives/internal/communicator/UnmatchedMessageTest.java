package io.busbar.collectives.internal.communicator;

import io.busbar.collectives.Communicator;
import io.busbar.collectives.Data;
import io.busbar.collectives.ReduceOp;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.BiConsumer;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Mistakes that the rank of a call cannot see, as it only sends. */
class UnmatchedMessageTest {
  private static final Map<String, BiConsumer<Communicator, Integer>> ROOTED =
      Map.of(
          "broadcast", (comm, root) -> comm.broadcast(new int[1], root),
          "broadcastObject", (comm, root) -> comm.broadcastObject("text", root),
          "scatter", (comm, root) -> comm.scatter(ints(comm.size()), ints(1), root),
          "gather", (comm, root) -> comm.gather(ints(1), ints(comm.size()), root),
          "reduce", (comm, root) -> comm.reduce(ints(1), ReduceOp.SUM, root));

  private final TestRanks ranks = new TestRanks();

  /** Ranks that have GPUs begin most calls with an exchange, which shows any mistake. */
  @BeforeEach
  void withoutGpus() {
    ranks.hasGpu = false;
  }

  private static Data ints(int count) {
    return Data.of(new int[count]);
  }

  @ParameterizedTest
  @ValueSource(strings = {"broadcast", "broadcastObject", "scatter", "gather", "reduce"})
  void ranksThatAllOnlySendFailOnCloseWithBothCalls(String name) throws Exception {
    boolean rootSends = !List.of("gather", "reduce").contains(name);
    ranks.assertFails(
        2,
        comm -> ROOTED.get(name).accept(comm, rootSends ? comm.rank() : 1 - comm.rank()),
        "Closing a communicator in the test",
        "rank 0 called " + name + " #1",
        "rank 1 called " + name + " #1",
        "root 0)",
        "root 1)");
  }

  @Test
  void theMistakeIsStillShownAfterManyCallsThatAgree() throws Exception {
    ranks.assertFails(
        5,
        comm -> {
          comm.barrier();
          comm.broadcast(new int[1], comm.rank());
          for (int call = 0; call < 100; call++) {
            comm.barrier();
          }
        },
        "called broadcast #2 with 1 ints (root ",
        ", but rank");
  }

  @Test
  void aBroadcastThatNobodyReceivesIsNamed() throws Exception {
    ranks.assertFails(
        2,
        comm -> {
          if (comm.rank() == 0) {
            comm.broadcast(new int[1], 0);
          }
        },
        "rank 0 called broadcast #1",
        "rank 1 left without a call");
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1})
  void aSendThatIsNeverReceivedIsNamed(int to) throws Exception {
    ranks.assertFails(
        2,
        comm -> {
          if (comm.rank() == 0) {
            comm.send(ints(1), to);
          }
        },
        "rank " + to + " left without the receive for send #1 of rank 0");
  }

  @Test
  void aLargeSendDoesNotWaitForARankThatHasGoneOn() throws Exception {
    ranks.assertFails(
        2,
        comm -> {
          comm.barrier();
          comm.broadcast(new int[comm.rank() == 0 ? 1000 : 1], comm.rank());
          comm.barrier();
        },
        "broadcast #2 with 1,000 ints (root 0)",
        "broadcast #2 with 1 ints (root 1)");
  }

  @Test
  void aBarrierDoesNotWaitForARankThatSentInsteadAndLeft() throws Exception {
    ranks.assertFails(
        2,
        comm -> {
          comm.barrier();
          if (comm.rank() == 0) {
            comm.barrier();
          }
          for (int call = 0; call < 3; call++) {
            comm.broadcast(new int[1], 1);
          }
        },
        "rank 0 called barrier #2",
        "rank 1 left after broadcast #4");
  }

  @Test
  void anyOneWrongCallFailsTheGroupAndRightOnesDoNot() throws Exception {
    List<String> names = ROOTED.keySet().stream().sorted().toList();
    for (int seed = 0; seed < 24; seed++) {
      Random random = new Random(seed);
      int size = 2 + random.nextInt(4);
      int[] calls = random.ints(8, 0, (names.size() + 1) * size).toArray();
      int wrongRank = random.nextInt(size);
      int wrongCall = random.nextInt(calls.length);
      int instead = (calls[wrongCall] + 1 + random.nextInt(size - 1)) % (names.size() * size);
      for (boolean errs : new boolean[] {false, true}) {
        TestRanks.Check program =
            comm -> {
              for (int i = 0; i < calls.length; i++) {
                int call = errs && i == wrongCall && comm.rank() == wrongRank ? instead : calls[i];
                if (call / size == names.size()) {
                  comm.barrier();
                } else {
                  ROOTED.get(names.get(call / size)).accept(comm, call % size);
                }
              }
            };
        if (errs) {
          ranks.assertFails(size, program, "Every rank must make the same calls");
        } else {
          ranks.check(size, program);
        }
      }
    }
  }
}
