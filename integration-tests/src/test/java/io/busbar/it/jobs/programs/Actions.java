package io.busbar.it.jobs.programs;

import static io.busbar.it.jobs.programs.Term.expr;
import static io.busbar.it.jobs.programs.Term.exprs;
import static io.busbar.it.jobs.programs.Term.named;
import static io.busbar.it.jobs.programs.Term.strings;

import io.busbar.it.jobs.programs.Program.Trait;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.stream.Stream;
import org.apache.spark.api.java.function.ForeachFunction;
import org.apache.spark.api.java.function.ForeachPartitionFunction;
import org.apache.spark.api.java.function.ReduceFunction;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.util.LongAccumulator;

/** The ends of programs: each runs a relation, and compares what stock repeats of the result. */
final class Actions {
  static final Choices<BiConsumer<ProgramBuilder, Relation>> ALL =
      new Choices<BiConsumer<ProgramBuilder, Relation>>()
          .add(28, (program, input) -> compareRows(program, someColumns(program, input)))
          .add(6, Actions::aggregate)
          .add(2, Actions::twoActions)
          .add(2, Actions::sorted)
          .add(3, Actions::firstRows)
          .add(2, Actions::partitions)
          .add(4, Actions::randomSplit)
          .add(1, Actions::readCacheTwice)
          .add(3, Storage::writeAndCompare)
          .add(1, Actions::iterate)
          .add(1, Actions::forEach)
          .add(1, Actions::reduce)
          .add(1, Actions::statistics)
          .addIfDatasetHas("transpose", 1, Actions::transpose);

  private Actions() {}

  static void compareRows(ProgramBuilder program, Term data) {
    program.compare(inAnyOrder(data.call("collectAsList")));
  }

  static Term part(Term parts, int index) {
    return parts.then("[" + index + "]", Dataset.class, all -> asList(all).get(index));
  }

  /** Spark prunes the rest, which gives plans of more shapes, and takes less time. */
  private static Term someColumns(ProgramBuilder program, Relation input) {
    List<String> columns =
        new ArrayList<>(
            program.shuffled(Columns.ALL.subList(0, 6)).subList(0, 1 + program.below(2)));
    columns.add("v");
    return input.call("selectExpr", strings(columns));
  }

  private static void aggregate(ProgramBuilder program, Relation input) {
    String sum = "sum(hash(v, " + program.key() + "))";
    compareRows(program, input.call("agg", expr("count(*)"), exprs(List.of(sum))));
  }

  private static void twoActions(ProgramBuilder program, Relation input) {
    Term data = program.let(someColumns(program, input));
    program.let(data.call("queryExecution").call("executedPlan"));
    program.compare(inAnyOrder(data.call("collect")));
    switch (program.below(4)) {
      case 0 -> program.compare(data.call("count"));
      case 1 -> program.compare(data.call("isEmpty"));
      case 2 -> program.compare(data.call("limit", 50).call("count"));
      default -> compareRows(program, data);
    }
  }

  private static void sorted(ProgramBuilder program, Relation input) {
    List<String> columns = program.shuffled(Columns.ALL).subList(0, 2);
    program.compare(
        input
            .call("selectExpr", strings(columns))
            .call("orderBy", exprs(columns))
            .call("collectAsList"));
  }

  /** These read the partitions one after the other. */
  private static void firstRows(ProgramBuilder program, Relation input) {
    Relation rows = OrderedOperators.inOrder(program, input);
    Term data = rows.call("selectExpr", strings(rows.layout().ordered()));
    if (program.oneIn(6)) {
      Term any = data.call("selectExpr", strings(List.of("count(*)")));
      program.compare(any.call("first"));
    } else {
      Term taken = data.call(program.pick("take", "takeAsList", "head", "tail"), 20);
      program.compare(taken.then("", List.class, Actions::asList));
    }
  }

  private static void partitions(ProgramBuilder program, Relation input) {
    program.add(Trait.DEPENDS_ON_PLAN);
    Term data = someColumns(program, Partitioning.fixed(program, input));
    String method = program.pick("rdd", "javaRDD", "toJavaRDD");
    Term rdd = method.equals("rdd") ? data.call(method).call("toJavaRDD") : data.call(method);
    program.compare(
        rdd.call("glom")
            .call("collect")
            .then(
                ", each in any order",
                List.class,
                all -> asList(all).stream().map(Actions::sortedText).toList()));
  }

  private static void randomSplit(ProgramBuilder program, Relation input) {
    program.add(Trait.DEPENDS_ON_PLAN);
    Term data = someColumns(program, Partitioning.fixed(program, input));
    double[] weights = {0.5, 0.5};
    if (program.oneIn(3)) {
      // With no seed the parts differ from run to run, but together they have each row once.
      Term parts = program.let(data.call("randomSplit", weights));
      Term first = program.let(part(parts, 0).call("collectAsList"));
      Term second = program.let(part(parts, 1).call("collectAsList"));
      program.compare(
          inAnyOrder(
              combine(
                  first,
                  " and ",
                  second,
                  (a, b) -> Stream.concat(a.stream(), b.stream()).toList())));
    } else {
      Term parts =
          program.let(data.call(program.pick("randomSplit", "randomSplitAsList"), weights, 1L));
      compareRows(program, part(parts, 0));
      compareRows(program, part(parts, 1));
    }
  }

  /** Whatever the partitions of a cache are, they stay the same. */
  private static void readCacheTwice(ProgramBuilder program, Relation input) {
    program.add(Trait.DEPENDS_ON_PLAN);
    Relation cached = Storage.cache(program, input);
    Term numbered =
        cached.call("selectExpr", strings(List.of("k", "v", "monotonically_increasing_id()")));
    Term first = program.let(numbered.call("collectAsList"));
    program.compare(
        combine(first, " equals ", program.let(numbered.call("collectAsList")), List::equals));
    program.let(cached.call("unpersist"));
    compareRows(program, someColumns(program, cached));
  }

  private static void iterate(ProgramBuilder program, Relation input) {
    program.compare(
        inAnyOrder(
            program.let(someColumns(program, input)).call("toJSON").call("toLocalIterator")));
  }

  private static void forEach(ProgramBuilder program, Relation input) {
    Term sum = program.let(Term.SPARK.call("sparkContext").call("longAccumulator"));
    Term data = someColumns(program, input);
    if (program.oneIn(2)) {
      Term add =
          sum.then(
              ".add(hash)",
              ForeachFunction.class,
              (LongAccumulator total) ->
                  (ForeachFunction<Row>) row -> total.add(row.toString().hashCode()));
      program.let(data.call("foreach", add));
    } else {
      Term add =
          sum.then(
              ".add(hashes)",
              ForeachPartitionFunction.class,
              (LongAccumulator total) ->
                  (ForeachPartitionFunction<Row>)
                      rows -> rows.forEachRemaining(row -> total.add(row.toString().hashCode())));
      program.let(data.call("foreachPartition", add));
    }
    program.compare(sum.call("sum"));
  }

  private static void reduce(ProgramBuilder program, Relation input) {
    ReduceFunction<Long> sum = Long::sum;
    Term hashes = input.call("selectExpr", strings(List.of("xxhash64(k, v)")));
    Term neverEmpty = hashes.call("union", Term.SPARK.call("range", 1L).call("toDF"));
    program.compare(
        neverEmpty
            .call("as", TypedOperators.LONGS)
            .call("reduce", named("sum", ReduceFunction.class, sum)));
  }

  private static void statistics(ProgramBuilder program, Relation input) {
    List<String> exact = List.of("count", "min", "max");
    Term data = input.call("selectExpr", strings(List.of("j", "s")));
    compareRows(
        program,
        program.oneIn(2)
            ? data.call("summary", strings(exact))
            : data.call("describe", strings(List.of("j")))
                .call("where", "summary IN ('count', 'min', 'max')"));
  }

  private static void transpose(ProgramBuilder program, Relation input) {
    Term counts = input.call("groupBy", exprs(List.of("string(v > 0) AS positive"))).call("count");
    compareRows(program, counts.call("transpose"));
  }

  private interface Combination {
    Object apply(List<?> first, List<?> second);
  }

  private static Term combine(Term first, String word, Term second, Combination combination) {
    return Term.computed(
        first.text() + word + second.text(),
        Object.class,
        execution ->
            combination.apply(
                asList(first.evaluator().evaluate(execution)),
                asList(second.evaluator().evaluate(execution))));
  }

  private static Term inAnyOrder(Term rows) {
    return rows.then(" in any order", List.class, Actions::sortedText);
  }

  private static List<String> sortedText(Object rows) {
    return asList(rows).stream().map(String::valueOf).sorted().toList();
  }

  private static List<?> asList(Object values) {
    if (values instanceof Iterator<?> iterator) {
      List<Object> all = new ArrayList<>();
      iterator.forEachRemaining(all::add);
      return all;
    }
    return values instanceof Object[] array ? Arrays.asList(array) : (List<?>) values;
  }
}
