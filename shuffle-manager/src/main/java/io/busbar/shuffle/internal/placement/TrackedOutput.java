package io.busbar.shuffle.internal.placement;

import io.busbar.shuffle.internal.store.MapOutputId;
import io.busbar.shuffle.internal.store.OutputSummary;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The driver's state for one map output. {@link CopyPlanner} guards it. */
final class TrackedOutput {
  /**
   * A copy in progress.
   *
   * @param source null if it comes from the storage
   * @param bytes what it is charged to the target's capacity
   */
  record Transfer(@Nullable Holder source, Holder target, long bytes) {}

  /** Its size is an upper bound until {@link #isCommitted}. */
  OutputSummary summary;

  /** The executor that wrote it. */
  final Holder origin;

  /** The executors that hold all of it, or write it. None is gone. */
  final List<Holder> holders = new ArrayList<>(2);

  @Nullable Transfer transfer;

  /** The holder in whose queue it waits. */
  @Nullable Holder queuedAt;

  /** The executor that is writing it to the storage. */
  @Nullable Holder uploader;

  /** The id of the executor that has written it to the storage. */
  @Nullable String storedBy;

  /** The target of the last transfer that failed. */
  @Nullable Holder failedTarget;

  int copyFailures;
  int storageFailures;
  boolean isCommitted;

  /** Whether its map task waits for {@link Order.Settled}. */
  boolean isAwaited;

  /** Whether it waits for an executor to restore it from the storage. */
  boolean isDemanded;

  boolean isCountedAsSaved;

  /** Whether its map status names no executor. */
  boolean isRegisteredElsewhere;

  TrackedOutput(OutputSummary summary, Holder origin) {
    this.summary = summary;
    this.origin = origin;
  }

  MapOutputId id() {
    return summary.id();
  }

  int stayingHolders() {
    return (int) holders.stream().filter(Holder::isStaying).count();
  }

  /** Returns whether it survives the exit of all executors that are draining or leaving. */
  boolean isSafe() {
    return storedBy != null || stayingHolders() > 0;
  }

  /** Returns whether an executor that stays can get it, although none has it now. */
  boolean isRecoverable() {
    return storedBy != null || isBeingCopied();
  }

  /**
   * Like {@link #isRecoverable}, but a source that has not said that it is alive does not count.
   */
  boolean isExpectedToSurvive() {
    return storedBy != null
        || (isBeingCopied() && holders.stream().anyMatch(holder -> holder.isHandingOver));
  }

  boolean isBeingCopied() {
    return transfer != null || queuedAt != null || uploader != null;
  }
}
