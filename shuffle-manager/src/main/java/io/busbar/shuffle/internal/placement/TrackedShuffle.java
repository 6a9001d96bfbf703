package io.busbar.shuffle.internal.placement;

import java.util.HashMap;
import java.util.Map;

/** The driver's state for one shuffle. {@link CopyPlanner} guards it. */
final class TrackedShuffle {
  final Map<Long, TrackedOutput> outputs = new HashMap<>();

  /**
   * The executor to which each one sends its copies. Keeping to one lets a reader guess where a
   * copy is, and makes it unlikely that two losses take both copies of an output.
   */
  final Map<Holder, Holder> partners = new HashMap<>();

  /** How many executors have each one as their partner. */
  final Map<Holder, Integer> partnerCounts = new HashMap<>();

  /** When an executor with output of this shuffle last started to leave, or left; else -1. */
  long lostHolderMillis = -1;

  boolean hasLostHolder() {
    return lostHolderMillis >= 0;
  }

  void pair(Holder source, Holder target) {
    Holder former = partners.put(source, target);
    if (former != null) {
      partnerCounts.merge(former, -1, Integer::sum);
    }
    partnerCounts.merge(target, 1, Integer::sum);
  }
}
