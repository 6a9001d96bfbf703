package io.busbar.collectives.internal.group;

import io.busbar.collectives.internal.schedule.CostModel;
import io.busbar.collectives.internal.schedule.Topology;
import io.busbar.transport.internal.Peer;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One rank's view of the ranks of its communicator: their addresses, and the way to their {@link
 * GroupCoordinator}. Spark's side implements it. Thread-safe.
 */
public interface Group {
  /** Where a rank's messages go. */
  record Address(Peer peer, long mailbox) {}

  /** Decides whether one long wait may go on. */
  interface WaitCheck {
    /**
     * Called about ten times a second.
     *
     * @param mayHaveLost whether a connection to the awaited rank has broken
     * @throws IOException that says why the call can never end
     */
    void check(boolean mayHaveLost) throws IOException;
  }

  /**
   * Lists this rank's last send to each rank whose connection has broken, and which may so have
   * lost it.
   */
  interface SendsInDoubt {
    List<CollectiveCall> get() throws IOException;
  }

  /** Returns a name for messages, such as "stage 4". */
  String name();

  int rank();

  int size();

  Topology topology();

  Address addressOf(int rank) throws IOException;

  /**
   * Returns, for each rank, the name of the shared segment with its ring buffers, or 0 if this rank
   * cannot map it.
   */
  long[] inboxes();

  /** Returns a name for messages, such as "rank 3 (executor 7 on host-b)". */
  String describe(int rank);

  /**
   * Returns the costs that the application has recorded for this group's slowest type of link, or
   * null.
   *
   * @param measured the costs to record if there are none yet
   */
  @Nullable CostModel agreeOnCosts(@Nullable CostModel measured) throws IOException;

  void checkNotCancelled() throws IOException;

  WaitCheck watch(
      CollectiveCall call, int awaitedRank, SendsInDoubt sends, MessageCounts messageCounts);

  /** Returns the group of some of these ranks, this one among them, with endpoints of their own. */
  Group part(int splitNumber, int color, int[] ranks, long[] mailboxes, long[] inboxes)
      throws IOException;

  /** Tells the others which calls will be this rank's last, while some of them have not ended. */
  void closing(List<CollectiveCall> lastCalls);

  /**
   * Tells the others that this rank makes no more calls, and why, if it has failed.
   *
   * @param lastCalls its last collective, and its last send to and receive from each rank
   * @return how the ranks' calls have differed, if that shows only now; else null
   */
  @Nullable String leave(
      List<CollectiveCall> lastCalls, MessageCounts messageCounts, @Nullable String failure);
}
