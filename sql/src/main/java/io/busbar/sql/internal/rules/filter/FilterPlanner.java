package io.busbar.sql.internal.rules.filter;

import static io.busbar.sql.internal.rules.plan.KnownClasses.roleOf;
import static io.busbar.sql.internal.rules.plan.Scala.list;
import static io.busbar.sql.internal.rules.plan.Scala.seq;
import static java.util.Objects.requireNonNull;

import io.busbar.sql.internal.rules.plan.Demands;
import io.busbar.sql.internal.rules.plan.Plans;
import io.busbar.sql.internal.rules.plan.QuerySettings;
import io.busbar.sql.internal.rules.plan.Role;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.ExchangeQueryStageExec;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;
import org.apache.spark.sql.execution.exchange.Exchange;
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
  private final QuerySettings settings;
  private final Demands demands;
  private final Estimates estimates = new Estimates();
  private final WaitOrder order;
  private final VisibleJoins visibleJoins;
  private final List<Transfer> transfers;

  /** By an exchange's canonical form, since any of its copies may be the one that runs. */
  private final Map<Object, List<Transfer>> collected = new HashMap<>();

  private final IdentityHashMap<SparkPlan, List<UnaryOperator<SparkPlan>>> filters =
      new IdentityHashMap<>();
  private final Waits waits;

  private FilterPlanner(Demands demands, QuerySettings settings) {
    this.demands = demands;
    this.settings = settings;
    plan = demands.plan();
    waits = new Waits(plan);
    order = new WaitOrder(plan, estimates, settings.bytesWorthAWait());
    visibleJoins = new VisibleJoins(order, demands, estimates);
    transfers = choose();
  }

  /** Takes a plan without the operators that this has added. */
  public static SparkPlan plan(SparkPlan plan, Demands demands, QuerySettings settings) {
    boolean isFirst = !Plans.any(plan, QueryStageExec.class::isInstance);
    seal(plan, settings);
    Schedule schedule = Schedule.of(plan);
    if (isFirst ? !mayHaveFilters(plan) : schedule == Schedule.STOCK) {
      return plan;
    }
    boolean isMidRound = schedule == Schedule.IN_ROUNDS && Waits.runningStage(plan).isPresent();
    var stages = new HavingStages(plan, demands, isFirst);
    var planner = new FilterPlanner(demands.after(stages.plan()), settings);
    while (!isMidRound && stages.removeUnless(planner::givesAFilter)) {
      planner = new FilterPlanner(demands.after(stages.plan()), settings);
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

  private static void seal(SparkPlan plan, QuerySettings settings) {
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
                .filter(visibleJoins::mayPin)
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
      Waits.runningStage(plan).ifPresent(running -> waits.holdAllUntil(running, demands));
    }
    waits.replaceWhatHasNotStarted();
    return rebuild(plan);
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
    visibleJoins.pin(transfer);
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
    if (!order.isInOrder(transfer) && !Waits.isFinished(transfer.source())) {
      waits.add(requireNonNull(order.exchangeAbove(target.node())), transfer.source());
    }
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
    SparkPlan held = waits.hold(exchange, rows);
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
}
