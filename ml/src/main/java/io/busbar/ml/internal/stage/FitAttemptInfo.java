package io.busbar.ml.internal.stage;

import java.io.Serializable;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * What the ranks of one {@link FitAttempt} are told.
 *
 * @param resumed how far earlier attempts have got, for when there is no checkpoint
 * @param lastCheckpoint the id of its RDD, as {@code nextCheckpoint} is
 */
public record FitAttemptInfo(
    UUID id, @Nullable FitProgress resumed, int lastCheckpoint, int nextCheckpoint)
    implements Serializable {
  public Checkpoints checkpoints() {
    return new BlockCheckpoints(id, lastCheckpoint, nextCheckpoint);
  }
}
