package io.busbar.ml.internal.stage;

import io.busbar.collectives.Communicator;
import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Lets a fit release its slots between two steps, and continue later on a different set of ranks. A
 * checkpoint holds all of the fit's state, so a pause does not change the model. It consists of
 * numbered parts, each a sequence of objects.
 */
public interface Checkpoints {
  /** For a stage that never pauses. */
  Checkpoints NONE =
      new Checkpoints() {
        @Override
        public boolean isDue(FitStep step) {
          return false;
        }

        @Override
        public void save(int part, Iterator<? extends Serializable> objects) {
          throw new IllegalStateException("No checkpoint is due.");
        }

        @Override
        public @Nullable Iterator<Object> load(int part) {
          return null;
        }
      };

  /**
   * Returns whether the driver wants the stage to pause. Rank 0 calls this after a step, which the
   * driver then shows.
   */
  boolean isDue(FitStep step);

  void save(int part, Iterator<? extends Serializable> objects);

  /** Returns a part of the previous stage's checkpoint, or null if there is none or it is lost. */
  @Nullable Iterator<Object> load(int part);

  /** Broadcasts rank 0's {@link #isDue}. All ranks must call this. */
  default boolean isDueOnAll(Communicator comm, FitStep step) {
    int[] due = {comm.rank() == 0 && isDue(step) ? 1 : 0};
    comm.broadcast(due, 0);
    return due[0] == 1;
  }

  /**
   * Saves a state of which every rank has a copy, and returns the exception that all must throw.
   */
  default FitPaused saveReplicated(Communicator comm, Serializable state) {
    if (comm.rank() == 0) {
      save(0, List.of(state).iterator());
    }
    return new FitPaused();
  }

  /** Returns what {@link #saveReplicated} has saved, or null. All ranks must call this. */
  default @Nullable Object loadReplicated(Communicator comm) {
    Iterator<Object> found = comm.rank() == 0 ? load(0) : null;
    byte[] mine = found == null ? new byte[0] : JavaSerialization.of((Serializable) found.next());
    int[] length = {mine.length};
    comm.broadcast(length, 0);
    if (length[0] == 0) {
      return null;
    }
    byte[] bytes = comm.rank() == 0 ? mine : new byte[length[0]];
    comm.broadcast(bytes, 0);
    return JavaSerialization.read(bytes);
  }
}
