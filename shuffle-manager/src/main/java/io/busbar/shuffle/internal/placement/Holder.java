package io.busbar.shuffle.internal.placement;

import io.busbar.transport.internal.Peer;
import java.util.ArrayDeque;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The driver's state for one executor, as a holder of outputs. {@link CopyPlanner} guards it. */
final class Holder {
  enum State {
    /** It takes copies, and they count. */
    STAYING,
    /** It is idle, and may go once its outputs are elsewhere. A task makes it stay again. */
    DRAINING,
    /** It is about to exit, or has been silent for only a short time. */
    LEAVING,
    GONE
  }

  final Site site;
  final Peer peer;

  /** The most bytes of other executors' output that it takes. */
  final long capacityBytes;

  @Nullable String rack;
  State state = State.STAYING;
  final Set<TrackedOutput> outputs = new LinkedHashSet<>();

  /** The shuffles of which it holds or is receiving a copy. */
  final Set<Integer> shuffles = new HashSet<>();

  /** The outputs that wait to be copied from it. */
  final ArrayDeque<TrackedOutput> queue = new ArrayDeque<>();

  final Set<TrackedOutput> sending = new HashSet<>();
  final Set<TrackedOutput> receiving = new HashSet<>();
  long ownBytes;

  /** The bytes of the copies that it holds or is receiving. */
  long copyBytes;

  /** When it last finished a transfer, or got its first one. */
  long progressMillis;

  /** It takes no copies before this time, because its disk was full or it did not answer. */
  long restingUntilMillis;

  long leavingSinceMillis;
  long heardMillis;

  /** Whether it has said that it is leaving, and so can still be copied from. */
  boolean isHandingOver;

  boolean isRemovedBySpark;

  /** Whether it has been asked for its outputs since it became idle, and has answered. */
  boolean isAskedToList;

  boolean isListed;

  /** It is not drained before this time, because the last attempt failed. */
  long keptUntilMillis;

  Holder(Site site, Peer peer, long capacityBytes) {
    this.site = site;
    this.peer = peer;
    this.capacityBytes = capacityBytes;
    this.rack = site.topology();
  }

  String id() {
    return site.executorId();
  }

  boolean isStaying() {
    return state == State.STAYING;
  }

  boolean isReadable() {
    return state == State.STAYING || state == State.DRAINING;
  }

  long heldBytes() {
    return ownBytes + copyBytes;
  }

  long roomBytes() {
    return capacityBytes - copyBytes;
  }

  /** Returns 0 for itself, 1 on its host, 2 in its rack, and 3 in another rack. */
  int distanceTo(Holder other) {
    if (other == this) {
      return 0;
    } else if (site.host().equals(other.site.host())) {
      return 1;
    }
    return rack == null || other.rack == null || rack.equals(other.rack) ? 2 : 3;
  }
}
