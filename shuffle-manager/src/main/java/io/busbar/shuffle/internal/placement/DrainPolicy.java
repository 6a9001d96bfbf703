package io.busbar.shuffle.internal.placement;

import static java.util.function.Predicate.not;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Set;

/** Chooses which idle executors hand their output to the others, so that Spark can remove them. */
final class DrainPolicy {
  private DrainPolicy() {}

  /**
   * Returns at most {@code limit} of the candidates. The fullest executors stay, one for each copy
   * that an output should have, and as many more as are needed to hold the rest. Output that is in
   * the storage needs none.
   */
  static List<Holder> choose(
      Set<Holder> candidates, Collection<Holder> executors, int replication, int limit) {
    List<Holder> staying =
        executors.stream()
            .filter(Holder::isStaying)
            .sorted(Comparator.comparingLong(Holder::heldBytes).reversed())
            .toList();
    long room =
        staying.stream().filter(not(candidates::contains)).mapToLong(Holder::roomBytes).sum();
    List<Holder> chosen = new ArrayList<>();
    for (int rank = 0; rank < staying.size(); rank++) {
      Holder holder = staying.get(rank);
      if (candidates.contains(holder)) {
        List<TrackedOutput> unstored =
            holder.outputs.stream().filter(output -> output.storedBy == null).toList();
        long bytes = unstored.stream().mapToLong(output -> output.summary.bytes()).sum();
        if (unstored.isEmpty() || (rank >= replication && bytes <= room)) {
          chosen.add(holder);
          room -= bytes;
        } else {
          room += holder.roomBytes();
        }
      }
    }
    Collections.reverse(chosen);
    return chosen.subList(0, Math.max(0, Math.min(limit, chosen.size())));
  }
}
