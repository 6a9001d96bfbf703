package io.busbar.sql.internal.planner.filter;

import static io.busbar.sql.internal.planner.analysis.KnownClasses.roleOf;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;
import static java.util.Objects.requireNonNull;

import io.busbar.sql.internal.QuerySettings;
import io.busbar.sql.internal.filter.RuntimeFilterSource;
import io.busbar.sql.internal.planner.analysis.Determinism;
import io.busbar.sql.internal.planner.analysis.InputEstimates;
import io.busbar.sql.internal.planner.analysis.JoinWait;
import io.busbar.sql.internal.planner.analysis.RequirementAnalysis;
import io.busbar.sql.internal.planner.analysis.Role;
import io.busbar.sql.internal.planner.tree.Plans;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.ExchangeQueryStageExec;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;
import org.apache.spark.sql.execution.exchange.Exchange;
import scala.collection.immutable.Seq;

/**
 * Adds runtime filters to a plan, so that the keys of one side of a join drop rows of the other
 * side before those are shuffled.
 *
 * <p>A filter has a <em>source</em>, the exchange whose keys are collected, and a <em>target</em>,
 * the node whose rows are dropped. {@link FilterCandidate} lists the possible pairs, and {@link
 * FilterSelector} chooses among them. This runs each time that adaptive execution plans, and adds
 * what the next stages need:
 *
 * <ul>
 *   <li>A source that has not started gets a {@link CollectKeysExec}.
 *   <li>A target gets a {@link RuntimeFilterExec} for each source that has started.
 *   <li>The exchange above a target gets an {@link AwaitKeysExec} while a source has not finished.
 * </ul>
 *
 * <p>It also places the waits that other rules ask for, so that no two stages wait for each other.
 */
public final class RuntimeFilterPlanner {
  private final SparkPlan plan;
  private final QuerySettings settings;
  private final RequirementAnalysis requirements;
  private final InputEstimates estimates = new InputEstimates();
  private final FilterSelector selector;
  private final OrderSensitiveJoins orderSensitiveJoins;
  private final List<FilterCandidate> candidates;

  /**
   * The filters whose keys an exchange must collect, by the exchange's canonical form: any of its
   * copies may be the one that runs.
   */
  private final Map<Object, List<FilterCandidate>> collected = new HashMap<>();

  private final IdentityHashMap<SparkPlan, List<UnaryOperator<SparkPlan>>> filters =
      new IdentityHashMap<>();
  private final StageWaits waits;
  private final List<JoinWait> otherWaits;

  private RuntimeFilterPlanner(
      RequirementAnalysis requirements,
      Function<RequirementAnalysis, List<JoinWait>> wishes,
      QuerySettings settings) {
    this.requirements = requirements;
    this.settings = settings;
    plan = requirements.plan();
    waits = new StageWaits(plan);
    selector = new FilterSelector(plan, estimates, settings.waitThresholdBytes());
    orderSensitiveJoins = new OrderSensitiveJoins(selector, requirements, estimates);
    candidates = settings.filters() ? choose() : List.of();
    otherWaits =
        wishes.apply(requirements).stream()
            .filter(wait -> selector.tryAddDependency(wait.exchange(), wait.source()))
            .toList();
  }

  /**
   * Returns the plan with filters. The caller must have removed the {@linkplain #isFilterNode
   * nodes} that an earlier call added.
   */
  public static SparkPlan plan(
      RequirementAnalysis requirements,
      Function<RequirementAnalysis, List<JoinWait>> wishes,
      QuerySettings settings) {
    SparkPlan plan = requirements.plan();
    boolean isFirst = !Plans.any(plan, QueryStageExec.class::isInstance);
    buildFinishedFilters(plan, settings);
    StageSchedule schedule = StageSchedule.of(plan);
    if (isFirst ? !mayHaveFilters(plan) : schedule == StageSchedule.STOCK) {
      return plan;
    }
    boolean isMidRound =
        schedule == StageSchedule.IN_ROUNDS && StageWaits.runningStage(plan).isPresent();
    var havingExchanges = new HavingExchanges(plan, requirements, isFirst);
    var planner =
        new RuntimeFilterPlanner(requirements.after(havingExchanges.plan()), wishes, settings);
    while (!isMidRound && havingExchanges.removeUnless(planner::isFilterSource)) {
      planner =
          new RuntimeFilterPlanner(requirements.after(havingExchanges.plan()), wishes, settings);
    }
    if (isFirst) {
      StageSchedule.choose(planner.changedJoins(), planner.selector, planner.requirements)
          .recordOn(plan);
    }
    return planner.plan(StageSchedule.of(plan));
  }

  public static boolean isFilterNode(SparkPlan node) {
    return node instanceof RuntimeFilterExec
        || node instanceof CollectKeysExec
        || node instanceof AwaitKeysExec;
  }

  /**
   * A plan gets no filters if it observes rows below a join. If a filter leaves a stage empty,
   * Spark removes whole joins from the plan, and an observer below them would never report.
   */
  private static boolean mayHaveFilters(SparkPlan plan) {
    List<SparkPlan> joins =
        Plans.nodes(plan).stream().filter(node -> roleOf(node).isJoin()).toList();
    return !joins.isEmpty() && joins.stream().noneMatch(RuntimeFilterPlanner::hasObserver);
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

  private static void buildFinishedFilters(SparkPlan plan, QuerySettings settings) {
    for (SparkPlan node : Plans.nodes(plan)) {
      if (node instanceof ExchangeQueryStageExec stage && stage.isMaterialized()) {
        CollectKeysExec.of(stage)
            .ifPresent(
                collector ->
                    collector.sources().forEach(source -> source.buildFilter(settings.spark())));
      }
    }
  }

  private List<FilterCandidate> choose() {
    IdentityHashMap<SparkPlan, Boolean> hasRepeatableKeys = new IdentityHashMap<>();
    List<FilterCandidate> chosen =
        selector.choose(
            FilterCandidate.allIn(plan, requirements).stream()
                .filter(orderSensitiveJoins::mayPin)
                .filter(
                    candidate ->
                        candidate.source() instanceof Exchange exchange
                            ? mayWait(candidate)
                                && hasRepeatableKeys.computeIfAbsent(
                                    exchange, e -> Determinism.hasRepeatableKeys(exchange))
                            : isWorthUsing(candidate))
                .toList());
    List<FilterCandidate> kept = new ArrayList<>();
    for (FilterCandidate candidate : chosen) {
      if (chosen.stream().noneMatch(other -> supersedes(other, candidate))
          && kept.stream().noneMatch(other -> isSame(other, candidate))) {
        kept.add(candidate);
      }
    }
    return kept;
  }

  /**
   * Returns whether a filter waits for an exchange or for a copy of it. Copies run as one, so they
   * are kept or removed together.
   */
  private boolean isFilterSource(SparkPlan exchange) {
    return candidates.stream()
        .anyMatch(
            candidate ->
                candidate.source().sameResult(exchange) && !selector.isSourceUpstream(candidate));
  }

  private List<SparkPlan> changedJoins() {
    return Stream.concat(
            candidates.stream().map(FilterCandidate::join), otherWaits.stream().map(JoinWait::join))
        .toList();
  }

  private SparkPlan plan(StageSchedule schedule) {
    candidates.forEach(this::addFilter);
    otherWaits.stream()
        .filter(wait -> !StageWaits.isFinished(wait.source()))
        .forEach(wait -> waits.add(wait.exchange(), wait.source()));
    if (schedule == StageSchedule.IN_ROUNDS) {
      StageWaits.runningStage(plan).ifPresent(running -> waits.holdAllUntil(running, requirements));
    }
    waits.replaceUnstartedSources();
    return rebuild(plan);
  }

  /**
   * Only a stage that scans is delayed for a filter. Other stages use the filters that are ready
   * when they start.
   */
  private boolean mayWait(FilterCandidate candidate) {
    return Plans.stageInputs(candidate.target().node()).anyMatch(input -> !Plans.isExchange(input));
  }

  /**
   * For a source that has started: returns whether it has or may yet have a filter, which is not
   * already applied below the target.
   */
  private boolean isWorthUsing(FilterCandidate candidate) {
    boolean finished = ((QueryStageExec) candidate.source()).isMaterialized();
    return filterSourceOf(candidate)
        .filter(source -> finished ? source.summary().isPresent() : mayWait(candidate))
        .filter(
            source ->
                !Plans.anyInput(
                    candidate.target().node(),
                    node -> node instanceof RuntimeFilterExec used && used.source() == source))
        .isPresent();
  }

  /**
   * Returns whether one filter makes another on the same target redundant. An exchange further up
   * the same side has fewer keys and so wins, unless it only broadcasts the other, which is a
   * stage.
   */
  private boolean supersedes(FilterCandidate one, FilterCandidate other) {
    return hasSameTarget(one, other)
        && (readsDirectly(other.source(), one.source())
            || (selector.isBelow(other.source(), one.source())
                && !readsDirectly(one.source(), other.source())));
  }

  private static boolean readsDirectly(SparkPlan exchange, SparkPlan stage) {
    return exchange instanceof Exchange
        && stage instanceof QueryStageExec
        && Plans.child(exchange) == stage;
  }

  private static boolean isSame(FilterCandidate one, FilterCandidate other) {
    return hasSameTarget(one, other)
        && one.source() == other.source()
        && one.sourceKey().isSameAs(other.sourceKey());
  }

  private static boolean hasSameTarget(FilterCandidate one, FilterCandidate other) {
    return one.target().node() == other.target().node()
        && one.target().key().isSameAs(other.target().key());
  }

  private void addFilter(FilterCandidate candidate) {
    orderSensitiveJoins.pin(candidate);
    KeyLineage.Target target = candidate.target();
    if (candidate.source() instanceof QueryStageExec) {
      RuntimeFilterSource source = filterSourceOf(candidate).orElseThrow();
      filters
          .computeIfAbsent(target.node(), none -> new ArrayList<>())
          .add(
              rows ->
                  new RuntimeFilterExec(
                      seq(target.key().parts()), source, target.mayBypass(), rows));
    } else {
      collected
          .computeIfAbsent(candidate.source().canonicalized(), none -> new ArrayList<>())
          .add(candidate);
    }
    if (!selector.isSourceUpstream(candidate) && !StageWaits.isFinished(candidate.source())) {
      waits.add(requireNonNull(selector.exchangeAbove(target.node())), candidate.source());
    }
  }

  private SparkPlan rebuild(SparkPlan original) {
    SparkPlan node =
        Plans.mapChildren(
            original,
            child ->
                original instanceof Exchange
                    ? inputOfExchange(original, rebuild(child))
                    : rebuild(child));
    for (UnaryOperator<SparkPlan> filter : filters.getOrDefault(original, List.of())) {
      node = filter.apply(node);
    }
    return node;
  }

  /** Adds the wait and the collector, if any, that belong directly below an exchange. */
  private SparkPlan inputOfExchange(SparkPlan exchange, SparkPlan rows) {
    SparkPlan held = waits.hold(exchange, rows);
    List<JoinKey> keys = new ArrayList<>();
    for (FilterCandidate candidate : collected.getOrDefault(exchange.canonicalized(), List.of())) {
      JoinKey key =
          candidate.sourceKey().remap(list(candidate.source().output()), list(exchange.output()));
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

  private static Optional<RuntimeFilterSource> filterSourceOf(FilterCandidate candidate) {
    var stage = (ExchangeQueryStageExec) candidate.source();
    return CollectKeysExec.of(stage)
        .flatMap(collector -> collector.sourceOf(candidate.sourceKey(), stage));
  }
}
