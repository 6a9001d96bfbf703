package io.busbar.it.jobs.programs;

import static io.busbar.it.jobs.programs.Term.col;
import static io.busbar.it.jobs.programs.Term.expr;
import static io.busbar.it.jobs.programs.Term.exprs;
import static io.busbar.it.jobs.programs.Term.strings;

import io.busbar.it.jobs.programs.Program.Trait;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Observation;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.StructType;
import scala.Function1;

/** Operators that take one row at a time, and unions. */
final class RowOperators {
  static final Choices<Operator> ALL =
      new Choices<Operator>()
          .add(2, RowOperators::filter)
          .add(3, RowOperators::compute)
          .add(2, RowOperators::rename)
          .add(1, RowOperators::explode)
          .add(1, RowOperators::unpivot)
          .add(1, RowOperators::handleNulls)
          .add(3, RowOperators::union)
          .add(4, RowOperators::observe)
          .addIfDatasetHas("zip", 1, RowOperators::zip);

  private RowOperators() {}

  static String predicate(ProgramBuilder program) {
    return program.pick(
        "k % 3 = 0",
        "j % 2 = 0",
        "v % 5 > 0",
        "j < 150",
        "k BETWEEN 4 AND 250",
        "s LIKE '%1%'",
        "t < timestamp'1970-01-01 01:00:00'",
        "d > date'1969-10-10'",
        "m < 30",
        "j IS NULL OR j % 7 < 3",
        "k % 3 = 0 AND s > 's'",
        program.oneIn(2) ? "j % 1000 = 999" : "j IN (5, 7, 11)");
  }

  static Relation filter(ProgramBuilder program, Relation input) {
    return input.with(program.let(input.call(program.pick("where", "filter"), predicate(program))));
  }

  private static Relation compute(ProgramBuilder program, Relation input) {
    String assignment =
        program.pick(
            "k=bigint(j)",
            "k=k div 2",
            "k=try_add(k, 1)",
            "k=if(v > 0, k, NULL)",
            "j=int(k % 1000)",
            "s=upper(s)",
            "s=concat('s', j)",
            "t=date_trunc('minute', t)",
            "d=date_from_unix_date(j % 1000)",
            "v=xxhash64(k, s)");
    String name = assignment.substring(0, 1);
    String sql = assignment.substring(2);
    program.prefer(name.equals("v") ? "k" : name);
    Term computed =
        switch (program.below(3)) {
          case 0 -> input.call("withColumn", name, expr(sql));
          case 1 ->
              input.call(
                  "withColumns",
                  Term.computed(assignment, Map.class, run -> Map.of(name, functions.expr(sql))));
          default -> input.call("select", exprs(Columns.each(c -> c.equals(name) ? sql : c)));
        };
    return program.let(computed, input.layout().replacing(List.of(name)), input.rowsPerKey());
  }

  /** These leave the rows as they are, but add nodes and aliases that a rule must see through. */
  private static Relation rename(ProgramBuilder program, Relation input) {
    Function1<Dataset<Row>, Dataset<Row>> toDf = Dataset::toDF;
    Term renamed =
        switch (program.below(8)) {
          case 0 ->
              input
                  .call("withColumnRenamed", "k", "key")
                  .call("withColumnsRenamed", Map.of("key", "k"));
          case 1 -> input.call(program.pick("as", "alias"), "a");
          case 2 -> input.call("withColumn", "copy", col("k")).call("drop", "copy");
          case 3 -> input.call("to", Term.named("schema", StructType.class, Columns.SCHEMA));
          case 4 -> input.call("withMetadata", "k", Metadata.fromJson("{\"comment\":\"a key\"}"));
          case 5 -> input.call("transform", Term.named("Dataset::toDF", Function1.class, toDf));
          case 6 -> input.call("withWatermark", "t", "1 minute");
          default -> {
            Relation own = input.with(program.let(input.call("toDF", strings(Columns.ALL))));
            yield own.call(
                "withColumn", "k", own.call(program.pick("col", "apply", "colRegex"), "k"));
          }
        };
    return input.with(program.let(renamed));
  }

  private static Relation explode(ProgramBuilder program, Relation input) {
    String generator = program.pick("explode", "explode_outer") + "(array(k, bigint(j)))";
    return program.let(
        input.call("withColumn", "k", expr(generator)),
        input.layout().replacing(List.of("k")),
        2 * input.rowsPerKey());
  }

  private static Relation unpivot(ProgramBuilder program, Relation input) {
    Term ids = exprs(Columns.ALL.subList(1, Columns.ALL.size()));
    Term rows =
        input
            .call("withColumn", "other", expr("bigint(j)"))
            .call(program.pick("unpivot", "melt"), ids, exprs(List.of("k", "other")), "name", "x")
            .call("selectExpr", strings(Columns.each(name -> name.equals("k") ? "x" : name)));
    return program.let(rows, input.layout().replacing(List.of("k")), 2 * input.rowsPerKey());
  }

  private static Relation handleNulls(ProgramBuilder program, Relation input) {
    Term na = input.call("na");
    Term handled = program.oneIn(2) ? na.call("drop") : na.call("fill", Map.of("v", 0L));
    return input.with(program.let(handled));
  }

  private static Relation union(ProgramBuilder program, Relation input) {
    Relation other =
        program.oneIn(3) ? filter(program, input) : ProgramGenerator.otherInput(program);
    Layout both = input.layout().and(other.layout());
    return program.let(
        input.call(program.pick("union", "unionAll", "unionByName"), other.data()),
        both,
        input.rowsPerKey() + other.rowsPerKey());
  }

  static Relation observe(ProgramBuilder program, Relation input) {
    program.add(Trait.DEPENDS_ON_PLAN);
    Term observation = Term.computed("observation()", Observation.class, Execution::newObservation);
    return input.with(
        program.let(
            input.call("observe", observation, expr("count(*) AS seen"), exprs(List.of()))));
  }

  private static Relation zip(ProgramBuilder program, Relation input) {
    Term left = input.call("selectExpr", strings(Columns.ALL.subList(0, 3)));
    Term right = input.call("selectExpr", strings(Columns.ALL.subList(3, Columns.ALL.size())));
    return input.with(program.let(left.call("zip", right)));
  }
}
