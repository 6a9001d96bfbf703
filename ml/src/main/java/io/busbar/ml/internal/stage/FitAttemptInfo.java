package io.busbar.ml.internal.stage;

import java.io.Serializable;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * What the driver tells the ranks of one {@link FitAttempt}.
 *
 * @param resumed the progress of earlier attempts, to resume from if there is no checkpoint
 * @param lastCheckpoint the id of the RDD that holds the checkpoint to load
 * @param nextCheckpoint the id of the RDD to save a checkpoint under
 */
public record FitAttemptInfo(
    UUID id, @Nullable FitProgress resumed, int lastCheckpoint, int nextCheckpoint)
    implements Serializable {
  public Checkpoints checkpoints() {
    return new BlockCheckpoints(id, lastCheckpoint, nextCheckpoint);
  }
}
