package io.busbar.it.jobs.programs;

import static io.busbar.it.jobs.programs.Term.expr;
import static io.busbar.it.jobs.programs.Term.exprs;
import static io.busbar.it.jobs.programs.Term.strings;

import io.busbar.it.jobs.programs.Program.Trait;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Operators whose rows depend on the partitions of their input, or on the order in them. */
final class OrderedOperators {
  static final Choices<Operator> ALL =
      new Choices<Operator>()
          .add(4, OrderedOperators::sample)
          .add(2, OrderedOperators::splitPart)
          .add(3, OrderedOperators::generatedValue)
          .add(2, OrderedOperators::partitionId)
          .add(2, OrderedOperators::numberRows)
          .add(2, OrderedOperators::limit)
          .add(2, OrderedOperators::top)
          .addIfDatasetHas("zipWithIndex", 1, OrderedOperators::zipWithIndex);

  private OrderedOperators() {}

  static Relation inOrder(ProgramBuilder program, Relation input) {
    program.add(Trait.DEPENDS_ON_PLAN);
    return Partitioning.ordered(program, input);
  }

  private static Relation sample(ProgramBuilder program, Relation input) {
    Relation rows = inOrder(program, input);
    long seed = program.below(3);
    Term sample =
        program.oneIn(5)
            ? rows.call("stat").call("sampleBy", expr("true"), Map.of(true, 0.5), seed)
            : rows.call("sample", program.oneIn(4), 0.5, seed);
    return keepOrdered(program, rows, sample, false);
  }

  /** randomSplit sorts each partition, so only the partitions must repeat. */
  private static Relation splitPart(ProgramBuilder program, Relation input) {
    program.add(Trait.DEPENDS_ON_PLAN);
    Relation rows = Partitioning.fixed(program, input);
    Term parts = rows.call("randomSplit", new double[] {0.5, 0.5}, 1L);
    return program.let(
        Actions.part(parts, program.below(2)),
        rows.layout().sortedBy(Columns.ALL),
        rows.rowsPerKey());
  }

  private static Relation generatedValue(ProgramBuilder program, Relation input) {
    Relation rows = inOrder(program, input);
    String value = program.pick("monotonically_increasing_id()", "bigint(rand(1) * 1000)");
    return keepOrdered(program, rows, rows.call("withColumn", "v", expr(value)), true);
  }

  private static Relation partitionId(ProgramBuilder program, Relation input) {
    program.add(Trait.DEPENDS_ON_PLAN);
    Relation rows = Partitioning.fixed(program, input);
    return rows.with(
        program.let(rows.call("withColumn", "v", expr("bigint(spark_partition_id())"))));
  }

  private static Relation numberRows(ProgramBuilder program, Relation input) {
    Relation rows = inOrder(program, input);
    return keepOrdered(program, rows, TypedOperators.numberRows(rows.data()), true);
  }

  private static Relation zipWithIndex(ProgramBuilder program, Relation input) {
    Relation rows = inOrder(program, input);
    Term indexed =
        rows.call("zipWithIndex").call("withColumn", "v", expr("index")).call("drop", "index");
    return keepOrdered(program, rows, indexed, true);
  }

  /** A limit over several partitions takes the rows that a shuffle brings first. */
  private static Relation limit(ProgramBuilder program, Relation input) {
    Layout layout = input.layout();
    if (!layout.hasOrder() || layout.isFromSort()) {
      return top(program, input);
    }
    program.add(Trait.DEPENDS_ON_PLAN);
    Relation rows =
        program.let(
            input.call("coalesce", 1),
            new Layout(true, 1, layout.ordered(), false),
            input.rowsPerKey());
    return keepOrdered(
        program, rows, rows.call(program.pick("limit", "limit", "offset"), 25), false);
  }

  private static Relation top(ProgramBuilder program, Relation input) {
    Term sorted = input.call("orderBy", exprs(program.shuffled(Columns.ALL)));
    Term rows = (program.oneIn(3) ? sorted.call("offset", 5) : sorted).call("limit", 100);
    return program.let(rows, Layout.inAnyOrder(1), input.rowsPerKey());
  }

  /**
   * Of the rows that an operator chose or numbered by their position, stock repeats only the
   * columns that were in order. The others are computed anew from those.
   */
  private static Relation keepOrdered(
      ProgramBuilder program, Relation input, Term output, boolean hasPositionInV) {
    Layout layout = input.layout();
    if (layout.hasTotalOrder()) {
      return input.with(program.let(output));
    }
    List<String> kept = new ArrayList<>(layout.ordered());
    if (hasPositionInV) {
      kept.add("v");
    }
    return program.let(
        output.call("selectExpr", strings(Columns.keeping(kept))),
        new Layout(true, layout.maxPartitions(), Columns.ALL, layout.isFromSort()),
        input.rowsPerKey());
  }
}
