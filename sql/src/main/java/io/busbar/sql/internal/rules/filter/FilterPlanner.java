package io.busbar.sql.internal.rules.filter;

import static io.busbar.sql.internal.rules.plan.KnownClasses.roleOf;
import static io.busbar.sql.internal.rules.plan.Scala.list;
import static io.busbar.sql.internal.rules.plan.Scala.seq;
import static java.util.Objects.requireNonNull;

import io.busbar.sql.internal.rules.plan.Demand.Level;
import io.busbar.sql.internal.rules.plan.Demands;
import io.busbar.sql.internal.rules.plan.Plans;
import io.busbar.sql.internal.rules.plan.Role;
import io.busbar.sql.internal.rules.plan.SqlSettings;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.ExchangeQueryStageExec;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;
import org.apache.spark.sql.execution.exchange.Exchange;
import org.apache.spark.sql.execution.joins.ShuffledJoin;
import scala.collection.immutable.Seq;

/**
 * Makes filters travel ahead of the rows. Each time that adaptive execution plans, it sees which
 * stages have finished, and adds what the next ones need.
 *
 * <ul>
 *   <li>A source that has not started gets a {@link CollectKeysExec}.
 *   <li>A target gets a {@link KeyFilterExec} for each source that has started.
 *   <li>A target's exchange gets an {@link AwaitKeysExec} while a source has not finished.
 * </ul>
 */
public final class FilterPlanner {
  private final SparkPlan plan;
  private final SqlSettings settings;
  private final Demands demands;
  private final Estimates estimates = new Estimates();
  private final WaitOrder order;
  private final List<Transfer> transfers;

  /** By an exchange's canonical form, since any of its copies may be the one that runs. */
  private final Map<Object, List<Transfer>> collected = new HashMap<>();

  private final IdentityHashMap<SparkPlan, List<UnaryOperator<SparkPlan>>> filters =
      new IdentityHashMap<>();
  private final IdentityHashMap<SparkPlan, List<SparkPlan>> awaited = new IdentityHashMap<>();

  private FilterPlanner(SparkPlan plan, SqlSettings settings) {
    this.plan = plan;
    this.settings = settings;
    demands = new Demands(plan);
    order = new WaitOrder(plan, estimates, settings.bytesWorthAWait());
    transfers = choose();
  }

  /** Takes a plan without the operators that this has added. */
  public static SparkPlan plan(SparkPlan plan, SqlSettings settings) {
    boolean isFirst = !Plans.any(plan, QueryStageExec.class::isInstance);
    seal(plan, settings);
    if (isFirst ? !mayHaveFilters(plan) : Schedule.of(plan) == Schedule.STOCK) {
      return plan;
    }
    boolean isMidRound = Schedule.of(plan) == Schedule.IN_ROUNDS && runningStage(plan).isPresent();
    var stages = new HavingStages(plan, new Demands(plan), isFirst);
    var planner = new FilterPlanner(stages.plan(), settings);
    while (!isMidRound && stages.removeUnless(planner::givesAFilter)) {
      planner = new FilterPlanner(stages.plan(), settings);
    }
    if (isFirst) {
      Schedule.choose(planner.transfers, planner.order, planner.demands).noteOn(plan);
    }
    return planner.plan(Schedule.of(plan));
  }

  public static boolean hasAdded(SparkPlan node) {
    return node instanceof KeyFilterExec
        || node instanceof CollectKeysExec
        || node instanceof AwaitKeysExec;
  }

  /**
   * Where a filter leaves a stage empty, Spark takes whole joins out of the plan. An observer below
   * any of them would never report.
   */
  private static boolean mayHaveFilters(SparkPlan plan) {
    List<SparkPlan> joins =
        Plans.nodes(plan).stream().filter(node -> roleOf(node).isJoin()).toList();
    return !joins.isEmpty() && joins.stream().noneMatch(FilterPlanner::hasObserver);
  }

  private static boolean hasObserver(SparkPlan plan) {
    return Plans.findReachable(
            plan,
            node ->
                Stream.concat(Plans.origins(node).stream(), list(node.subqueries()).stream())
                    .toList(),
            node -> roleOf(node) == Role.OBSERVER)
        .isPresent();
  }

  private static void seal(SparkPlan plan, SqlSettings settings) {
    for (SparkPlan node : Plans.nodes(plan)) {
      if (node instanceof ExchangeQueryStageExec stage && stage.isMaterialized()) {
        CollectKeysExec.of(stage)
            .ifPresent(
                collector -> collector.sources().forEach(source -> source.seal(settings.spark())));
      }
    }
  }

  private List<Transfer> choose() {
    IdentityHashMap<SparkPlan, Boolean> keepsItsKeys = new IdentityHashMap<>();
    List<Transfer> chosen =
        order.choose(
            Transfer.allIn(plan, demands).stream()
                .filter(this::mayPinJoins)
                .filter(
                    transfer ->
                        transfer.source() instanceof Exchange exchange
                            ? mayWait(transfer)
                                && keepsItsKeys.computeIfAbsent(
                                    exchange, e -> Repeatability.keepsItsKeys(exchange))
                            : isWorthUsing(transfer))
                .toList());
    List<Transfer> kept = new ArrayList<>();
    for (Transfer transfer : chosen) {
      if (chosen.stream().noneMatch(other -> isStronger(other, transfer))
          && kept.stream().noneMatch(other -> isSame(other, transfer))) {
        kept.add(transfer);
      }
    }
    return kept;
  }

  /** Copies of an exchange run as one, so they stay or go together. */
  private boolean givesAFilter(SparkPlan exchange) {
    return transfers.stream()
        .anyMatch(transfer -> transfer.source().sameResult(exchange) && !order.isInOrder(transfer));
  }

  private SparkPlan plan(Schedule schedule) {
    transfers.forEach(this::carryOut);
    if (schedule == Schedule.IN_ROUNDS) {
      runningStage(plan).ifPresent(this::holdAllUntil);
    }
    replaceWhatHasNotStarted();
    return rebuild(plan);
  }

  /**
   * A join's small side might have been broadcast by stock too, so only its large one is pinned.
   */
  private boolean mayPinJoins(Transfer transfer) {
    return visibleJoins(transfer).entrySet().stream()
        .allMatch(
            join ->
                join.getKey().logicalLink().exists(Join.class::isInstance)
                    && join.getValue()
                        .equals(
                            PinnedJoins.filtersLeft(join.getKey())
                                .orElseGet(() -> isLargerOnTheLeft(join.getKey()))));
  }

  private boolean isLargerOnTheLeft(SparkPlan join) {
    return estimates.inputBytes(Plans.child(join))
        >= estimates.inputBytes(join.children().apply(1));
  }

  /**
   * Returns the shuffled joins whose order can be seen and which a filter gives fewer rows, and for
   * each whether that is on its left side.
   */
  private Map<SparkPlan, Boolean> visibleJoins(Transfer transfer) {
    IdentityHashMap<SparkPlan, Boolean> joins = new IdentityHashMap<>();
    List<SparkPlan> path = order.pathToRoot(transfer.target().node());
    for (int i = 1; i < path.size() && path.get(i - 1) != transfer.join(); i++) {
      SparkPlan node = path.get(i);
      if (node instanceof ShuffledJoin && demands.on(node).includes(Level.SORTED_RUNS)) {
        joins.put(node, Plans.child(node) == path.get(i - 1));
      }
    }
    return joins;
  }

  /** Only a stage that scans is held back. Others take the filters that happen to be there. */
  private boolean mayWait(Transfer transfer) {
    return Plans.stageInputs(transfer.target().node()).anyMatch(input -> !Plans.isExchange(input));
  }

  private boolean isWorthUsing(Transfer transfer) {
    boolean finished = ((QueryStageExec) transfer.source()).isMaterialized();
    return keysOf(transfer)
        .filter(source -> finished ? source.filter().isPresent() : mayWait(transfer))
        .filter(
            source ->
                !Plans.anyInput(
                    transfer.target().node(),
                    node -> node instanceof KeyFilterExec used && used.source() == source))
        .isPresent();
  }

  /** An exchange further up the same side has fewer keys, unless it only broadcasts a stage. */
  private boolean isStronger(Transfer one, Transfer other) {
    return hasSameTarget(one, other)
        && (passesOn(other.source(), one.source())
            || (order.isBelow(other.source(), one.source())
                && !passesOn(one.source(), other.source())));
  }

  private static boolean passesOn(SparkPlan exchange, SparkPlan stage) {
    return exchange instanceof Exchange
        && stage instanceof QueryStageExec
        && Plans.child(exchange) == stage;
  }

  private static boolean isSame(Transfer one, Transfer other) {
    return hasSameTarget(one, other)
        && one.source() == other.source()
        && one.sourceKey().isSameAs(other.sourceKey());
  }

  private static boolean hasSameTarget(Transfer one, Transfer other) {
    return one.target().node() == other.target().node()
        && one.target().key().isSameAs(other.target().key());
  }

  private void carryOut(Transfer transfer) {
    visibleJoins(transfer).forEach(PinnedJoins::pin);
    Lineage.Target target = transfer.target();
    if (transfer.source() instanceof QueryStageExec) {
      KeySource source = keysOf(transfer).orElseThrow();
      filters
          .computeIfAbsent(target.node(), none -> new ArrayList<>())
          .add(
              rows -> new KeyFilterExec(seq(target.key().parts()), source, target.mayRest(), rows));
    } else {
      collected
          .computeIfAbsent(transfer.source().canonicalized(), none -> new ArrayList<>())
          .add(transfer);
    }
    if (!order.isInOrder(transfer) && !isFinished(transfer.source())) {
      awaited
          .computeIfAbsent(
              requireNonNull(order.exchangeAbove(target.node())), none -> new ArrayList<>())
          .add(transfer.source());
    }
  }

  /**
   * Only a stage can be awaited. In place of a source that is none yet, an exchange waits for the
   * next occasion to plan: at once if some exchange starts now, else when a running stage ends.
   */
  private void replaceWhatHasNotStarted() {
    List<SparkPlan> nodes = Plans.nodes(plan);
    Optional<SparkPlan> occasion =
        nodes.stream()
                .anyMatch(
                    node -> startsNow(node) && !awaited.isEmpty() && ReplanExec.mayFollow(node))
            ? Optional.of(ReplanExec.exchange())
            : runningStage(plan);
    awaited.replaceAll(
        (exchange, sources) -> {
          Set<SparkPlan> seen = Plans.identitySet();
          return sources.stream()
              .flatMap(
                  source ->
                      source instanceof QueryStageExec ? Stream.of(source) : occasion.stream())
              .filter(seen::add)
              .toList();
        });
  }

  /** One stage is enough to wait for: when it ends, the next plan waits for another. */
  private void holdAllUntil(SparkPlan running) {
    for (SparkPlan node : Plans.nodes(plan)) {
      // What no rule may touch keeps stock's timing too.
      if (startsNow(node) && demands.on(Plans.child(node)).upstream() != Level.PARTITIONS) {
        awaited.put(node, List.of(running));
      }
    }
  }

  private static Optional<SparkPlan> runningStage(SparkPlan plan) {
    return Plans.nodes(plan).stream()
        .filter(node -> node instanceof QueryStageExec && !isFinished(node))
        .findFirst();
  }

  private boolean startsNow(SparkPlan node) {
    return node instanceof Exchange
        && !awaited.containsKey(node)
        && Plans.stageInputs(Plans.child(node))
            .noneMatch(
                input ->
                    input instanceof Exchange
                        || (input instanceof QueryStageExec && !isFinished(input)));
  }

  private SparkPlan rebuild(SparkPlan original) {
    SparkPlan node =
        Plans.mapChildren(
            original,
            child ->
                original instanceof Exchange ? feed(original, rebuild(child)) : rebuild(child));
    for (UnaryOperator<SparkPlan> filter : filters.getOrDefault(original, List.of())) {
      node = filter.apply(node);
    }
    return node;
  }

  private SparkPlan feed(SparkPlan exchange, SparkPlan rows) {
    List<SparkPlan> stages = awaited.getOrDefault(exchange, List.of());
    SparkPlan held = stages.isEmpty() ? rows : new AwaitKeysExec(rows, seq(stages));
    List<Key> keys = new ArrayList<>();
    for (Transfer transfer : collected.getOrDefault(exchange.canonicalized(), List.of())) {
      Key key =
          transfer.sourceKey().moved(list(transfer.source().output()), list(exchange.output()));
      if (keys.stream().noneMatch(key::isSameAs)) {
        keys.add(key);
      }
    }
    return keys.isEmpty()
        ? held
        : new CollectKeysExec(
            seq(keys.stream().<Seq<Expression>>map(key -> seq(key.parts())).toList()),
            settings.filterLimitBytes(),
            held);
  }

  private static Optional<KeySource> keysOf(Transfer transfer) {
    var stage = (ExchangeQueryStageExec) transfer.source();
    return CollectKeysExec.of(stage)
        .flatMap(collector -> collector.sourceOf(transfer.sourceKey(), stage));
  }

  private static boolean isFinished(SparkPlan source) {
    return source instanceof QueryStageExec stage && stage.isMaterialized();
  }
}
