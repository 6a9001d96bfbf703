package io.busbar.it.jobs.programs;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** A generated program, and the settings of its session. */
record Program(
    long seed, Map<String, String> settings, List<Statement> statements, Set<Trait> traits) {

  /** What decides how a program may be disturbed, and what it is compared with. */
  enum Trait {
    /** Its answer shows partitions, their order, or how many rows an operator saw. */
    DEPENDS_ON_PLAN,
    JOINS,
    /** Spark fails a job whose task fails after it has committed its files. */
    WRITES
  }

  /**
   * One line of a program.
   *
   * @param variable the name that its value gets, or null if the value is a part of the answer
   */
  record Statement(String variable, Term term) {
    @Override
    public String toString() {
      return (variable == null ? "compare " : variable + " = ") + term.text();
    }
  }

  boolean has(Trait trait) {
    return traits.contains(trait);
  }

  @Override
  public String toString() {
    return statements.stream()
        .map(Statement::toString)
        .collect(Collectors.joining("\n", "settings " + settings + "\n", ""));
  }
}
