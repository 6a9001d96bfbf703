package io.busbar.it.jobs.programs;

import static io.busbar.it.jobs.programs.Term.col;
import static io.busbar.it.jobs.programs.Term.expr;
import static io.busbar.it.jobs.programs.Term.strings;

import java.util.List;
import org.apache.spark.package$;

/** Correlated subqueries, lateral joins and recursive queries. */
final class Subqueries {
  private static final boolean HAS_RECURSION =
      package$.MODULE$.SPARK_VERSION().compareTo("4.1") >= 0;

  static final Choices<Operator> ALL =
      new Choices<Operator>()
          .add(3, Subqueries::inSql)
          .add(HAS_RECURSION ? 1 : 0, Subqueries::recursive)
          .addIfDatasetHas("exists", 1, Subqueries::exists)
          .addIfDatasetHas("scalar", 1, Subqueries::scalar)
          .addIfDatasetHas("lateralJoin", 2, Subqueries::lateralJoin);

  private Subqueries() {}

  private static Relation inSql(ProgramBuilder program, Relation input) {
    Relation other = deterministicInput(program);
    String query =
        program
            .pick(
                "SELECT * FROM {l} l WHERE # IN (SELECT # FROM {r})",
                "SELECT * FROM {l} l WHERE # NOT IN (SELECT # FROM {r} WHERE # IS NOT NULL)",
                "SELECT * FROM {l} l WHERE v > 0 OR EXISTS (SELECT 1 FROM {r} r WHERE l.# = r.#)",
                "SELECT * FROM {l} l WHERE j < (SELECT max(j % 200) FROM {r})",
                "SELECT k, j, s, t, d, m, n AS v FROM {l} l,"
                    + " LATERAL (SELECT count(*) AS n FROM {r} r WHERE l.# = r.#)")
            .replace("#", program.key())
            .replace("{l}", view(program, input))
            .replace("{r}", view(program, other));
    return program.let(
        Term.SPARK.call("sql", query), Joins.anyJoin(program, input, other), input.rowsPerKey());
  }

  private static Relation recursive(ProgramBuilder program, Relation input) {
    Relation edges =
        Aggregates.onePerGroup(program, ProgramGenerator.otherInput(program), List.of("k"));
    String query =
        "WITH RECURSIVE walk AS (SELECT *, 0 AS depth FROM %s UNION ALL SELECT bigint(e.j), e.j, e.s, w.t, w.d, w.m, w.v, depth + 1 FROM walk w JOIN %s e ON w.k = e.k WHERE depth < 2) SELECT %s FROM walk"
            .formatted(view(program, input), view(program, edges), String.join(", ", Columns.ALL));
    Joins.anyJoin(program, input, edges);
    return program.let(Term.SPARK.call("sql", query), Layout.OPEN, 3 * input.rowsPerKey());
  }

  private static Relation exists(ProgramBuilder program, Relation input) {
    Relation other = ProgramGenerator.otherInput(program);
    Term kept = input.call("where", matches(program, other).call("exists"));
    return program.let(kept, Joins.anyJoin(program, input, other), input.rowsPerKey());
  }

  private static Relation scalar(ProgramBuilder program, Relation input) {
    Relation other = ProgramGenerator.otherInput(program);
    Term greatest = matches(program, other).call("selectExpr", strings(List.of("max(rv)")));
    Term rows = input.call("withColumn", "v", greatest.call("scalar"));
    return program.let(rows, Joins.anyJoin(program, input, other), input.rowsPerKey());
  }

  private static Relation lateralJoin(ProgramBuilder program, Relation input) {
    Relation other = deterministicInput(program);
    Term right =
        program.oneIn(2)
            ? matches(program, other).call("selectExpr", strings(List.of("max(rj) AS rj")))
            : matches(program, other).call("orderBy", "rj", strings(List.of())).call("limit", 1);
    Term rows =
        input
            .call("lateralJoin", right, expr("true"), program.pick("inner", "left"))
            .call("selectExpr", strings(Columns.each(name -> name.equals("j") ? "rj" : name)));
    return program.let(rows, Joins.anyJoin(program, input, other), input.rowsPerKey());
  }

  /** Spark rejects a lateral subquery that has rand() or a generated id in it. */
  private static Relation deterministicInput(ProgramBuilder program) {
    return RowOperators.filter(program, ProgramGenerator.anyTable(program));
  }

  /** Returns the rows that have the key of the outer query's row. */
  private static Term matches(ProgramBuilder program, Relation relation) {
    String key = program.key();
    return Joins.asRight(relation)
        .call("where", col("r" + key).call("equalTo", col(key).call("outer")));
  }

  private static String view(ProgramBuilder program, Relation relation) {
    String name = "view" + program.below(Integer.MAX_VALUE);
    Term dropped = Term.computed('"' + name + '"', String.class, run -> run.temporaryView(name));
    program.let(relation.call(program.pick("createTempView", "createOrReplaceTempView"), dropped));
    return name;
  }
}
