package io.busbar.it.jobs.programs;

import static io.busbar.it.jobs.programs.Term.col;
import static io.busbar.it.jobs.programs.Term.expr;
import static io.busbar.it.jobs.programs.Term.strings;

import io.busbar.it.jobs.programs.Program.Trait;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.spark.sql.Column;

/** Joins of every kind, and the set operations that Spark plans as joins. */
final class Joins {
  static final Choices<Operator> ALL =
      new Choices<Operator>()
          .add(30, Joins::equiJoin)
          .add(2, Joins::selfJoin)
          .add(2, Joins::usingJoin)
          .add(1, Joins::joinWith)
          .add(1, Joins::crossJoin)
          .add(3, Joins::asOfJoin)
          .add(2, Joins::setOperation)
          .addIfDatasetHas("nearestByJoin", 1, Joins::nearestByJoin);

  /** A join that could give one key more rows than this becomes a semi join. */
  static final int MAX_ROWS_PER_KEY = 2000;

  /** Both sides have rows, and a filter leaves one of them none. */
  private static final String NEVER_TRUE = "k = rj + 5000L";

  private Joins() {}

  /** Returns a relation's rows with an r before each column's name. */
  static Term asRight(Relation relation) {
    return relation.call("toDF", strings(Columns.ALL.stream().map(name -> "r" + name).toList()));
  }

  /** Returns what stock repeats of a join that Spark may plan in any way. */
  static Layout anyJoin(ProgramBuilder program, Relation left, Relation right) {
    program.add(Trait.JOINS);
    Layout both = left.layout().and(right.layout()).shuffled(program.settings);
    return new Layout(both.isFixed(), Layout.MANY, List.of(), false);
  }

  private static Relation equiJoin(ProgramBuilder program, Relation input) {
    Relation other = ProgramGenerator.otherInput(program);
    return program.oneIn(4) ? join(program, other, input) : join(program, input, other);
  }

  private static Relation selfJoin(ProgramBuilder program, Relation input) {
    return join(program, input, RowOperators.filter(program, input));
  }

  private static Relation join(ProgramBuilder program, Relation left, Relation right) {
    String type =
        left.rowsPerKey() * right.rowsPerKey() > MAX_ROWS_PER_KEY
            ? program.pick("semi", "anti")
            : program.pick(
                "inner", "inner", "inner", "inner", "left", "right", "full", "semi", "anti");
    boolean keepsLeftOnly = type.equals("semi") || type.equals("anti");
    List<String> keys = program.keys(program.oneIn(5) ? 2 : 1);
    String condition =
        keys.stream().map(key -> key + " = r" + key).collect(Collectors.joining(" AND "));
    List<String> sortedBy = keys;
    if (program.oneIn(5)) {
      // Outer joins leave many nulls, which would all match each other.
      String nullSafe = keepsLeftOnly ? "k <=> rk" : "m = rj";
      condition =
          program.pick(
              "k = rj",
              "j = rk",
              "k div 2 = rk",
              "upper(s) = upper(rs)",
              nullSafe,
              NEVER_TRUE,
              NEVER_TRUE);
      sortedBy = List.of();
    }
    if (program.oneIn(5)) {
      condition += program.pick(" AND v <= rv", " AND t BETWEEN rt - interval 2 minutes AND rt");
    }
    String hint =
        program.oneIn(4) ? program.pick("broadcast", "broadcast", "merge", "shuffle_hash") : "";
    Term rightRows =
        hint.isEmpty() ? asRight(right) : asRight(right).call("hint", hint, strings(List.of()));
    // Rows that match nothing can still be seen on their way.
    Relation seen =
        condition.startsWith(NEVER_TRUE) && program.oneIn(2)
            ? RowOperators.observe(program, left)
            : left;
    Term joined = seen.call("join", rightRows, expr(condition), type);

    List<String> fromRight = new ArrayList<>();
    if (!keepsLeftOnly) {
      for (String name : Columns.ALL) {
        if (keys.contains(name) ? type.equals("right") : program.oneIn(2)) {
          fromRight.add(name);
        }
      }
      joined =
          joined.call(
              "selectExpr", strings(Columns.each(c -> fromRight.contains(c) ? "r" + c : c)));
    }

    Layout layout = anyJoin(program, left, right);
    boolean streamsLeft = hint.equals("broadcast") && !type.equals("right") && !type.equals("full");
    if (streamsLeft && !left.layout().isFromSort()) {
      List<String> kept =
          left.layout().ordered().stream().filter(c -> !fromRight.contains(c)).toList();
      layout = left.layout().orderedBy(kept);
    } else if (hint.equals("merge") || (hint.isEmpty() && !program.settings.broadcasts())) {
      int partitions =
          Math.max(
              program.settings.shufflePartitions(),
              // An input that is already partitioned by the key keeps its partitions.
              Math.max(left.layout().maxPartitions(), right.layout().maxPartitions()));
      layout =
          new Layout(
              layout.isFixed(), partitions, type.equals("full") ? List.of() : sortedBy, false);
    }
    return program.let(
        joined, layout, left.rowsPerKey() * (keepsLeftOnly ? 1 : right.rowsPerKey()));
  }

  private static Relation usingJoin(ProgramBuilder program, Relation input) {
    Relation other = ProgramGenerator.otherInput(program);
    String key = program.key();
    Term keys = other.call("selectExpr", strings(List.of(key))).call("distinct");
    Term joined =
        input
            .call("join", keys, key, program.pick("inner", "left", "right", "full"))
            .call("selectExpr", strings(Columns.ALL));
    return program.let(joined, anyJoin(program, input, other), input.rowsPerKey());
  }

  private static Relation joinWith(ProgramBuilder program, Relation input) {
    Relation other =
        RowOperators.filter(program, ProgramGenerator.table(program, Source.PARQUET_SMALL));
    Term pairs =
        input.call("joinWith", asRight(other), expr("k = rk"), program.pick("inner", "left"));
    List<String> columns = Columns.each(name -> program.oneIn(2) ? "_1." + name : "_2.r" + name);
    return program.let(
        pairs.call("selectExpr", strings(columns)),
        anyJoin(program, input, other),
        input.rowsPerKey() * other.rowsPerKey());
  }

  private static Relation crossJoin(ProgramBuilder program, Relation input) {
    Relation other = ProgramGenerator.otherInput(program);
    Term bound = other.call("selectExpr", strings(List.of("max(j % 300) AS bound")));
    Term joined = input.call("crossJoin", bound).call("where", "j < bound").call("drop", "bound");
    return program.let(joined, anyJoin(program, input, other), input.rowsPerKey());
  }

  /** This is the join that pandas-on-Spark's merge_asof calls. */
  private static Relation asOfJoin(ProgramBuilder program, Relation input) {
    // Of several rows with one j, any may be the match.
    Relation other =
        Aggregates.onePerGroup(program, ProgramGenerator.otherInput(program), List.of("k", "j"));
    Term joined =
        input.call(
            "joinAsOf",
            asRight(other),
            col("j"),
            col("rj"),
            expr("k = rk"),
            program.pick("inner", "left"),
            Term.named("null", Column.class, null),
            program.oneIn(2),
            program.pick("backward", "forward"));
    List<String> columns = Columns.each(name -> program.oneIn(4) ? name : "r" + name);
    anyJoin(program, input, other);
    program.prefer("j");
    return program.let(
        joined.call("selectExpr", strings(columns)), Layout.OPEN, input.rowsPerKey());
  }

  private static Relation nearestByJoin(ProgramBuilder program, Relation input) {
    Relation other = ProgramGenerator.table(program, Source.PARQUET_SMALL);
    String distance = "abs(bigint(j) - rj)";
    // Of rows at one distance any may be the nearest, so only the distance is kept.
    List<String> columns = Columns.each(name -> name.equals("v") ? distance : name);
    Term joined =
        input.call("nearestByJoin", asRight(other), expr(distance), 2, "exact", "distance");
    anyJoin(program, input, other);
    return program.let(
        joined.call("selectExpr", strings(columns)), Layout.OPEN, 2 * input.rowsPerKey());
  }

  private static Relation setOperation(ProgramBuilder program, Relation input) {
    Relation other = RowOperators.filter(program, input);
    String method = program.pick("intersect", "intersectAll", "except", "exceptAll");
    return program.let(
        input.call(method, other.data()), anyJoin(program, input, other), input.rowsPerKey());
  }
}
