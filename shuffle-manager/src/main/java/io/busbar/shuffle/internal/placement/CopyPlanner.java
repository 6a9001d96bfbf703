package io.busbar.shuffle.internal.placement;

import io.busbar.plugin.internal.status.CopyMetrics;
import io.busbar.shuffle.internal.store.MapOutputId;
import io.busbar.shuffle.internal.store.OutputSummary;
import io.busbar.transport.internal.Peer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.LongPredicate;
import org.jspecify.annotations.Nullable;

/**
 * Knows which executors hold each map output, and orders the copies that are missing: second copies
 * of new output, those of executors that leave, and those that readers need from the storage.
 *
 * <p>It has one lock, and never blocks or calls Spark while it holds that. Reports from executors
 * that it does not know, and on outputs that it has forgotten, are ignored.
 */
public final class CopyPlanner {
  /** Why a copy failed. */
  public enum Failure {
    /** The source does not have the output. */
    MISSING,
    /** The target cannot store it. */
    TARGET,
    /** The target is about to exit. */
    LEAVING,
    OTHER
  }

  /**
   * Where Spark should look for an output whose registered executor has left.
   *
   * @param holder an executor that stays, or null if a reader must ask for the place
   */
  public record Refuge(@Nullable Site holder) {}

  private static final long MIN_POLL_MILLIS = 50;

  private final CopyPolicy policy;
  private final Cluster cluster;
  private final Catalog catalog = new Catalog();
  private final Transfers transfers;
  private final Membership membership;
  private final Map<String, Long> metrics = new TreeMap<>();
  private long progress;
  private long retriedMillis;

  /** How many outputs have been given up since one was last restored. */
  private int unrestoredInARow;

  public CopyPlanner(CopyPolicy policy, Cluster cluster) {
    this.policy = policy;
    this.cluster = cluster;
    transfers = new Transfers(policy, cluster, catalog);
    membership = new Membership(policy, cluster, catalog, transfers);
  }

  public synchronized void join(Site site, Peer peer, long capacityBytes) {
    membership.join(new Holder(site, peer, capacityBytes));
  }

  public synchronized void setRack(String executorId, String rack) {
    executor(executorId).ifPresent(holder -> holder.rack = rack);
  }

  /** Returns the executors that are not known to be leaving. */
  public synchronized List<String> activeExecutors() {
    return catalog.executors.values().stream().filter(Holder::isReadable).map(Holder::id).toList();
  }

  /** Spark gives this executor no more tasks. It may be dead, or have time for a hand-over. */
  public synchronized void deactivated(String executorId) {
    Holder holder = catalog.executors.get(executorId);
    if (holder != null && holder.isReadable()) {
      membership.startLeaving(holder);
      cluster.send(executorId, new Order.Leave());
    }
  }

  /** Spark has removed this executor. One that is handing over is still copied from. */
  public synchronized void removed(String executorId) {
    Holder holder = catalog.executors.get(executorId);
    if (holder != null && holder.isHandingOver) {
      holder.isRemovedBySpark = true;
    } else if (holder != null) {
      membership.remove(holder);
    }
  }

  /** Takes more outputs of a leaving executor, and returns for how many it should still wait. */
  public synchronized int handingOver(String executorId, List<OutputSummary> more) {
    Holder holder = catalog.executors.get(executorId);
    if (holder == null) {
      return 0;
    }
    membership.startLeaving(holder);
    holder.heardMillis = cluster.nowMillis();
    if (!holder.isHandingOver) {
      holder.isHandingOver = true;
      membership.reviewOutputsOf(holder);
    }
    more.forEach(summary -> transfers.review(committed(summary, holder)));
    return (int)
        holder.outputs.stream().filter(each -> !each.isSafe() && each.isBeingCopied()).count();
  }

  public synchronized void exited(String executorId) {
    executor(executorId).ifPresent(membership::remove);
  }

  /** Takes the answer to {@link Order.ListOutputs}. */
  public synchronized void listed(String executorId, List<OutputSummary> more) {
    Holder holder = catalog.executors.get(executorId);
    if (holder != null) {
      holder.isListed = true;
      more.forEach(summary -> transfers.review(committed(summary, holder)));
    }
  }

  /** A map task has started to commit its output, which can be copied as it grows. */
  public synchronized void writing(String executorId, OutputSummary summary) {
    Holder writer = catalog.executors.get(executorId);
    if (writer != null) {
      membership.keep(writer);
      transfers.review(catalog.track(summary, writer, cluster.nowMillis()));
    }
  }

  /** A map task has committed. Returns whether it will be sent {@link Order.Settled}. */
  public synchronized boolean written(String executorId, OutputSummary summary) {
    Holder writer = catalog.executors.get(executorId);
    if (writer == null) {
      return false;
    }
    membership.keep(writer);
    TrackedOutput output = committed(summary, writer);
    boolean waits = policy.replication() > 1 && output.stayingHolders() < policy.replication();
    output.isAwaited = waits;
    transfers.review(output);
    return waits;
  }

  /** An executor has a whole copy. Returns false if it should delete that. */
  public synchronized boolean copied(String executorId, MapOutputId id, long bytes) {
    Holder target = catalog.executors.get(executorId);
    TrackedOutput output = catalog.find(id);
    if (target == null || output == null) {
      return false;
    }
    TrackedOutput.Transfer transfer = endTransfer(output, target);
    catalog.commit(output, bytes);
    catalog.addHolder(output, target);
    boolean isRestored = transfer != null && transfer.source() == null;
    count(isRestored ? CopyMetrics.RESTORED : CopyMetrics.COPIED, 1);
    count(isRestored ? CopyMetrics.RESTORED_BYTES : CopyMetrics.COPIED_BYTES, bytes);
    progress++;
    unrestoredInARow = isRestored ? 0 : unrestoredInARow;
    transfers.review(output);
    if (transfer != null) {
      transfers.continueAfter(transfer);
    }
    return true;
  }

  public synchronized void copyFailed(
      String executorId, MapOutputId id, Failure failure, String reason) {
    Holder target = catalog.executors.get(executorId);
    TrackedOutput output = catalog.find(id);
    TrackedOutput.Transfer transfer =
        target == null || output == null ? null : endTransfer(output, target);
    if (output == null || transfer == null) {
      return;
    }
    output.failedTarget = target;
    Holder source = transfer.source();
    boolean isTargetsFault = failure == Failure.TARGET || failure == Failure.LEAVING;
    if (isTargetsFault) {
      transfer.target().restingUntilMillis = cluster.nowMillis() + Membership.REST_MILLIS;
    }
    if (failure == Failure.TARGET) {
      cluster.warn(Cluster.Problem.NO_ROOM, reason);
    }
    if (source == null) {
      if (!isTargetsFault && ++output.storageFailures >= Transfers.MAX_ATTEMPTS) {
        output.storedBy = null;
        unrestoredInARow++;
        cluster.warn(Cluster.Problem.RESTORE_FAILED, reason);
      }
    } else if (failure == Failure.MISSING) {
      catalog.removeHolder(output, source);
    } else if (++output.copyFailures >= Transfers.MAX_ATTEMPTS) {
      transfers.postpone(output);
      if (source.isReadable() && !isTargetsFault) {
        cluster.warn(Cluster.Problem.COPY_FAILED, reason);
      }
    }
    transfers.review(output);
    transfers.continueAfter(transfer);
  }

  /** An executor has written an output to the storage. Returns false if it should delete that. */
  public synchronized boolean uploaded(String executorId, MapOutputId id) {
    TrackedOutput output = catalog.find(id);
    if (output == null || output.storedBy != null) {
      return output != null && executorId.equals(output.storedBy);
    }
    output.storedBy = executorId;
    output.uploader = null;
    output.storageFailures = 0;
    count(CopyMetrics.UPLOADED, 1);
    count(CopyMetrics.UPLOADED_BYTES, output.summary.bytes());
    return true;
  }

  public synchronized void uploadFailed(
      String executorId, MapOutputId id, Failure failure, String reason) {
    TrackedOutput output = catalog.find(id);
    Holder uploader = output == null ? null : output.uploader;
    if (output == null || uploader == null || !uploader.id().equals(executorId)) {
      return;
    }
    output.uploader = null;
    if (failure == Failure.MISSING) {
      catalog.removeHolder(output, uploader);
    } else if (++output.storageFailures >= Transfers.MAX_ATTEMPTS) {
      cluster.warn(Cluster.Problem.UPLOAD_FAILED, reason);
    }
    transfers.review(output);
  }

  /**
   * Returns the nearest holder of each output, and restores those that only the storage has.
   *
   * @param suspects executors that have failed this reader, and are named only if no other holds it
   */
  public synchronized Locations locate(
      String readerId, int shuffleId, List<Long> mapIds, Set<String> suspects) {
    Holder reader = catalog.executors.get(readerId);
    Comparator<Holder> preference =
        Comparator.<Holder, Boolean>comparing(holder -> suspects.contains(holder.id()))
            .thenComparing(holder -> holder.state)
            .thenComparingInt(holder -> reader == null ? 0 : reader.distanceTo(holder));
    List<String> holders = new ArrayList<>();
    for (long mapId : mapIds) {
      TrackedOutput output = catalog.find(new MapOutputId(shuffleId, mapId));
      holders.add(output == null ? Locations.NONE : locate(output, preference));
    }
    transfers.startRestores(catalog.executors.values());
    // This keeps the polls of all executors together under 500 a second.
    return new Locations(
        holders, progress, Math.max(MIN_POLL_MILLIS, 2L * catalog.executors.size()));
  }

  /** A reader has given up on a copy. It is dropped if there is another. */
  public synchronized void unreadable(MapOutputId id, String holderId) {
    TrackedOutput output = catalog.find(id);
    Holder holder = catalog.executors.get(holderId);
    if (output != null
        && holder != null
        && output.holders.contains(holder)
        && (output.holders.size() > 1 || output.storedBy != null)) {
      catalog.removeHolder(output, holder);
      if (!policy.isDurable()) { // A shuffle service may still be able to serve the files.
        cluster.send(holderId, new Order.Drop(id));
      }
      transfers.review(output);
    }
  }

  /** Returns, for each executor whose copies are nearer to a reader than it is, who has them. */
  public synchronized Map<String, String> nearerPartners(String readerId, int shuffleId) {
    Holder reader = catalog.executors.get(readerId);
    TrackedShuffle shuffle = catalog.shuffles.get(shuffleId);
    Map<String, String> nearer = new HashMap<>();
    if (reader != null && shuffle != null) {
      shuffle.partners.forEach(
          (source, partner) -> {
            if (partner != reader
                && partner.isStaying()
                && reader.distanceTo(partner) < reader.distanceTo(source)) {
              nearer.put(source.id(), partner.id());
            }
          });
    }
    return nearer;
  }

  /** Returns the shuffles in which an executor with output has left, or is leaving. */
  public synchronized List<Integer> disturbedShuffles() {
    return catalog.shuffles.entrySet().stream()
        .filter(shuffle -> shuffle.getValue().hasLostHolder())
        .map(Map.Entry::getKey)
        .toList();
  }

  /** Returns whether an executor with output of a shuffle has left in the last {@code millis}. */
  public synchronized boolean wasDisturbed(int shuffleId, long millis) {
    TrackedShuffle shuffle = catalog.shuffles.get(shuffleId);
    return shuffle != null
        && shuffle.hasLostHolder()
        && cluster.nowMillis() - shuffle.lostHolderMillis <= millis;
  }

  /** Returns whether an output that had a refuge without a holder was lost since the last call. */
  public synchronized boolean takeLostRefuges() {
    boolean lost = catalog.hasLostRefuge;
    catalog.hasLostRefuge = false;
    return lost;
  }

  /**
   * Returns whether a reader failed to get an output because of the storage as a whole. One object
   * that cannot be read does not show that: its failure may just come before the others' success.
   */
  public synchronized boolean isStorageAtFault(MapOutputId id) {
    TrackedOutput output = catalog.find(id);
    return unrestoredInARow > 1 || (output != null && output.storedBy != null);
  }

  /**
   * Deletes the copies of outputs that Spark no longer counts. On stock Spark those are gone with
   * their executor, so no task of an earlier attempt can go on reading them.
   */
  public synchronized void dropCopies(int shuffleId, LongPredicate isObsolete) {
    TrackedShuffle shuffle = catalog.shuffles.get(shuffleId);
    if (shuffle == null) {
      return;
    }
    for (TrackedOutput output : List.copyOf(shuffle.outputs.values())) {
      if (isObsolete.test(output.id().mapId())) {
        output.holders.stream()
            .filter(holder -> holder != output.origin)
            .forEach(holder -> cluster.send(holder.id(), new Order.Drop(output.id())));
        shuffle.outputs.remove(output.id().mapId());
        forget(output);
      }
    }
  }

  /** Returns where an output survives the exit of its executor, and counts it as saved. */
  public synchronized Optional<Refuge> refugeOf(MapOutputId id) {
    TrackedOutput output = catalog.find(id);
    if (output == null) {
      return Optional.empty();
    }
    Optional<Holder> holder =
        output.holders.stream()
            .filter(Holder::isReadable)
            .min(Comparator.comparing(each -> each.state));
    if (holder.isEmpty() && (policy.isDurable() || !output.isExpectedToSurvive())) {
      return Optional.empty();
    }
    output.isRegisteredElsewhere = holder.isEmpty();
    if (!output.isCountedAsSaved && (holder.isPresent() || output.storedBy != null)) {
      output.isCountedAsSaved = true;
      count(CopyMetrics.SAVED_TASKS, 1);
    }
    return Optional.of(new Refuge(holder.map(each -> each.site).orElse(null)));
  }

  /**
   * Starts to drain idle executors, and returns those whose outputs are all elsewhere.
   *
   * @param idle for each executor that only its shuffle output keeps, the shuffles that do so
   * @param limit how many executors may go
   */
  public synchronized Set<String> drain(Map<String, Set<Integer>> idle, int limit) {
    return membership.drain(idle, limit);
  }

  /** Returns the shuffles of which an executor is known to hold output. */
  public synchronized Set<Integer> shufflesAt(String executorId) {
    return executor(executorId).map(holder -> Set.copyOf(holder.shuffles)).orElse(Set.of());
  }

  /** Forgets a shuffle, and returns whether it had any known output. */
  public synchronized boolean removeShuffle(int shuffleId) {
    TrackedShuffle shuffle = catalog.shuffles.remove(shuffleId);
    if (shuffle == null) {
      return false;
    }
    shuffle.outputs.values().forEach(this::forget);
    for (Holder holder : catalog.executors.values()) {
      if (holder.shuffles.remove(shuffleId)) {
        cluster.send(holder.id(), new Order.Forget(shuffleId));
      }
    }
    return true;
  }

  /** Applies the deadlines. Call it several times a second. */
  public synchronized void tick() {
    membership.tick();
    if (cluster.nowMillis() - retriedMillis >= Membership.REST_MILLIS) {
      retriedMillis = cluster.nowMillis();
      transfers.retryPostponed();
    }
  }

  /** Returns the counts that {@link CopyMetrics} names. */
  public synchronized Map<String, Long> metrics() {
    return Map.copyOf(metrics);
  }

  private String locate(TrackedOutput output, Comparator<Holder> preference) {
    Optional<Holder> holder = output.holders.stream().filter(Holder::isReadable).min(preference);
    if (holder.isPresent()) {
      return holder.get().id();
    } else if (output.storedBy != null) {
      transfers.demand(output);
    }
    return output.isRecoverable() ? Locations.PENDING : Locations.NONE;
  }

  private void forget(TrackedOutput output) {
    transfers.cancel(output);
    List.copyOf(output.holders).forEach(holder -> catalog.removeHolder(output, holder));
    if (output.isAwaited) {
      cluster.send(output.origin.id(), new Order.Settled(output.id()));
    }
  }

  private TrackedOutput committed(OutputSummary summary, Holder writer) {
    TrackedOutput output = catalog.track(summary, writer, cluster.nowMillis());
    catalog.commit(output, summary.bytes());
    return output;
  }

  /** Ends and returns an output's transfer, unless that has since gone to another target. */
  private TrackedOutput.@Nullable Transfer endTransfer(TrackedOutput output, Holder target) {
    TrackedOutput.Transfer transfer = output.transfer;
    if (transfer == null || transfer.target() != target) {
      return null;
    }
    transfers.end(output);
    return transfer;
  }

  private Optional<Holder> executor(String executorId) {
    return Optional.ofNullable(catalog.executors.get(executorId));
  }

  private void count(String metric, long amount) {
    metrics.merge(metric, amount, Long::sum);
  }
}
