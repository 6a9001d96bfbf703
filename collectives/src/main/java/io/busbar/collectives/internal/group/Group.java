package io.busbar.collectives.internal.group;

import io.busbar.collectives.internal.schedule.CostModel;
import io.busbar.collectives.internal.schedule.Topology;
import io.busbar.transport.internal.Peer;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The ranks of a communicator as one of them sees them, and what is known of them out of band.
 * Thread-safe.
 */
public interface Group {
  /** Where a rank's messages go. */
  record Address(Peer peer, long mailbox) {}

  /** Keeps watch over one wait. */
  interface Watch {
    /**
     * Called about ten times a second.
     *
     * @param mayHaveLost whether a connection to the awaited rank has broken
     * @throws IOException that says why the call can never end
     */
    void check(boolean mayHaveLost) throws IOException;
  }

  /** Gives this rank's last send to each rank that may not have got it. */
  interface SendsInDoubt {
    List<CollectiveCall> get() throws IOException;
  }

  /** Returns the likes of "stage 4". */
  String name();

  int rank();

  int size();

  Topology topology();

  Address addressOf(int rank) throws IOException;

  /** Returns the name of each inbox that this rank can map, its own among them, and else 0. */
  long[] inboxes();

  /** Returns the likes of "rank 3 (executor 7 on host-b)". */
  String describe(int rank);

  /**
   * Returns what the application knows of this group's slowest kind of lane, or null.
   *
   * @param measured what it is to know from now on, unless it knows something already
   */
  @Nullable CostModel settleCosts(@Nullable CostModel measured) throws IOException;

  void checkNotCancelled() throws IOException;

  Watch watch(
      CollectiveCall call, int awaitedRank, SendsInDoubt sends, MessageCounts messageCounts);

  /** Returns the group of some of these ranks, this one among them, with ports of its own. */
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
