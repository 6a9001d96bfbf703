package io.busbar.collectives.internal.group;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The latest known call of each rank, indexed by call number so that no query scans all ranks. */
final class RankProgress {
  private final @Nullable CollectiveCall[] latest;
  private final TreeSet<Integer> withoutCall = new TreeSet<>();

  /** The ranks by the number of their latest call, which wraps, and then by that call. */
  private final TreeMap<Integer, Map<CollectiveCall, TreeSet<Integer>>> byNumber =
      new TreeMap<>((one, other) -> one - other);

  RankProgress(int size) {
    latest = new CollectiveCall[size];
    IntStream.range(0, size).forEach(withoutCall::add);
  }

  void set(int rank, @Nullable CollectiveCall call) {
    CollectiveCall before = latest[rank];
    if (ranksIn(before).remove(rank) && before != null) {
      Map<CollectiveCall, TreeSet<Integer>> calls = requireNonNull(byNumber.get(before.number()));
      calls.values().removeIf(Set::isEmpty);
      if (calls.isEmpty()) {
        byNumber.remove(before.number());
      }
    }
    latest[rank] = call;
    ranksIn(call).add(rank);
  }

  /** Returns a rank that has made another call under this one's number, and that call. */
  Optional<Map.Entry<Integer, CollectiveCall>> conflictingCall(CollectiveCall call) {
    return byNumber.getOrDefault(call.number(), Map.of()).entrySet().stream()
        .filter(theirs -> !theirs.getKey().equals(call))
        .map(theirs -> Map.entry(theirs.getValue().first(), theirs.getKey()))
        .findFirst();
  }

  /** Returns the ranks that have not been seen to reach a call, those furthest behind first. */
  GroupCoordinator.Missing behind(CollectiveCall call) {
    List<TreeSet<Integer>> groups = new ArrayList<>(List.of(withoutCall));
    byNumber.headMap(call.number()).values().forEach(calls -> groups.addAll(calls.values()));
    return GroupCoordinator.Missing.of(groups);
  }

  private Set<Integer> ranksIn(@Nullable CollectiveCall call) {
    return call == null
        ? withoutCall
        : byNumber
            .computeIfAbsent(call.number(), number -> new LinkedHashMap<>())
            .computeIfAbsent(call, same -> new TreeSet<>());
  }
}
