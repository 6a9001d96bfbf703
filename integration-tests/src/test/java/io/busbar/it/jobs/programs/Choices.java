package io.busbar.it.jobs.programs;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** Things to choose from, each with a relative frequency. */
final class Choices<T> {
  private final List<T> repeated = new ArrayList<>();

  Choices<T> add(int frequency, T choice) {
    repeated.addAll(Collections.nCopies(frequency, choice));
    return this;
  }

  /** Adds a choice on the releases of Spark whose Dataset has a method. */
  Choices<T> addIfDatasetHas(String method, int frequency, T choice) {
    return add(Term.datasetHas(method) ? frequency : 0, choice);
  }

  T pick(ProgramBuilder program) {
    return program.pick(repeated);
  }
}
