package io.busbar.collectives.internal;

import java.util.List;

/**
 * What one rank does in a collective, as data. The transfers of a round run together; when all are
 * done its reductions run, in order, and then the next round starts.
 *
 * <p>Between two ranks, the nth send meets the nth receive.
 */
record Schedule(List<List<Step>> rounds) {
  /** What a step does with its range. */
  enum Action {
    SEND,
    /** Overwrites the range. */
    RECEIVE,
    /** Combines what comes with the range. */
    REDUCE
  }

  /** A range of elements. */
  record Range(long start, long count) {
    /** Returns one of {@code parts} pieces whose sizes differ by at most one. */
    Range part(int index, int parts) {
      long size = count / parts;
      long larger = count % parts;
      return new Range(
          start + index * size + Math.min(index, larger), index < larger ? size + 1 : size);
    }
  }

  record Step(Action action, int peer, Range range) {}

  static Step send(int to, Range range) {
    return new Step(Action.SEND, to, range);
  }

  static Step receive(int from, Range range) {
    return new Step(Action.RECEIVE, from, range);
  }

  static Step receiveAndReduce(int from, Range range) {
    return new Step(Action.REDUCE, from, range);
  }
}
