package io.busbar.collectives.internal.group;

import static java.util.Objects.requireNonNull;

import java.io.Serializable;
import java.util.Arrays;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * How many messages a rank's collectives have sent to, and expected from, each other rank. A rank
 * that only sends cannot see that its peers are in another call, but the {@link GroupCoordinator}
 * can, since their counts then differ.
 *
 * @param latest its last collective, which may not have ended
 * @param oneSidedCalls how many of its calls went by one-sided writes; all ranks must have as many
 */
public record MessageCounts(
    @Nullable CollectiveCall latest, long oneSidedCalls, Messages sent, Messages expected)
    implements Serializable {
  public static final MessageCounts NONE = new MessageCounts(null, 0, Messages.NONE, Messages.NONE);

  /**
   * The messages to or from those ranks that had any.
   *
   * @param ranks in ascending order
   * @param lastCalls for each, the call of its last message
   */
  public record Messages(int[] ranks, int[] counts, CollectiveCall[] lastCalls)
      implements Serializable {
    static final Messages NONE = new Messages(new int[0], new int[0], new CollectiveCall[0]);

    /** Takes an entry for every rank. */
    public static Messages of(int[] counts, @Nullable CollectiveCall[] lastCalls) {
      int[] ranks = IntStream.range(0, counts.length).filter(r -> lastCalls[r] != null).toArray();
      return new Messages(
          ranks,
          Arrays.stream(ranks).map(r -> counts[r]).toArray(),
          Arrays.stream(ranks)
              .mapToObj(r -> requireNonNull(lastCalls[r]))
              .toArray(CollectiveCall[]::new));
    }

    int countOf(int rank) {
      int at = Arrays.binarySearch(ranks, rank);
      return at < 0 ? 0 : counts[at];
    }

    /** Returns the call of the last message with a rank, if there were more than so many. */
    @Nullable CollectiveCall beyond(int rank, int count) {
      int at = Arrays.binarySearch(ranks, rank);
      return at >= 0 && counts[at] - count > 0 ? lastCalls[at] : null;
    }
  }

  /** Returns this rank's calls with a message that the other rank's counts do not match. */
  Stream<CollectiveCall> unanswered(int rank, MessageCounts theirs, int other) {
    return Stream.of(
            sent.beyond(other, theirs.expected.countOf(rank)),
            expected.beyond(other, theirs.sent.countOf(rank)),
            oneSidedCalls > theirs.oneSidedCalls ? latest : null)
        .filter(Objects::nonNull);
  }

  IntStream partners() {
    return IntStream.concat(Arrays.stream(sent.ranks), Arrays.stream(expected.ranks));
  }

  /** Returns this rank's call of that number, if it is one of those here. */
  @Nullable CollectiveCall callNumbered(int number) {
    return Stream.concat(
            Stream.ofNullable(latest),
            Stream.of(sent, expected).flatMap(messages -> Arrays.stream(messages.lastCalls)))
        .filter(call -> call.number() == number)
        .findAny()
        .orElse(null);
  }
}
