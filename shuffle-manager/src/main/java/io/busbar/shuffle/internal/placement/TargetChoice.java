package io.busbar.shuffle.internal.placement;

import java.util.Collection;
import java.util.Comparator;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Chooses the executor that gets a copy. */
final class TargetChoice {
  private TargetChoice() {}

  /**
   * Returns the source's partner in this shuffle, or else a new one, or null if no executor can
   * take the copy. A new partner is as far as possible from the other copies. Copies are spread
   * evenly, except that those of idle executors go to the fullest, so that few must stay.
   */
  static @Nullable Holder choose(
      TrackedOutput output,
      Holder source,
      TrackedShuffle shuffle,
      Collection<Holder> executors,
      long nowMillis) {
    Predicate<Holder> canTake =
        target ->
            target.isStaying()
                && target.restingUntilMillis <= nowMillis
                && target.roomBytes() >= output.summary.bytes()
                && !output.holders.contains(target);
    boolean isFirstCopy = output.holders.size() == 1;
    Holder partner = shuffle.partners.get(source);
    if (isFirstCopy && partner != null && partner != output.failedTarget && canTake.test(partner)) {
      return partner;
    }
    Comparator<Holder> byLoad =
        source.state == Holder.State.DRAINING
            ? Comparator.comparingLong(target -> -target.heldBytes())
            : Comparator.<Holder>comparingInt(
                    target -> shuffle.partnerCounts.getOrDefault(target, 0))
                .thenComparingLong(Holder::heldBytes);
    Holder chosen =
        executors.stream()
            .filter(canTake)
            .min(
                Comparator.<Holder, Boolean>comparing(target -> target == output.failedTarget)
                    .thenComparingInt(target -> -distance(output, target))
                    .thenComparing(byLoad))
            .orElse(null);
    if (chosen != null && isFirstCopy) {
      shuffle.pair(source, chosen);
    }
    return chosen;
  }

  /** A leaving holder counts if no other is left, since a notice is usually for a whole host. */
  private static int distance(TrackedOutput output, Holder target) {
    int nearest = Integer.MAX_VALUE;
    for (Holder holder : output.holders) {
      if (holder.isStaying() || (holder.state == Holder.State.LEAVING && !output.isSafe())) {
        nearest = Math.min(nearest, holder.distanceTo(target));
      }
    }
    return nearest;
  }
}
