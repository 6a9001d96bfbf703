package io.busbar.sql.internal.planner.operator;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;
import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.sql.internal.key.NormalizedKey;
import io.busbar.sql.internal.key.RandomRows;
import io.busbar.sql.internal.planner.tree.Projections;
import io.busbar.sql.internal.rows.RowOperator;
import io.busbar.sql.internal.rows.RowSource;
import io.busbar.sql.internal.sort.SortOperator;
import io.busbar.sql.internal.sort.TestSorterContext;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.apache.spark.sql.catalyst.expressions.Ascending$;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Descending$;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.NullsFirst$;
import org.apache.spark.sql.catalyst.expressions.NullsLast$;
import org.apache.spark.sql.catalyst.expressions.RowOrdering;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;

/**
 * Compares the sorter and its keys with Spark's own ordering, on every type and any amount of
 * memory.
 */
class SortKeysTest {
  @Property(tries = 150)
  void rowsComeOutAsFromAStableSortBySparksOrdering(@ForAll Random random) {
    var draw = new RandomRows(random);
    List<Attribute> columns = new ArrayList<>();
    List<SortOrder> orders = new ArrayList<>();
    for (int i = 1 + random.nextInt(3); i > 0; i--) {
      columns.add(column(draw.type(2)));
      orders.add(
          new SortOrder(
              columns.get(columns.size() - 1),
              random.nextBoolean() ? Ascending$.MODULE$ : Descending$.MODULE$,
              random.nextBoolean() ? NullsFirst$.MODULE$ : NullsLast$.MODULE$,
              seq(List.of())));
    }
    columns.add(column(DataTypes.LongType));
    UnsafeProjection toUnsafe = Projections.of(columns, columns).create();
    List<UnsafeRow> rows = new ArrayList<>();
    for (long id = random.nextInt(1 << random.nextInt(12)); id > 0; id--) {
      var row =
          new GenericInternalRow(
              columns.stream().map(column -> draw.value(column.dataType())).toArray());
      row.setLong(orders.size(), id);
      rows.add(toUnsafe.apply(row).copy());
    }
    var context = new TestSorterContext(1L << (12 + random.nextInt(12)));
    RowOperator sort =
        new SortOperator.Factory(SortKeys.of(orders, columns, false), columns.size())
            .create(context);
    rows.forEach(sort::add);

    RowSource sorted = sort.finish();
    rows.sort(RowOrdering.create(seq(orders), seq(columns)));
    for (UnsafeRow expected : rows) {
      assertThat(sorted.next())
          .as("by %s", columns.stream().map(Attribute::dataType).toList())
          .isEqualTo(expected);
    }
    assertThat(sorted.next()).isNull();
    context.assertHoldsNothing();
  }

  @Example
  void typesWithoutAnOrderOfBytesAreLeftToSpark() {
    for (String type :
        List.of(
            "string collate utf8_lcase",
            "array<string collate unicode>",
            "map<int,int>",
            "struct<a: variant>")) {
      assertThat(NormalizedKey.supports(DataType.fromDDL(type))).as(type).isFalse();
    }
  }

  private static Attribute column(DataType type) {
    return org.apache.spark.sql.catalyst.types.DataTypeUtils.toAttribute(
        DataTypes.createStructField("c", type, true));
  }
}
