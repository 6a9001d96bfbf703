package io.busbar.shuffle.internal.placement;

import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Starts the copies that outputs need, and limits how many run at once. {@link CopyPlanner} guards
 * it, and calls {@link #review} after each change to an output or its holders.
 */
final class Transfers {
  /** How many copies are taken from one executor, or restored to one, at a time. */
  static final int MAX_PER_EXECUTOR = 4;

  /**
   * Notices often reach many executors at once. A hand-over waits this long for the others, so that
   * it moves nothing to them.
   */
  static final long SETTLE_MILLIS = 500;

  static final int MAX_ATTEMPTS = 3;

  private final CopyPolicy policy;
  private final Cluster cluster;
  private final Catalog catalog;

  /** The outputs that need a copy, but that no executor could take. */
  private final Set<TrackedOutput> postponed = new LinkedHashSet<>();

  /** The outputs that readers need from the storage, in the order in which they asked. */
  private final ArrayDeque<TrackedOutput> demanded = new ArrayDeque<>();

  Transfers(CopyPolicy policy, Cluster cluster, Catalog catalog) {
    this.policy = policy;
    this.cluster = cluster;
    this.catalog = catalog;
  }

  /** Orders what an output lacks, or forgets it if it is lost. */
  void review(TrackedOutput output) {
    if (output.holders.isEmpty() && output.storedBy == null && output.transfer == null) {
      catalog.shuffleOf(output).outputs.remove(output.id().mapId());
      catalog.hasLostRefuge |= output.isRegisteredElsewhere;
      postponed.remove(output);
    }
    Holder source = bestSource(output);
    if (source != null) {
      uploadIfDue(output, source);
      if (needsCopy(output) && isBeingWritten(output) && source.isReadable()) {
        start(output, source);
      } else if (needsCopy(output) && output.queuedAt != source) {
        output.queuedAt = source;
        source.queue.add(output);
        startQueuedAt(source);
      }
    }
    if (output.isAwaited && output.transfer == null) {
      output.isAwaited = false;
      cluster.send(output.origin.id(), new Order.Settled(output.id()));
    }
  }

  void startQueuedAt(Holder source) {
    if (source.state == Holder.State.LEAVING
        && cluster.nowMillis() - source.leavingSinceMillis < SETTLE_MILLIS) {
      return;
    }
    while (source.sending.size() < MAX_PER_EXECUTOR && !source.queue.isEmpty()) {
      TrackedOutput output = source.queue.remove();
      if (output.queuedAt == source) {
        output.queuedAt = null;
        if (needsCopy(output) && output.holders.contains(source)) {
          start(output, source);
        }
      }
    }
  }

  /** Tries again the copies that found no target, or that failed too often. */
  void retryPostponed() {
    List<TrackedOutput> outputs = List.copyOf(postponed);
    postponed.clear();
    for (TrackedOutput output : outputs) {
      output.copyFailures = 0;
      review(output);
    }
  }

  void postpone(TrackedOutput output) {
    postponed.add(output);
  }

  /** Queues an output to be restored from the storage. {@link #startRestores} starts it. */
  void demand(TrackedOutput output) {
    if (!output.isDemanded && output.transfer == null) {
      output.isDemanded = true;
      demanded.add(output);
    }
  }

  /** Gives restores to the executors in turn, so that their output is spread evenly. */
  void startRestores(Collection<Holder> targets) {
    for (int depth = 1; depth <= MAX_PER_EXECUTOR && !demanded.isEmpty(); depth++) {
      for (Holder target : targets) {
        if (target.isStaying()
            && target.restingUntilMillis <= cluster.nowMillis()
            && target.receiving.size() < depth) {
          restoreNextTo(target);
        }
      }
    }
  }

  /** Ends an output's transfer, whatever became of it. */
  void end(TrackedOutput output) {
    TrackedOutput.Transfer transfer = output.transfer;
    if (transfer == null) {
      return;
    }
    output.transfer = null;
    transfer.target().receiving.remove(output);
    transfer.target().copyBytes -= transfer.bytes();
    transfer.target().progressMillis = cluster.nowMillis();
    if (transfer.source() != null) {
      transfer.source().sending.remove(output);
    }
  }

  /** Uses the capacity that an ended transfer has freed. */
  void continueAfter(TrackedOutput.Transfer ended) {
    if (ended.source() != null) {
      startQueuedAt(ended.source());
    }
    startRestores(List.of(ended.target()));
  }

  /** Drops an output of a removed shuffle from all queues. */
  void cancel(TrackedOutput output) {
    end(output);
    output.queuedAt = null;
    output.isDemanded = false;
    postponed.remove(output);
  }

  private boolean needsCopy(TrackedOutput output) {
    return output.transfer == null
        && output.copyFailures < MAX_ATTEMPTS
        && output.stayingHolders() < policy.replication()
        && (isBeingWritten(output) || (output.storedBy == null && !policy.isDurable()));
  }

  private static boolean isBeingWritten(TrackedOutput output) {
    return output.isAwaited || !output.isCommitted;
  }

  private static @Nullable Holder bestSource(TrackedOutput output) {
    return output.holders.stream()
        .filter(holder -> holder.isReadable() || holder.isHandingOver)
        .min(Comparator.comparing(holder -> holder.state))
        .orElse(null);
  }

  private void uploadIfDue(TrackedOutput output, Holder source) {
    if (policy.hasStorage()
        && output.isCommitted
        && output.storedBy == null
        && output.uploader == null
        && output.storageFailures < MAX_ATTEMPTS) {
      output.uploader = source;
      cluster.send(source.id(), new Order.Upload(output.summary, cluster.storageFolder()));
    }
  }

  private void start(TrackedOutput output, Holder source) {
    Holder target =
        TargetChoice.choose(
            output,
            source,
            catalog.shuffleOf(output),
            catalog.executors.values(),
            cluster.nowMillis());
    if (target != null) {
      begin(output, source, target);
      cluster.send(target.id(), new Order.Pull(output.summary, source.peer));
      return;
    }
    postponed.add(output);
    if (source.state != Holder.State.DRAINING
        && catalog.executors.values().stream()
            .anyMatch(other -> other.isStaying() && !output.holders.contains(other))) {
      cluster.warn(Cluster.Problem.NO_ROOM, "");
    }
  }

  private void restoreNextTo(Holder target) {
    for (TrackedOutput output = demanded.poll(); output != null; output = demanded.poll()) {
      boolean isWanted = output.isDemanded && output.transfer == null;
      output.isDemanded = false;
      if (isWanted
          && output.storedBy != null
          && output.holders.stream().noneMatch(Holder::isReadable)) {
        begin(output, null, target);
        cluster.send(
            target.id(),
            new Order.Restore(output.summary, cluster.storageFolder(), output.storedBy));
        return;
      }
    }
  }

  private void begin(TrackedOutput output, @Nullable Holder source, Holder target) {
    output.transfer = new TrackedOutput.Transfer(source, target, output.summary.bytes());
    if (target.receiving.isEmpty()) {
      target.progressMillis = cluster.nowMillis();
    }
    target.receiving.add(output);
    target.copyBytes += output.summary.bytes();
    target.shuffles.add(output.id().shuffleId());
    if (source != null) {
      source.sending.add(output);
    }
  }
}
