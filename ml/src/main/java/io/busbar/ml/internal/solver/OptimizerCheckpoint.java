package io.busbar.ml.internal.solver;

import breeze.linalg.DenseVector;
import breeze.optimize.FirstOrderMinimizer;
import io.busbar.ml.internal.loop.TrainingData;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.collections4.IteratorUtils;

/**
 * Saves the state of a Breeze optimizer, corrections included, so that it resumes along the same
 * path. Each vector is a separate object, so only one is copied at a time.
 *
 * <pre>
 * header | the state's vectors | the state | the vectors of an LbfgsHistory, if any
 * </pre>
 */
@SuppressWarnings("rawtypes") // Breeze's types cannot be written in Java.
final class OptimizerCheckpoint {
  /**
   * What {@link Minimizer} needs before it can create the optimizer.
   *
   * @param steps the optimizer's limit on iterations
   * @param history the objective's value at each step before this state
   */
  record Header(int steps, List<Double> history, int vectors, double lastStep)
      implements Serializable {}

  /**
   * A placeholder in the serialized state: 0 is the optimizer, 1 its vector space, and the rest are
   * vectors.
   */
  private record Reference(int index) implements Serializable {}

  private OptimizerCheckpoint() {}

  static Iterator<Serializable> write(
      FirstOrderMinimizer optimizer,
      FirstOrderMinimizer.State state,
      int steps,
      List<Double> history,
      TrainingData rows) {
    List<Object> referred = unsaved(optimizer);
    int firstVector = referred.size();
    var bytes = new ByteArrayOutputStream();
    try (var out = new Writer(bytes, referred)) {
      out.writeObject(state);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    List<Object> vectors = referred.subList(firstVector, referred.size());
    double lastStep = optimizer instanceof SlicedLbfgs sliced ? sliced.lastStep() : 0;
    List<Serializable> first = new ArrayList<>();
    first.add(new Header(steps, List.copyOf(history), vectors.size(), lastStep));
    vectors.forEach(vector -> first.add((double[]) vector));
    first.add(bytes.toByteArray());
    int length = BreezeAdapters.arrayOf(state.x()).length;
    Stream<Serializable> gathered =
        state.history() instanceof LbfgsHistory lbfgsHistory
            ? IntStream.range(0, lbfgsHistory.vectorCount())
                .mapToObj(i -> rows.gather(lbfgsHistory, i, length))
            : Stream.empty();
    return IteratorUtils.chainedIterator(first.iterator(), gathered.iterator());
  }

  /** {@code saved} has the objects that follow the header. */
  static FirstOrderMinimizer.State read(
      FirstOrderMinimizer optimizer, Header header, Iterator<Object> saved, TrainingData rows) {
    List<Object> referred = unsaved(optimizer);
    for (int i = 0; i < header.vectors; i++) {
      referred.add(saved.next());
    }
    FirstOrderMinimizer.State state;
    try (var in = new Reader((byte[]) saved.next(), referred)) {
      state = (FirstOrderMinimizer.State) in.readObject();
    } catch (IOException | ClassNotFoundException e) {
      throw new IllegalStateException("A fit's checkpoint cannot be read.", e);
    }
    if (optimizer instanceof SlicedLbfgs sliced) {
      sliced.setLastStep(header.lastStep);
      var lbfgsHistory = (LbfgsHistory) state.history();
      for (int i = 0; i < lbfgsHistory.vectorCount(); i++) {
        rows.scatter(lbfgsHistory, i, (double[]) saved.next());
      }
    }
    return state;
  }

  private static List<Object> unsaved(FirstOrderMinimizer optimizer) {
    return new ArrayList<>(List.of(optimizer, DenseVector.space_Double()));
  }

  private static final class Writer extends ObjectOutputStream {
    private final List<Object> referred;

    Writer(ByteArrayOutputStream bytes, List<Object> referred) throws IOException {
      super(bytes);
      this.referred = referred;
      enableReplaceObject(true);
    }

    @Override
    protected Object replaceObject(Object object) {
      if (object instanceof LbfgsHistory lbfgsHistory) {
        return lbfgsHistory.withoutVectors();
      } else if (object instanceof double[]) {
        referred.add(object);
      }
      for (int i = 0; i < referred.size(); i++) {
        if (referred.get(i) == object) {
          return new Reference(i);
        }
      }
      return object;
    }
  }

  private static final class Reader extends ObjectInputStream {
    private final List<Object> referred;

    Reader(byte[] bytes, List<Object> referred) throws IOException {
      super(new ByteArrayInputStream(bytes));
      this.referred = referred;
      enableResolveObject(true);
    }

    @Override
    protected Object resolveObject(Object object) {
      return object instanceof Reference reference ? referred.get(reference.index) : object;
    }
  }
}
