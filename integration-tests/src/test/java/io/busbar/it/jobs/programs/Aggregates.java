package io.busbar.it.jobs.programs;

import static io.busbar.it.jobs.programs.Term.expr;
import static io.busbar.it.jobs.programs.Term.exprs;
import static io.busbar.it.jobs.programs.Term.strings;

import io.busbar.it.jobs.programs.Program.Trait;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.functions;
import scala.collection.immutable.Seq;
import scala.jdk.javaapi.CollectionConverters;

/** Groups, time windows and window functions. */
final class Aggregates {
  static final Choices<Operator> ALL =
      new Choices<Operator>()
          .add(6, Aggregates::groupBy)
          .add(4, Aggregates::orderDependentSum)
          .add(2, Aggregates::firstOfGroup)
          .add(1, Aggregates::rollUp)
          .add(4, Aggregates::timeWindow)
          .add(3, Aggregates::windowFunction)
          .add(1, Aggregates::distinct)
          .add(1, Aggregates::pivot)
          .addIfDatasetHas("groupingSets", 1, Aggregates::groupingSets);

  private Aggregates() {}

  static Relation onePerGroup(ProgramBuilder program, Relation input, List<String> keys) {
    Term groups = aggregate(input.call("groupBy", exprs(keys)), keys, "max(v)");
    return flatten(program, input, groups, Columns.ALL);
  }

  private static Relation groupBy(ProgramBuilder program, Relation input) {
    List<String> keys = keys(program);
    Term groups = aggregate(input.call("groupBy", exprs(keys)), keys, anyOrder(program));
    return flatten(program, input, keepSome(program, groups, keys), Columns.ALL);
  }

  /**
   * Returns an aggregate of the type of v, whose value does not depend on the order of its rows.
   */
  private static String anyOrder(ProgramBuilder program) {
    return program.pick(
        "count(*)",
        "sum(j)",
        "bit_xor(v)",
        "count(DISTINCT j)",
        "sum(DISTINCT j) + count(DISTINCT s)",
        "count(*) FILTER (WHERE v > 0)",
        "xxhash64(sum(m), avg(m))",
        "xxhash64(sum(cast(v AS decimal(25, 0))))",
        "xxhash64(sort_array(collect_list(j)))",
        "xxhash64(max(s), min(struct(s, d)))",
        "xxhash64(max_by(s, struct(t, s)), sum(m), count(DISTINCT k))",
        "xxhash64(sum(m * m), avg(m * (1 - m)))",
        "xxhash64(sort_array(collect_set(s)))",
        "count(DISTINCT j) + count(DISTINCT s) FILTER (WHERE v > 0) + xxhash64(sum(m)) % 7",
        "approx_count_distinct(j)",
        program.settings.ansi() ? "min(v)" : "sum(v)");
  }

  /**
   * Whether a sum overflows, and how it is rounded, depends on the order of its terms. Stock
   * repeats that order in a partition that is scanned, and two partial sums give the same either
   * way round.
   */
  private static Relation orderDependentSum(ProgramBuilder program, Relation input) {
    Layout layout = input.layout();
    if (!layout.hasTotalOrder() || layout.isFromSort() || layout.maxPartitions() > 2) {
      return groupBy(program, input);
    }
    program.add(Trait.DEPENDS_ON_PLAN);
    String hugeDecimal = "cast(concat(v, '0000000000000000000') AS decimal(38, 0))";
    String sum =
        program.pick(
            "try_sum(v)",
            "try_sum(v)",
            "sum(v)",
            "xxhash64(try_sum(" + hugeDecimal + "))",
            "xxhash64(sum(" + hugeDecimal + "))",
            "xxhash64(try_avg(" + hugeDecimal + "))",
            "xxhash64(sum(v / 7))",
            "xxhash64(avg(v))");
    List<String> keys = keys(program);
    Term groups = aggregate(input.call("groupBy", exprs(keys)), keys, sum);
    return flatten(program, input, groups, Columns.ALL);
  }

  /** Rows are partitioned by their group and sorted, so the aggregate needs no shuffle. */
  private static Relation firstOfGroup(ProgramBuilder program, Relation input) {
    program.add(Trait.DEPENDS_ON_PLAN);
    List<String> keys = List.of(program.key());
    Relation sorted =
        Partitioning.sortWithinPartitions(program, Partitioning.byKey(program, input, keys));
    if (program.oneIn(2)) {
      Term kept = sorted.call("dropDuplicates", strings(keys));
      return flatten(program, sorted, kept, Columns.ALL);
    }
    String value =
        program.pick(
            "first(v)", "last(v)", "xxhash64(collect_list(j))", "xxhash64(first(s), last(s))");
    return flatten(
        program, sorted, aggregate(sorted.call("groupBy", exprs(keys)), keys, value), Columns.ALL);
  }

  private static Relation rollUp(ProgramBuilder program, Relation input) {
    List<String> keys = keys(program);
    Term groups =
        aggregate(input.call(program.pick("rollup", "cube"), exprs(keys)), keys, "count(*)");
    return flatten(program, input, keepSome(program, groups, keys), Columns.ALL);
  }

  private static Relation groupingSets(ProgramBuilder program, Relation input) {
    List<String> keys = List.of("k", "j");
    Term sets =
        Term.computed(
            "((k), (j))",
            Seq.class,
            execution -> seq(keys.stream().map(key -> seq(List.of(functions.col(key)))).toList()));
    return flatten(
        program,
        input,
        aggregate(input.call("groupingSets", sets, exprs(keys)), keys, "count(*)"),
        Columns.ALL);
  }

  private static Relation timeWindow(ProgramBuilder program, Relation input) {
    String key = program.pick("k", "j", "s");
    String window =
        program.pick(
            "session_window(t, '2 minutes')",
            "session_window(t, '1 hour')",
            "session_window(t, if(v > 0, '1 minute', '5 minutes'))",
            "window(t, '10 minutes')",
            "window(t, '4 minutes', '2 minutes')");
    String name = window.substring(0, window.indexOf('('));
    Term groups =
        aggregate(input.call("groupBy", exprs(List.of(key, window))), List.of(key), "count(*)");
    String time = name + program.pick(".start", ".end");
    return flatten(
        program,
        input,
        keepSome(program, groups, program.shuffled(List.of(key, name))),
        Columns.each(column -> column.equals("t") ? time : column));
  }

  private static Relation windowFunction(ProgramBuilder program, Relation input) {
    String partition = "PARTITION BY " + program.key();
    String function =
        program.pick(
            "count(*) OVER (#)",
            "bigint(rank() OVER (# ORDER BY t))",
            "bigint(dense_rank() OVER (# ORDER BY s DESC, d NULLS LAST))",
            "sum(j) OVER (# ORDER BY d)",
            "xxhash64(max(s) OVER (# ORDER BY t DESC), sum(m) OVER (# ORDER BY t DESC))",
            "bigint(row_number() OVER (# ORDER BY k, j, s, t, d, m, v))",
            "lag(v) OVER (# ORDER BY t, k, j, s, d, m, v)");
    Term rows = input.call("withColumn", "v", expr(function.replace("#", partition)));
    if (program.oneIn(3)) {
      rows = rows.call("where", "v <= 1");
    } else if (program.oneIn(2)) {
      // Spark limits each group before the window only if the filter is on the rank itself.
      String rank =
          program.pick(
              "rank() OVER (# ORDER BY t DESC)",
              "dense_rank() OVER (# ORDER BY s)",
              "row_number() OVER (# ORDER BY t, k, j, s, d, m, v)");
      rows =
          input
              .call("withColumn", "n", expr(rank.replace("#", partition)))
              .call("where", program.pick("n = 1", "n <= 3"))
              .call("drop", "n");
    }
    return program.let(rows, input.layout().shuffled(program.settings), input.rowsPerKey());
  }

  private static Relation distinct(ProgramBuilder program, Relation input) {
    Term rows =
        input
            .call("selectExpr", strings(Columns.keeping(keys(program))))
            .call(program.pick("distinct", "dropDuplicates"));
    return flatten(program, input, rows, Columns.ALL);
  }

  private static Relation pivot(ProgramBuilder program, Relation input) {
    Term counts =
        input
            .call("groupBy", exprs(List.of("k")))
            .call("pivot", expr("if(v > 0, 'plus', 'minus')"), List.of("plus", "minus"))
            .call("count")
            .call("selectExpr", strings(List.of("k", "xxhash64(plus, minus) AS v")));
    return flatten(program, input, counts, Columns.keeping(List.of("k", "v")));
  }

  private static List<String> keys(ProgramBuilder program) {
    return program.keys(1 + program.below(2));
  }

  /** Returns the groups with the given value as v, and the greatest value of each other column. */
  private static Term aggregate(Term grouped, List<String> keys, String value) {
    List<String> others = new ArrayList<>(Columns.ALL);
    others.removeAll(keys);
    others.remove("v");
    // A string in its buffer would make every aggregate a sort.
    others.replaceAll(
        name -> (name.equals("s") ? "concat('s', max(j))" : "max(" + name + ")") + " AS " + name);
    return grouped.call("agg", expr(value + " AS v"), exprs(others));
  }

  /** Sometimes joins groups, on their grouping columns, to some of a stored copy of them. */
  private static Term keepSome(ProgramBuilder program, Term groups, List<String> keys) {
    if (!program.oneIn(3)) {
      return groups;
    }
    program.add(Trait.JOINS);
    Term all = program.let(groups);
    String predicate = RowOperators.predicate(program);
    Term some = Storage.copy(program, all).call("where", predicate).call("select", exprs(keys));
    return all.call("join", some, strings(keys), program.pick("inner", "semi"));
  }

  private static Relation flatten(
      ProgramBuilder program, Relation input, Term groups, List<String> columns) {
    Layout layout = input.layout().shuffled(program.settings);
    return program.let(
        groups.call("selectExpr", strings(columns)),
        new Layout(layout.isFixed(), Layout.MANY, List.of(), false),
        Math.min(input.rowsPerKey(), 8));
  }

  private static <T> Seq<T> seq(List<T> values) {
    return CollectionConverters.asScala(values).toSeq();
  }
}
