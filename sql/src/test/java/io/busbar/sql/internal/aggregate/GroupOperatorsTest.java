package io.busbar.sql.internal.aggregate;

import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.sql.internal.key.NormalizedKey;
import io.busbar.sql.internal.rows.ProjectionFactory;
import io.busbar.sql.internal.rows.RowOperator;
import io.busbar.sql.internal.rows.RowSource;
import io.busbar.sql.internal.sort.SortKey;
import io.busbar.sql.internal.sort.TestSorterContext;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.expressions.codegen.UnsafeRowWriter;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.unsafe.types.UTF8String;

/**
 * Compares the operators on groups with plain Java, with few keys and many, and any amount of
 * memory.
 */
class GroupOperatorsTest {
  private record Row(int key, int order, String text) {
    UnsafeRow toUnsafe() {
      var writer = new UnsafeRowWriter(3);
      writer.resetRowWriter();
      writer.write(0, key);
      writer.write(1, order);
      writer.write(2, UTF8String.fromString(text));
      return writer.getRow();
    }

    static Row of(InternalRow row) {
      return new Row(row.getInt(0), row.getInt(1), row.getString(2));
    }

    /** Depends on the order of a group's rows, and changes the size of its state. */
    Row then(Row next) {
      return new Row(key, 31 * order + next.order, next.text);
    }
  }

  private static final NormalizedKey.Column KEY =
      new NormalizedKey.Column(0, DataTypes.IntegerType, false, false, true);
  private static final NormalizedKey.Column ORDER =
      new NormalizedKey.Column(1, DataTypes.IntegerType, false, true, true);

  @Property(tries = 60)
  void anAggregateSeesEachGroupsRowsInTheirOrder(@ForAll Random random, @ForAll boolean bypasses) {
    List<Row> rows = rows(random);
    var context = new TestSorterContext(1L << (13 + random.nextInt(14)));
    List<Row> output = run(aggregator(bypasses ? 4 : 0).create(context), rows);

    Map<Integer, Row> expected = new TreeMap<>();
    rows.forEach(row -> expected.merge(row.key, row, Row::then));
    if (bypasses) {
      // The rows that went around come first, and the last state of a key has its last text.
      Map<Integer, String> texts =
          output.stream().collect(Collectors.toMap(Row::key, Row::text, (earlier, later) -> later));
      assertThat(texts)
          .isEqualTo(expected.values().stream().collect(Collectors.toMap(Row::key, Row::text)));
    } else {
      assertThat(output).isEqualTo(List.copyOf(expected.values()));
    }
    context.assertHoldsNothing();
  }

  @Example
  void fewGroupsNeedLittleMemoryHoweverOftenTheirStatesChangeSize() {
    var context = new TestSorterContext(1 << 20);
    List<Row> rows =
        IntStream.range(0, 200_000)
            .mapToObj(id -> new Row(id % 100, id, "x".repeat(id % 97)))
            .toList();
    assertThat(run(aggregator(0).create(context), rows)).hasSize(100);
    assertThat(run(topRows(TopRows.Ranking.ROW_NUMBER, 3, 0).create(context), rows)).hasSize(300);
    assertThat(context.spillCount()).isZero();
  }

  @Example
  void keysThatNeverRepeatGoAroundWithoutMemory() {
    var context = new TestSorterContext(8 << 10);
    List<Row> rows = IntStream.range(0, 20_000).mapToObj(id -> new Row(-id, id, "")).toList();
    assertThat(run(aggregator(4).create(context), rows)).isEqualTo(rows);
    assertThat(run(topRows(TopRows.Ranking.RANK, 1, 4).create(context), rows)).isEqualTo(rows);
    assertThat(context.spillCount()).isZero();
  }

  @Property(tries = 100)
  void theTopRowsAreThoseOfAStableSortAlsoInTwoSteps(
      @ForAll Random random, @ForAll TopRows.Ranking ranking, @ForAll boolean hasPartial) {
    List<Row> rows = rows(random);
    int limit = List.of(1, 1, 2, 5, 40).get(random.nextInt(5));
    var context = new TestSorterContext(1L << (13 + random.nextInt(14)));
    List<Row> shuffled = hasPartial ? run(topRows(ranking, limit, 4).create(context), rows) : rows;
    List<Row> output = run(topRows(ranking, limit, 0).create(context), shuffled);

    List<Row> expected = new ArrayList<>();
    for (List<Row> group :
        rows.stream()
            .collect(Collectors.groupingBy(Row::key, TreeMap::new, Collectors.toList()))
            .values()) {
      group.sort(Comparator.comparing(Row::order).reversed());
      List<Integer> orders = group.stream().map(Row::order).toList();
      List<Integer> counted =
          ranking == TopRows.Ranking.DENSE_RANK ? orders.stream().distinct().toList() : orders;
      List<Integer> best = counted.subList(0, Math.min(limit, counted.size()));
      group.stream()
          .filter(row -> best.contains(row.order))
          .limit(ranking == TopRows.Ranking.ROW_NUMBER ? limit : Long.MAX_VALUE)
          .forEach(expected::add);
    }
    assertThat(output).isEqualTo(expected);
    context.assertHoldsNothing();
  }

  private static List<Row> rows(Random random) {
    int keys = 1 << random.nextInt(18);
    int orders = 1 << random.nextInt(8);
    int rowsPerRise = 1 << random.nextInt(18);
    return IntStream.range(0, random.nextInt(1 << random.nextInt(10, 17)))
        .mapToObj(
            id ->
                new Row(
                    random.nextInt(keys),
                    id / rowsPerRise + random.nextInt(orders),
                    id + "x".repeat(random.nextInt(40))))
        .toList();
  }

  private static HashAggregator.Factory aggregator(int bypassReducers) {
    ProjectionFactory first = () -> projection(Row::of);
    ProjectionFactory update =
        () ->
            projection(
                both ->
                    Row.of(both).then(new Row(both.getInt(3), both.getInt(4), both.getString(5))));
    return new HashAggregator.Factory(
        new SortKey(null, List.of(KEY), false),
        3,
        3,
        first,
        update,
        List.of(),
        HashAggregator.Mode.ORDERED,
        bypassReducers);
  }

  private static TopRows.Factory topRows(TopRows.Ranking ranking, int limit, int bypassReducers) {
    return new TopRows.Factory(
        new SortKey(null, List.of(KEY, ORDER), false), 1, 3, ranking, limit, bypassReducers);
  }

  private static UnsafeProjection projection(Function<InternalRow, Row> function) {
    return new UnsafeProjection() {
      @Override
      public UnsafeRow apply(InternalRow row) {
        return function.apply(row).toUnsafe();
      }
    };
  }

  private static List<Row> run(RowOperator operator, List<Row> input) {
    List<Row> output = new ArrayList<>();
    input.forEach(row -> drain(operator.add(row.toUnsafe()), output));
    drain(operator.finish(), output);
    return output;
  }

  private static void drain(RowSource source, List<Row> into) {
    for (UnsafeRow row = source == null ? null : source.next(); row != null; row = source.next()) {
      into.add(Row.of(row));
    }
  }
}
