package io.busbar.collectives.internal.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.internal.communicator.TestRanks;
import io.busbar.collectives.internal.data.Elements;
import io.busbar.collectives.internal.group.CollectiveCall;
import io.busbar.collectives.internal.schedule.Range;
import io.busbar.collectives.internal.schedule.Schedule;
import io.busbar.memory.DataType;
import io.busbar.transport.internal.TestLinks;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What the engine may expect of every {@link Channel}, between two ranks on two executors. */
class ChannelContractTest {
  enum Kind {
    MESSAGES,
    SHARED_MEMORY,
    TCP,
    /** The kernel takes and gives a few bytes at a time, and so cuts headers and elements. */
    TCP_IN_PIECES,
    ONE_SIDED
  }

  /** As many longs as the tests' slots hold, which is two frames of their ring buffers. */
  private static final int MAX_COUNT = 8;

  private final TestRanks ranks = new TestRanks();

  @ParameterizedTest
  @EnumSource
  void chunksOfEverySizeArriveWholeAndInOrder(Kind kind) throws Exception {
    onBothRanks(
        kind,
        end -> {
          for (int call = 1; call <= 100; call++) {
            int count = call % (MAX_COUNT + 1);
            long[] output = new long[count];
            end.swap(call, values(end.rank, call, count), output, Schedule.Action.RECEIVE);
            assertThat(output).containsExactly(values(1 - end.rank, call, count));
          }
        });
  }

  @ParameterizedTest
  @EnumSource
  void aReducedChunkIsCombinedWithTheOutput(Kind kind) throws Exception {
    onBothRanks(
        kind,
        end -> {
          long[] output = {1, 2, 3, 4, 5};
          end.swap(1, new long[] {10, 20, 30, 40, 50L + end.rank}, output, Schedule.Action.REDUCE);
          assertThat(output).containsExactly(11, 22, 33, 44, 56 - end.rank);
        });
  }

  @ParameterizedTest
  @EnumSource
  void onlyTheChunksPartOfTheStepMoves(Kind kind) throws Exception {
    onBothRanks(
        kind,
        end -> {
          long[] output = new long[6];
          end.move(
              call(1, 6),
              new long[] {1, 2, 3, 4, 5, 6},
              output,
              Schedule.Action.RECEIVE,
              new Range(1, 5),
              1,
              3);
          assertThat(output).containsExactly(0, 0, 3, 4, 0, 0);
        });
  }

  @ParameterizedTest
  @EnumSource
  void evenAnEmptyChunkShowsThatThePeerIsInAnotherCall(Kind kind) throws Exception {
    onBothRanks(
        kind,
        end ->
            assertThatThrownBy(
                    () -> end.swap(1 + end.rank, new long[0], new long[0], Schedule.Action.RECEIVE))
                .isInstanceOf(IOException.class)
                .hasMessageContainingAll("allReduce #1", "allReduce #2"));
  }

  @ParameterizedTest
  @EnumSource
  void aWaitForASilentPeerEndsWhenTheTaskIsCancelled(Kind kind) throws Exception {
    onBothRanks(
        kind,
        end -> {
          if (end.rank == 0) {
            ranks.cancelled = true;
            assertThatThrownBy(() -> end.swap(1, new long[1], new long[1], Schedule.Action.RECEIVE))
                .isInstanceOf(IOException.class)
                .hasMessageContaining("cancelled");
          }
        });
  }

  private interface Check {
    void run(End end) throws Exception;
  }

  private void onBothRanks(Kind kind, Check check) throws Exception {
    ranks.ranksPerExecutor = 1;
    boolean isTcp = kind == Kind.TCP || kind == Kind.TCP_IN_PIECES;
    ranks.executorsPerDomain = isTcp ? 0 : 2;
    ranks.links = isTcp ? () -> TestLinks.netty("127.0.0.1") : null;
    var both = new CyclicBarrier(2);
    ranks.checkEngine(
        2,
        (group, mailbox, resources) -> {
          var messenger =
              new RankMessenger(group, mailbox, RankMessenger.Kind.COLLECTIVES, List::of);
          try (Channel channel =
              switch (kind) {
                case MESSAGES -> new MessageChannel(messenger, resources);
                case SHARED_MEMORY -> new ShmChannel(messenger, resources);
                case TCP -> new TcpChannel(messenger, resources, mailbox.sockets());
                case TCP_IN_PIECES ->
                    new TcpChannel(messenger, resources, new ShortTransfers(mailbox.sockets()));
                case ONE_SIDED -> new OneSidedChannel(messenger, resources);
              }) {
            if (channel instanceof OneSidedChannel oneSided) {
              oneSided.exposeTo(1 - group.rank());
            }
            both.await(1, TimeUnit.MINUTES);
            check.run(new End(channel, group.rank()));
            both.await(1, TimeUnit.MINUTES);
          }
        });
  }

  /** One rank's end of a channel, driven as the engine would drive it. */
  private record End(Channel channel, int rank) {
    void swap(int number, long[] input, long[] output, Schedule.Action action) throws IOException {
      move(
          call(number, input.length),
          input,
          output,
          action,
          new Range(0, input.length),
          0,
          input.length);
    }

    /** Sends one chunk of a range, and receives the same chunk. Its bounds count elements. */
    void move(
        CollectiveCall call,
        long[] input,
        long[] output,
        Schedule.Action action,
        Range range,
        int from,
        int to)
        throws IOException {
      var run = new ScheduleRun(call, of(input), of(output), ReduceOp.SUM, new Reducer());
      List<Schedule.Step> steps =
          List.of(new Schedule.Step(action, 1 - rank, range), Schedule.sendInput(1 - rank, range));
      List<Chunk> chunks = List.of(new Chunk(0), new Chunk(1));
      if (channel instanceof OneSidedChannel oneSided) {
        oneSided.beginCall();
      }
      for (int i = 0; i < 2; i++) {
        chunks.get(i).reset((long) from * Long.BYTES, (long) to * Long.BYTES, true);
        channel.start(run, steps.get(i), chunks.get(i));
      }
      // A rank that finds a disagreement must have sent its own chunk, so that its peer does too.
      for (int i = 1; i >= 0; i--) {
        while (chunks.get(i).isPending()) {
          if (!channel.advance(run, steps.get(i), chunks.get(i))) {
            channel.idle(run, steps.get(i));
          }
        }
      }
    }
  }

  private static CollectiveCall call(int number, int count) {
    return new CollectiveCall(
        number, CollectiveCall.Operation.ALL_REDUCE, DataType.LONG, ReduceOp.SUM, 0, count);
  }

  private static long[] values(int rank, int call, int count) {
    return LongStream.range(0, count).map(i -> 1000L * call + 100L * rank + i).toArray();
  }

  private static Elements of(long[] array) {
    return Elements.ofArray(array, DataType.LONG, array.length);
  }
}
