package io.busbar.shuffle.internal.placement;

import static java.util.Objects.requireNonNull;

import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Moves executors through the states of {@link Holder}, and has their outputs reviewed at each
 * step. {@link CopyPlanner} guards it.
 */
final class Membership {
  /** A leaving executor is gone after this long without a word. */
  static final long SILENCE_MILLIS = 10_000;

  /** The same for one that Spark has removed, which was probably killed in its hand-over. */
  static final long REMOVED_SILENCE_MILLIS = 3_000;

  /** How long an executor is spared after it has failed to take a copy, or to be drained. */
  static final long REST_MILLIS = 30_000;

  /** A target that is slower than this, after {@link #SILENCE_MILLIS}, is taken to be stuck. */
  private static final long MIN_BYTES_PER_MILLI = 2_000;

  private final CopyPolicy policy;
  private final Cluster cluster;
  private final Catalog catalog;
  private final Transfers transfers;

  Membership(CopyPolicy policy, Cluster cluster, Catalog catalog, Transfers transfers) {
    this.policy = policy;
    this.cluster = cluster;
    this.catalog = catalog;
    this.transfers = transfers;
  }

  void join(Holder holder) {
    catalog.executors.put(holder.id(), holder);
    transfers.retryPostponed();
    transfers.startRestores(List.of(holder));
  }

  /** Takes back a draining executor. */
  void keep(Holder holder) {
    if (holder.state == Holder.State.DRAINING) {
      holder.state = Holder.State.STAYING;
      transfers.retryPostponed();
      transfers.startRestores(List.of(holder));
    }
  }

  void startLeaving(Holder holder) {
    if (holder.isReadable()) {
      holder.state = Holder.State.LEAVING;
      holder.leavingSinceMillis = cluster.nowMillis();
      holder.heardMillis = cluster.nowMillis();
      markShufflesOf(holder);
      abandon(holder.receiving);
      reviewOutputsOf(holder);
    }
  }

  void remove(Holder holder) {
    startLeaving(holder);
    markShufflesOf(holder);
    holder.state = Holder.State.GONE;
    holder.isHandingOver = false;
    catalog.executors.remove(holder.id());
    holder.queue.clear();
    for (TrackedOutput output : List.copyOf(holder.outputs)) {
      catalog.removeHolder(output, holder);
      output.copyFailures = 0;
      transfers.review(output);
    }
    abandon(holder.sending);
    catalog.shuffles.values().forEach(shuffle -> shuffle.partners.remove(holder));
  }

  void reviewOutputsOf(Holder holder) {
    for (TrackedOutput output : List.copyOf(holder.outputs)) {
      output.copyFailures = 0;
      transfers.review(output);
    }
  }

  /** Applies the deadlines. */
  void tick() {
    long now = cluster.nowMillis();
    for (Holder holder : List.copyOf(catalog.executors.values())) {
      long patience = holder.isRemovedBySpark ? REMOVED_SILENCE_MILLIS : SILENCE_MILLIS;
      if (holder.state == Holder.State.LEAVING && now - holder.heardMillis > patience) {
        remove(holder);
      } else {
        if (isStuck(holder, now)) {
          holder.restingUntilMillis = now + REST_MILLIS;
          cluster.warn(Cluster.Problem.COPY_FAILED, holder.peer + " does not answer");
          abandon(holder.receiving);
        }
        transfers.startQueuedAt(holder);
      }
    }
    transfers.startRestores(catalog.executors.values());
  }

  /** See {@link CopyPlanner#drain}. */
  Set<String> drain(Map<String, Set<Integer>> idle, int limit) {
    Set<Holder> candidates = new HashSet<>();
    Set<String> drained = new HashSet<>();
    int draining = 0;
    for (Holder holder : List.copyOf(catalog.executors.values())) {
      Set<Integer> pinned = idle.get(holder.id());
      if (pinned == null) {
        holder.isAskedToList = false;
        holder.isListed = false;
        keep(holder);
      } else if (!holder.isAskedToList) {
        holder.isAskedToList = true;
        cluster.send(holder.id(), new Order.ListOutputs());
      } else if (holder.state == Holder.State.DRAINING) {
        List<TrackedOutput> left = holder.outputs.stream().filter(this::lacksCopies).toList();
        if (left.isEmpty()) {
          drained.add(holder.id());
        } else if (left.stream().noneMatch(TrackedOutput::isBeingCopied)) {
          holder.keptUntilMillis = cluster.nowMillis() + REST_MILLIS;
          keep(holder);
        }
      } else if (holder.isStaying()
          && holder.isListed
          && holder.receiving.isEmpty()
          && holder.keptUntilMillis <= cluster.nowMillis()
          && holder.shuffles.containsAll(pinned)) {
        candidates.add(holder);
      }
      draining += holder.state == Holder.State.DRAINING ? 1 : 0;
    }
    List<Holder> chosen =
        DrainPolicy.choose(
            candidates, catalog.executors.values(), policy.replication(), limit - draining);
    chosen.forEach(holder -> holder.state = Holder.State.DRAINING);
    chosen.forEach(this::reviewOutputsOf);
    return drained;
  }

  private void markShufflesOf(Holder holder) {
    long now = cluster.nowMillis();
    holder.outputs.forEach(output -> catalog.shuffleOf(output).lostHolderMillis = now);
  }

  private boolean lacksCopies(TrackedOutput output) {
    return output.storedBy == null && output.stayingHolders() < policy.replication();
  }

  /** Restores are exempt: their speed is the storage's, and a waiting reader has a deadline. */
  private static boolean isStuck(Holder target, long now) {
    long largest = -1;
    for (TrackedOutput output : target.receiving) {
      if (requireNonNull(output.transfer).source() != null) {
        largest = Math.max(largest, output.summary.bytes());
      }
    }
    return largest >= 0
        && now - target.progressMillis > SILENCE_MILLIS + largest / MIN_BYTES_PER_MILLI;
  }

  /** Stops waiting for some transfers. A copy that arrives after all is still accepted. */
  private void abandon(Set<TrackedOutput> outputs) {
    for (TrackedOutput output : List.copyOf(outputs)) {
      TrackedOutput.Transfer transfer = requireNonNull(output.transfer);
      transfers.end(output);
      transfers.review(output);
      if (transfer.source() == null) {
        transfers.demand(output);
      } else {
        transfers.startQueuedAt(transfer.source());
      }
    }
  }
}
