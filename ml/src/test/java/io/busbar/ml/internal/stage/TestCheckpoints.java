package io.busbar.ml.internal.stage;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntFunction;

/** Pauses a fit at every chance, and keeps its checkpoints as bytes in memory. */
public final class TestCheckpoints implements Checkpoints {
  private Map<Integer, List<byte[]>> last = Map.of();
  private Map<Integer, List<byte[]>> next = new ConcurrentHashMap<>();
  public int pauses;

  /**
   * Runs stages until one returns a result instead of null. {@code stages} is given the number of
   * pauses so far.
   */
  public <R> R runToTheEnd(IntFunction<Callable<R>> stages) throws Exception {
    for (; ; pauses++) {
      R result = stages.apply(pauses).call();
      if (result != null) {
        return result;
      }
      last = next;
      next = new ConcurrentHashMap<>();
    }
  }

  @Override
  public boolean isDue(FitStep step) {
    return true;
  }

  @Override
  public void save(int part, Iterator<? extends Serializable> objects) {
    List<byte[]> all = new ArrayList<>();
    objects.forEachRemaining(object -> all.add(JavaSerialization.of(object)));
    next.put(part, all);
  }

  @Override
  public Iterator<Object> load(int part) {
    return last.containsKey(part)
        ? last.get(part).stream().map(JavaSerialization::read).iterator()
        : null;
  }
}
