package io.busbar.sql.internal.planner.join;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;
import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.sql.internal.join.HashJoinFunction;
import io.busbar.sql.internal.join.JoinFallback;
import io.busbar.sql.internal.join.JoinKind;
import io.busbar.sql.internal.join.JoinMetrics;
import io.busbar.sql.internal.join.JoinSpec;
import io.busbar.sql.internal.memory.TaskMemoryFixture;
import io.busbar.sql.internal.memory.TaskMemoryReservation;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.lifecycle.AfterTry;
import net.jqwik.api.lifecycle.BeforeTry;
import org.apache.spark.TaskContext$;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.LessThan;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.expressions.codegen.UnsafeRowWriter;
import org.apache.spark.sql.catalyst.plans.ExistenceJoin;
import org.apache.spark.sql.catalyst.plans.FullOuter$;
import org.apache.spark.sql.catalyst.plans.Inner$;
import org.apache.spark.sql.catalyst.plans.JoinType;
import org.apache.spark.sql.catalyst.plans.LeftAnti$;
import org.apache.spark.sql.catalyst.plans.LeftOuter$;
import org.apache.spark.sql.catalyst.plans.LeftSemi$;
import org.apache.spark.sql.catalyst.plans.RightOuter$;
import org.apache.spark.sql.execution.LocalTableScanExec;
import org.apache.spark.sql.execution.joins.SortMergeJoinExec;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.unsafe.types.UTF8String;
import scala.Option;
import scala.collection.Iterator;
import scala.jdk.javaapi.CollectionConverters;

/** Compares the hash join of one partition, from its spec to its rows, with a nested-loop join. */
class HashJoinTest {
  /** More than the join reads from one side before it turns to the other. */
  private static final int LARGE_PAYLOAD = 9000;

  /** The key and the value may be null. */
  record Input(Integer key, Integer value) {}

  enum KeyType {
    /** The key is its own hash. */
    INT,
    STRING,
    /** Strings that all have the same hash. */
    COLLIDING_STRING
  }

  private final JoinMetrics metrics = new JoinMetrics(metric(), metric(), metric(), metric());

  @BeforeTry
  void startTask() {
    TaskContext$.MODULE$.setTaskContext(TaskContext$.MODULE$.empty());
    metrics.outputRows().reset();
    metrics.fallbackPartitions().reset();
  }

  @AfterTry
  void endTask() {
    TaskContext$.MODULE$.unset();
  }

  @Provide
  Arbitrary<List<Input>> inputs() {
    return Combinators.combine(
            Arbitraries.integers().between(-1, 5).injectNull(0.15),
            Arbitraries.integers().between(0, 9).injectNull(0.1))
        .as(Input::new)
        .list()
        .ofMaxSize(20);
  }

  /** With a condition, a pair also needs {@code left.value < right.value}. */
  @Property(tries = 1000)
  void everyKindOfJoinAgreesWithNestedLoops(
      @ForAll JoinKind kind,
      @ForAll KeyType keyType,
      @ForAll boolean hasCondition,
      @ForAll boolean feedsProjection,
      @ForAll boolean leftIsLarger,
      @ForAll("inputs") List<Input> left,
      @ForAll("inputs") List<Input> right) {
    SortMergeJoinExec plan = planOf(kind, keyType, hasCondition);
    JoinSpec spec = JoinSpecs.of(plan, feedsProjection);
    if (keyType == KeyType.COLLIDING_STRING) {
      var side = new JoinSpec.Side(3, new Literal(1L, DataTypes.LongType));
      spec = new JoinSpec(spec.kind(), side, side, spec.condition(), spec.outputProjection());
    }
    JoinFallback unused =
        (leftRows, rightRows, outputRows) -> {
          throw new AssertionError("The join fell back, though it had memory.");
        };
    TaskMemoryReservation memory = TaskMemoryFixture.ample();
    Iterator<InternalRow> joined =
        new HashJoinFunction(spec, unused, metrics)
            .join(
                rowsOf(left, keyType, leftIsLarger ? LARGE_PAYLOAD : 0),
                rowsOf(right, keyType, leftIsLarger ? 0 : LARGE_PAYLOAD),
                memory);

    List<List<Object>> actual = new ArrayList<>();
    while (joined.hasNext()) {
      InternalRow row = joined.next();
      assertThat(feedsProjection || row instanceof UnsafeRow)
          .as("the parent can read the row")
          .isTrue();
      assertThat(row.numFields()).isEqualTo(plan.output().size());
      actual.add(
          switch (kind) {
            case SEMI, ANTI -> List.of(inputAt(row, 0, keyType));
            case EXISTENCE -> List.of(inputAt(row, 0, keyType), row.getBoolean(3));
            default -> Arrays.asList(inputAt(row, 0, keyType), inputAt(row, 3, keyType));
          });
    }
    assertThat(actual)
        .containsExactlyInAnyOrderElementsOf(nestedLoops(kind, hasCondition, left, right));
    assertThat(metrics.outputRows().value()).isEqualTo(actual.size());
    assertThat(memory.heldBytes()).isZero();
  }

  @Property(tries = 100)
  void theFallbackGetsBothInputsWholeWhenMemoryRunsOut(
      @ForAll("inputs") List<Input> left,
      @ForAll("inputs") List<Input> right,
      @ForAll @IntRange(max = 60_000) int limitBytes) {
    // Eight more rows make each side larger than the limit.
    List<Input> filler = Collections.nCopies(8, new Input(1, 1));
    List<Input> allLeft = Stream.concat(left.stream(), filler.stream()).toList();
    List<Input> allRight = Stream.concat(filler.stream(), right.stream()).toList();
    JoinFallback concatenating =
        (leftRows, rightRows, outputRows) -> leftRows.concat(() -> rightRows);
    TaskMemoryReservation memory = TaskMemoryFixture.limitedTo(limitBytes);
    Iterator<InternalRow> rows =
        new HashJoinFunction(
                JoinSpecs.of(planOf(JoinKind.INNER, KeyType.INT, false), true),
                concatenating,
                metrics)
            .join(
                rowsOf(allLeft, KeyType.INT, LARGE_PAYLOAD),
                rowsOf(allRight, KeyType.INT, LARGE_PAYLOAD),
                memory);

    List<Input> seen = new ArrayList<>();
    while (rows.hasNext()) {
      seen.add(inputAt(rows.next(), 0, KeyType.INT));
    }
    assertThat(seen).isEqualTo(Stream.concat(allLeft.stream(), allRight.stream()).toList());
    assertThat(metrics.fallbackPartitions().value()).isOne();
    assertThat(memory.heldBytes()).isZero();
  }

  @Property
  void onlyTheSmallerSideHasToFitInMemory(@ForAll boolean leftIsLarger) {
    var row = new Input(1, 1);
    Iterator<InternalRow> large = rowsOf(Collections.nCopies(100, row), KeyType.INT, LARGE_PAYLOAD);
    Iterator<InternalRow> small = rowsOf(List.of(row, row), KeyType.INT, 0);
    JoinFallback empty = (leftRows, rightRows, outputRows) -> rowsOf(List.of(), KeyType.INT, 0);
    var join =
        new HashJoinFunction(
            JoinSpecs.of(planOf(JoinKind.INNER, KeyType.INT, false), true), empty, metrics);
    assertThat(
            join.join(
                    leftIsLarger ? large : small,
                    leftIsLarger ? small : large,
                    TaskMemoryFixture.limitedTo(50_000))
                .size())
        .isEqualTo(200);
  }

  /** A null in place of an input stands for the nulls of an outer join. */
  private static List<List<Object>> nestedLoops(
      JoinKind kind, boolean hasCondition, List<Input> left, List<Input> right) {
    List<List<Object>> rows = new ArrayList<>();
    for (Input row : left) {
      List<Input> matches =
          right.stream().filter(other -> matches(row, other, hasCondition)).toList();
      if (kind == JoinKind.EXISTENCE) {
        rows.add(List.of(row, !matches.isEmpty()));
      } else if (kind == JoinKind.SEMI || kind == JoinKind.ANTI) {
        if (matches.isEmpty() == (kind == JoinKind.ANTI)) {
          rows.add(List.of(row));
        }
      } else if (matches.isEmpty()
          && (kind == JoinKind.LEFT_OUTER || kind == JoinKind.FULL_OUTER)) {
        rows.add(Arrays.asList(row, null));
      } else {
        matches.forEach(other -> rows.add(List.of(row, other)));
      }
    }
    if (kind == JoinKind.RIGHT_OUTER || kind == JoinKind.FULL_OUTER) {
      right.stream()
          .filter(other -> left.stream().noneMatch(row -> matches(row, other, hasCondition)))
          .forEach(other -> rows.add(Arrays.asList(null, other)));
    }
    return rows;
  }

  private static boolean matches(Input left, Input right, boolean hasCondition) {
    return left.key != null
        && left.key.equals(right.key)
        && (!hasCondition
            || (left.value != null && right.value != null && left.value < right.value));
  }

  private static SortMergeJoinExec planOf(JoinKind kind, KeyType keyType, boolean hasCondition) {
    JoinType type =
        switch (kind) {
          case INNER -> Inner$.MODULE$;
          case LEFT_OUTER -> LeftOuter$.MODULE$;
          case RIGHT_OUTER -> RightOuter$.MODULE$;
          case FULL_OUTER -> FullOuter$.MODULE$;
          case SEMI -> LeftSemi$.MODULE$;
          case ANTI -> LeftAnti$.MODULE$;
          case EXISTENCE -> new ExistenceJoin(column(DataTypes.BooleanType));
        };
    List<Attribute> left = columnsOf(keyType);
    List<Attribute> right = columnsOf(keyType);
    return new SortMergeJoinExec(
        seq(List.of(left.get(0))),
        seq(List.of(right.get(0))),
        type,
        Option.apply(hasCondition ? new LessThan(left.get(1), right.get(1)) : null),
        new LocalTableScanExec(seq(left), seq(List.of()), Option.empty()),
        new LocalTableScanExec(seq(right), seq(List.of()), Option.empty()),
        false);
  }

  /** The columns are the key, the value and a payload that is never null. */
  private static List<Attribute> columnsOf(KeyType keyType) {
    return List.of(
        column(keyType == KeyType.INT ? DataTypes.IntegerType : DataTypes.StringType),
        column(DataTypes.IntegerType),
        column(DataTypes.BinaryType));
  }

  private static Attribute column(DataType type) {
    return new AttributeReference(
        "c", type, true, Metadata.empty(), NamedExpression.newExprId(), seq(List.of()));
  }

  /** Reuses one row, as a shuffle's reader does. */
  private static Iterator<InternalRow> rowsOf(
      List<Input> inputs, KeyType keyType, int payloadBytes) {
    var writer = new UnsafeRowWriter(3);
    return CollectionConverters.asScala(inputs.iterator())
        .map(
            input -> {
              writer.reset();
              writer.zeroOutNullBytes();
              if (input.key == null) {
                writer.setNullAt(0);
              } else if (keyType == KeyType.INT) {
                writer.write(0, input.key.intValue());
              } else {
                writer.write(0, UTF8String.fromString(input.key.toString()));
              }
              if (input.value == null) {
                writer.setNullAt(1);
              } else {
                writer.write(1, input.value.intValue());
              }
              writer.write(2, new byte[payloadBytes]);
              return writer.getRow();
            });
  }

  private static Input inputAt(InternalRow row, int first, KeyType keyType) {
    if (row.isNullAt(first + 2)) {
      return null;
    }
    Integer key = null;
    if (!row.isNullAt(first)) {
      key = keyType == KeyType.INT ? row.getInt(first) : Integer.parseInt(row.getString(first));
    }
    return new Input(key, row.isNullAt(first + 1) ? null : row.getInt(first + 1));
  }

  private static SQLMetric metric() {
    return new SQLMetric("sum", 0);
  }
}
