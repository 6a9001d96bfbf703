package io.busbar.sql.internal.rules.filter;

import static io.busbar.sql.internal.rules.plan.Scala.list;

import io.busbar.sql.internal.rules.plan.Plans;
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
 * Chooses the transfers that are expected to pay, so that no exchange waits for itself.
 *
 * <p>Sources that select rows come first, the smaller before the larger, and a source selects once
 * it has a filter of its own. So filters spread outwards from a query's predicates. Then come
 * sources with no predicate that are far smaller than their target.
 */
final class WaitOrder {
  private static final int FAR_SMALLER = 16;

  private final Estimates estimates;
  private final IdentityHashMap<SparkPlan, SparkPlan> parents = new IdentityHashMap<>();

  /** For each exchange, the exchanges and stages that must finish before it starts. */
  private final IdentityHashMap<SparkPlan, Set<SparkPlan>> needs = new IdentityHashMap<>();

  private final IdentityHashMap<SparkPlan, Boolean> selecting = new IdentityHashMap<>();

  /** For each exchange, how many stages in a row it can wait for and still come out ahead. */
  private final IdentityHashMap<SparkPlan, Double> patience = new IdentityHashMap<>();

  private final double bytesWorthAWait;

  WaitOrder(SparkPlan plan, Estimates estimates, double bytesWorthAWait) {
    this.estimates = estimates;
    this.bytesWorthAWait = bytesWorthAWait;
    for (SparkPlan node : Plans.nodes(plan)) {
      list(node.children()).forEach(child -> parents.put(child, node));
      SparkPlan reader = exchangeAbove(node);
      if (reader != null && Plans.isExchange(node)) {
        needsOf(reader).add(node);
      }
    }
  }

  /** Returns the exchange that a node's rows are written to, or null in the last stage. */
  @Nullable SparkPlan exchangeAbove(SparkPlan node) {
    SparkPlan parent = parents.get(node);
    return parent == null || parent instanceof Exchange ? parent : exchangeAbove(parent);
  }

  /** Returns whether the source comes before the target in any case. */
  boolean isInOrder(Transfer transfer) {
    SparkPlan writer = exchangeAbove(transfer.target().node());
    return writer == null || isBelow(transfer.source(), writer);
  }

  List<Transfer> choose(List<Transfer> possible) {
    List<Transfer> left = new ArrayList<>(possible);
    left.sort(
        Comparator.comparingDouble(
            (Transfer transfer) -> -estimates.inputBytes(transfer.target().node())));
    for (Transfer transfer : left) {
      // A small table waits too, if a large one gains by it.
      patience.merge(transfer.source(), patienceOf(transfer) - 1, Math::max);
    }
    left.removeIf(transfer -> patienceOf(transfer) < 1);
    left.sort(Comparator.comparingDouble(transfer -> estimates.inputBytes(transfer.source())));
    List<Transfer> chosen = new ArrayList<>();
    for (int next = indexOfSelecting(left); next >= 0; next = indexOfSelecting(left)) {
      Transfer transfer = left.remove(next);
      if (tryToOrder(transfer)) {
        chosen.add(transfer);
        pathToRoot(transfer.target().node()).forEach(node -> selecting.put(node, true));
      }
    }
    for (Transfer transfer : left) {
      if (transfer.target().mayRest()
          && !isInOrder(transfer)
          && estimates.inputBytes(transfer.source()) * FAR_SMALLER
              <= estimates.inputBytes(transfer.target().node())
          && tryToOrder(transfer)) {
        chosen.add(transfer);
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

  private int indexOfSelecting(List<Transfer> transfers) {
    return IntStream.range(0, transfers.size())
        .filter(
            i ->
                selecting.computeIfAbsent(
                    transfers.get(i).source(),
                    source -> Plans.anyInput(source, Estimates::selects)))
        .findFirst()
        .orElse(-1);
  }

  private double patienceOf(Transfer transfer) {
    double bytes = estimates.inputBytes(transfer.target().node());
    double own = bytesWorthAWait == 0 ? Double.POSITIVE_INFINITY : bytes / bytesWorthAWait;
    if (estimates.inputBytes(transfer.source()) > Math.max(bytes, bytesWorthAWait)) {
      return own; // The large table would wait for the sake of a small one.
    }
    for (SparkPlan above = exchangeAbove(transfer.target().node());
        above != null;
        above = exchangeAbove(above)) {
      own = Math.max(own, patience.getOrDefault(above, 0.0));
    }
    return own;
  }

  private boolean tryToOrder(Transfer transfer) {
    SparkPlan writer = exchangeAbove(transfer.target().node());
    if (writer != null) {
      if (reaches(transfer.source(), writer, Plans.identitySet())) {
        return false;
      }
      needsOf(writer).add(transfer.source());
    }
    return true;
  }

  private boolean reaches(SparkPlan from, SparkPlan to, Set<SparkPlan> seen) {
    return from == to
        || (seen.add(from) && needsOf(from).stream().anyMatch(needed -> reaches(needed, to, seen)));
  }

  private Set<SparkPlan> needsOf(SparkPlan exchange) {
    return needs.computeIfAbsent(exchange, none -> Plans.identitySet());
  }
}
