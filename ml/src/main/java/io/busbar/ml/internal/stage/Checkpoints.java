package io.busbar.ml.internal.stage;

import io.busbar.collectives.Communicator;
import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Lets a fit give its slots back between two steps, and go on later on other ranks. A checkpoint
 * has all of the fit's state, so the model is the same as without the pause. It has numbered parts,
 * each a sequence of objects.
 */
public interface Checkpoints {
  /** For a stage that never pauses. */
  Checkpoints NONE =
      new Checkpoints() {
        @Override
        public boolean isDue() {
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

  /** On rank 0, after a step: returns whether the driver wants the stage to pause. */
  boolean isDue();

  void save(int part, Iterator<? extends Serializable> objects);

  /** Returns a part of what the last stage saved, or null if there is none or it is lost. */
  @Nullable Iterator<Object> load(int part);

  /** As {@link #isDue}, for all ranks to call. */
  default boolean isDueOnAll(Communicator comm) {
    int[] due = {comm.rank() == 0 && isDue() ? 1 : 0};
    comm.broadcast(due, 0);
    return due[0] == 1;
  }

  /** Saves a state of which all ranks have a copy, and returns what they must throw. */
  default FitPaused saveReplicated(Communicator comm, Serializable state) {
    if (comm.rank() == 0) {
      save(0, List.of(state).iterator());
    }
    return new FitPaused();
  }

  /** Returns on all ranks what {@link #saveReplicated} has saved, or null. */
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
