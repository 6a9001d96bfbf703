package io.busbar.collectives.internal;

import io.busbar.transport.internal.Peer;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** The ranks of a communicator as one of them sees them, and what is known of them out of band. */
public interface Group {
  /** Where a rank's messages go. */
  record Address(Peer peer, long mailbox) {}

  /** Returns the likes of "stage 4". */
  String name();

  int rank();

  int size();

  Address addressOf(int rank) throws IOException;

  /** Returns the likes of "rank 3 (executor 7 on host-b)". */
  String describe(int rank);

  /**
   * Called about ten times a second while a call waits for a rank.
   *
   * @throws IOException that says why the call can never end
   */
  void whileWaiting(Call call, int awaitedRank, long waitedNanos) throws IOException;

  /** Tells the others that this rank makes no more calls, and why, if it has failed. */
  void leave(@Nullable Call lastCall, @Nullable String failure);
}
