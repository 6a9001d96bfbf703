package io.busbar.it.jobs.programs;

import static io.busbar.it.jobs.programs.Term.expr;
import static io.busbar.it.jobs.programs.Term.exprs;
import static io.busbar.it.jobs.programs.Term.strings;

import java.util.List;

/** Operators that move rows and keep them all. */
final class Partitioning {
  static final Choices<Operator> ALL =
      new Choices<Operator>()
          .add(6, Partitioning::roundRobin)
          .add(2, (program, input) -> byKey(program, input, List.of(program.key())))
          .add(1, Partitioning::byRange)
          .add(1, Partitioning::rebalance)
          .add(2, Partitioning::coalesce)
          .add(1, Partitioning::sortByKey)
          .addIfDatasetHas("repartitionById", 1, Partitioning::byId);

  private Partitioning() {}

  /** Returns the rows in partitions that stock repeats, with no shuffle if they already are. */
  static Relation fixed(ProgramBuilder program, Relation input) {
    return input.layout().isFixed() ? input : byKey(program, input, List.of("k"));
  }

  /** Returns the rows in an order that stock repeats for some of the columns. */
  static Relation ordered(ProgramBuilder program, Relation input) {
    return input.layout().hasOrder() ? input : sortWithinPartitions(program, fixed(program, input));
  }

  static Relation byKey(ProgramBuilder program, Relation input, List<String> keys) {
    int count = 1 + program.below(3);
    return program.let(
        input.call("repartition", count, exprs(keys)),
        Layout.inAnyOrder(count),
        input.rowsPerKey());
  }

  static Relation sortWithinPartitions(ProgramBuilder program, Relation input) {
    return program.let(
        input.call("sortWithinPartitions", exprs(program.shuffled(Columns.ALL))),
        input.layout().sortedBy(Columns.ALL),
        input.rowsPerKey());
  }

  /** Spark sorts each partition first, so its order does not matter. */
  private static Relation roundRobin(ProgramBuilder program, Relation input) {
    int count = 2 + program.below(2);
    return program.let(
        input.call("repartition", count),
        new Layout(input.layout().isFixed(), count, List.of(), false),
        input.rowsPerKey());
  }

  /** The bounds come from a sample whose seed is an RDD's id. */
  private static Relation byRange(ProgramBuilder program, Relation input) {
    Term key = exprs(List.of(program.key()));
    Term rows =
        program.oneIn(2) ? input.call("repartitionByRange", 2, key) : input.call("sort", key);
    return program.let(rows, Layout.OPEN, input.rowsPerKey());
  }

  private static Relation rebalance(ProgramBuilder program, Relation input) {
    return program.let(
        input.call("hint", "rebalance", strings(List.of())), Layout.OPEN, input.rowsPerKey());
  }

  private static Relation coalesce(ProgramBuilder program, Relation input) {
    Layout layout = input.layout();
    // The optimizer drops a repartition or a local sort below a coalesce.
    List<String> ordered = layout.isFixed() && !layout.isFromSort() ? layout.ordered() : List.of();
    return program.let(
        input.call("coalesce", 1), new Layout(true, 1, ordered, false), input.rowsPerKey());
  }

  private static Relation sortByKey(ProgramBuilder program, Relation input) {
    List<String> key = List.of(program.key());
    return program.let(
        input.call("sortWithinPartitions", exprs(key)),
        input.layout().sortedBy(key),
        input.rowsPerKey());
  }

  private static Relation byId(ProgramBuilder program, Relation input) {
    return program.let(
        input.call("repartitionById", 3, expr("pmod(j, 3)")),
        Layout.inAnyOrder(3),
        input.rowsPerKey());
  }
}
