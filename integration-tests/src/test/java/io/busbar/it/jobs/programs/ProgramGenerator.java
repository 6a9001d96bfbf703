package io.busbar.it.jobs.programs;

import java.util.List;
import org.apache.spark.sql.Dataset;

/** Makes a program from a seed: a table, a few operators, and an action. */
final class ProgramGenerator {
  private static final Choices<Source> SOURCES = new Choices<>();

  static {
    for (Source source : Source.values()) {
      SOURCES.add(source.frequency, source);
    }
  }

  private static final Choices<Choices<Operator>> FAMILIES =
      new Choices<Choices<Operator>>()
          .add(7, Joins.ALL)
          .add(1, Subqueries.ALL)
          .add(4, Aggregates.ALL)
          .add(2, RowOperators.ALL)
          .add(2, Partitioning.ALL)
          .add(2, OrderedOperators.ALL)
          .add(1, TypedOperators.ALL)
          .add(1, Storage.ALL);

  private ProgramGenerator() {}

  static Program generate(long seed, boolean hasTableFormats) {
    var program = new ProgramBuilder(seed, hasTableFormats);
    Actions.ALL
        .pick(program)
        .accept(program, relation(program, program.pick(List.of(1, 1, 1, 2, 2, 2, 3))));
    return program.build();
  }

  /** Returns the other input of a join or a union. Most have a predicate, which gives a filter. */
  static Relation otherInput(ProgramBuilder program) {
    Relation other = relation(program, program.isShort() && program.oneIn(3) ? 1 : 0);
    return program.oneIn(4) ? other : RowOperators.filter(program, other);
  }

  static Relation table(ProgramBuilder program, Source source) {
    Term table = Term.computed(source.name(), Dataset.class, execution -> execution.table(source));
    return new Relation(table, source.layout, source.rowsPerKey());
  }

  private static Relation relation(ProgramBuilder program, int operators) {
    if (operators == 0) {
      return anyTable(program);
    }
    Relation input = relation(program, operators - 1);
    // Most rules start at a join, and look at what lies below it.
    Choices<Operator> family =
        operators > 1 && program.oneIn(3) ? Joins.ALL : FAMILIES.pick(program);
    return family.pick(program).apply(program, input);
  }

  static Relation anyTable(ProgramBuilder program) {
    Source source = SOURCES.pick(program);
    boolean isReadable =
        switch (source) {
          case DELTA, ICEBERG -> program.hasTableFormats;
          case PARQUET_CORRUPT -> program.settings.ignoresCorruptFiles();
          default -> true;
        };
    // The stand-in keeps the layout, so that the rest of the seed's program stays the same.
    return new Relation(
        table(program, isReadable ? source : Source.PARQUET).data(),
        source.layout,
        source.rowsPerKey());
  }
}
