package io.busbar.sql.internal.planner.filter;

import static io.busbar.sql.internal.planner.analysis.KnownClasses.roleOf;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;

import io.busbar.sql.internal.planner.analysis.InputEstimates;
import io.busbar.sql.internal.planner.analysis.Role;
import io.busbar.sql.internal.planner.analysis.Selectivity;
import io.busbar.sql.internal.planner.tree.Plans;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.exchange.Exchange;
import org.jspecify.annotations.Nullable;

/**
 * Chooses the candidates that are expected to pay, such that no exchange ends up waiting for
 * itself.
 *
 * <p>Selective sources come first, the smaller before the larger. A source is selective if it has a
 * predicate, or once it has a filter of its own. So filters spread outwards from the query's
 * predicates. After those come the sources without a predicate that are far smaller than their
 * targets.
 */
final class FilterSelector {

  /**
   * A source without a predicate is used only for a target that is at least this many times its
   * size.
   */
  private static final int MIN_SIZE_RATIO = 16;

  private final InputEstimates estimates;
  private final IdentityHashMap<SparkPlan, SparkPlan> parents = new IdentityHashMap<>();

  /** For each exchange, the exchanges and stages that must finish before it starts. */
  private final IdentityHashMap<SparkPlan, Set<SparkPlan>> dependencies = new IdentityHashMap<>();

  private final IdentityHashMap<SparkPlan, Boolean> isSelective = new IdentityHashMap<>();

  /** For each exchange, how many stages in a row it can wait for and still come out ahead. */
  private final IdentityHashMap<SparkPlan, Double> waitBudget = new IdentityHashMap<>();

  private final Set<FilterCandidate> sparesShuffle = Plans.identitySet();

  private final double waitThresholdBytes;

  FilterSelector(SparkPlan plan, InputEstimates estimates, double waitThresholdBytes) {
    this.estimates = estimates;
    this.waitThresholdBytes = waitThresholdBytes;
    for (SparkPlan node : Plans.nodes(plan)) {
      list(node.children()).forEach(child -> parents.put(child, node));
      SparkPlan reader = exchangeAbove(node);
      if (reader != null && Plans.isExchange(node)) {
        dependenciesOf(reader).add(node);
      }
    }
  }

  /** Returns the exchange that a node's rows are written to, or null in the last stage. */
  @Nullable SparkPlan exchangeAbove(SparkPlan node) {
    SparkPlan parent = parents.get(node);
    return parent == null || parent instanceof Exchange ? parent : exchangeAbove(parent);
  }

  /**
   * Returns whether the source finishes before the target's stage starts in any case, so that
   * nothing has to wait.
   */
  boolean isSourceUpstream(FilterCandidate candidate) {
    SparkPlan writer = exchangeAbove(candidate.target().node());
    return writer == null || isBelow(candidate.source(), writer);
  }

  List<FilterCandidate> choose(List<FilterCandidate> possible) {
    findThoseThatSpareShuffles(possible);
    List<FilterCandidate> remaining = new ArrayList<>(possible);
    remaining.sort(
        Comparator.comparingDouble(
            (FilterCandidate candidate) -> -estimates.inputBytes(candidate.target().node())));
    for (FilterCandidate candidate : remaining) {
      // A small table waits for its own filter too, if a large one gains by that.
      waitBudget.merge(candidate.source(), waitBudgetOf(candidate) - 1, Math::max);
    }
    remaining.removeIf(candidate -> waitBudgetOf(candidate) < 1);
    remaining.sort(
        Comparator.comparingDouble(candidate -> estimates.inputBytes(candidate.source())));
    List<FilterCandidate> chosen = new ArrayList<>();
    for (int next = indexOfSelective(remaining); next >= 0; next = indexOfSelective(remaining)) {
      FilterCandidate candidate = remaining.remove(next);
      if (tryAddDependency(candidate)) {
        chosen.add(candidate);
        pathToRoot(candidate.target().node()).forEach(node -> isSelective.put(node, true));
      }
    }
    for (FilterCandidate candidate : remaining) {
      if (candidate.target().mayBypass()
          && !isSourceUpstream(candidate)
          && estimates.inputBytes(candidate.source()) * MIN_SIZE_RATIO
              <= estimates.inputBytes(candidate.target().node())
          && tryAddDependency(candidate)) {
        chosen.add(candidate);
      }
    }
    return chosen;
  }

  /** Returns a node, its parent, and so on up to the root. */
  List<SparkPlan> pathToRoot(SparkPlan node) {
    return Stream.iterate(node, Objects::nonNull, parents::get).toList();
  }

  boolean isBelow(SparkPlan node, SparkPlan ancestor) {
    SparkPlan parent = parents.get(node);
    return parent != null && (parent == ancestor || isBelow(parent, ancestor));
  }

  private int indexOfSelective(List<FilterCandidate> candidates) {
    return IntStream.range(0, candidates.size())
        .filter(
            i ->
                isSelective.computeIfAbsent(
                    candidates.get(i).source(),
                    source -> Plans.anyInput(source, Selectivity::isSelective)))
        .findFirst()
        .orElse(-1);
  }

  /**
   * Finds the filters with a shuffle between their target and their join, and those that make the
   * source of such a filter more selective. Any other drops only rows that a broadcast join would
   * drop before they are shuffled.
   */
  private void findThoseThatSpareShuffles(List<FilterCandidate> candidates) {
    Set<SparkPlan> theirSources = Plans.identitySet();
    for (int known = -1; known < sparesShuffle.size(); ) {
      known = sparesShuffle.size();
      for (FilterCandidate candidate : candidates) {
        if (!sparesShuffle.contains(candidate) && sparesShuffle(candidate, theirSources)) {
          sparesShuffle.add(candidate);
          theirSources.add(candidate.source());
        }
      }
    }
  }

  private boolean sparesShuffle(FilterCandidate candidate, Set<SparkPlan> usefulSources) {
    return pathToRoot(candidate.target().node()).stream()
        .takeWhile(node -> node != candidate.join())
        .anyMatch(node -> roleOf(node) == Role.SHUFFLE || usefulSources.contains(node));
  }

  private double waitBudgetOf(FilterCandidate candidate) {
    double bytes = estimates.inputBytes(candidate.target().node());
    double own = waitThresholdBytes == 0 ? Double.POSITIVE_INFINITY : bytes / waitThresholdBytes;
    // A large source is not made to wait for the sake of a small target.
    if (estimates.inputBytes(candidate.source()) > Math.max(bytes, waitThresholdBytes)
        || !sparesShuffle.contains(candidate)) {
      return own;
    }
    for (SparkPlan above = exchangeAbove(candidate.target().node());
        above != null;
        above = exchangeAbove(above)) {
      own = Math.max(own, waitBudget.getOrDefault(above, 0.0));
    }
    return own;
  }

  private boolean tryAddDependency(FilterCandidate candidate) {
    SparkPlan writer = exchangeAbove(candidate.target().node());
    return writer == null || tryAddDependency(writer, candidate.source());
  }

  /** Makes an exchange depend on a source. Returns false if that would create a cycle. */
  boolean tryAddDependency(SparkPlan exchange, SparkPlan source) {
    if (reaches(source, exchange, Plans.identitySet())) {
      return false;
    }
    dependenciesOf(exchange).add(source);
    return true;
  }

  private boolean reaches(SparkPlan from, SparkPlan to, Set<SparkPlan> seen) {
    return from == to
        || (seen.add(from)
            && dependenciesOf(from).stream().anyMatch(needed -> reaches(needed, to, seen)));
  }

  private Set<SparkPlan> dependenciesOf(SparkPlan exchange) {
    return dependencies.computeIfAbsent(exchange, none -> Plans.identitySet());
  }
}
