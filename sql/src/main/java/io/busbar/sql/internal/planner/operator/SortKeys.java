package io.busbar.sql.internal.planner.operator;

import static io.busbar.sql.internal.planner.analysis.KnownClasses.roleOf;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import io.busbar.sql.internal.key.NormalizedKey;
import io.busbar.sql.internal.planner.analysis.Hazard;
import io.busbar.sql.internal.planner.analysis.Role;
import io.busbar.sql.internal.planner.tree.Expressions;
import io.busbar.sql.internal.planner.tree.Projections;
import io.busbar.sql.internal.sort.SortKey;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.expressions.Ascending$;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NullsFirst$;
import org.apache.spark.sql.catalyst.expressions.PlanExpression;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SortPrefixUtils;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DoubleType;
import org.apache.spark.sql.types.FloatType;
import org.apache.spark.sql.types.UserDefinedType;

/** Translates Spark's sort orders into the {@link SortKey} that a task needs. */
public final class SortKeys {
  private SortKeys() {}

  /** Returns a node as Spark's own sort, if Busbar's sorter can do its work. */
  public static Optional<SortExec> asReplaceableSort(SparkPlan node) {
    return roleOf(node) == Role.SORT
            && node instanceof SortExec sort
            && sort.testSpillFrequency() == 0
            && ReplacementExec.canReplace(sort)
            && supports(list(sort.sortOrder()))
        ? Optional.of(sort)
        : Optional.empty();
  }

  /** Returns the key of a sort. */
  public static SortKey of(SortExec sort, SQLConf conf) {
    List<SortOrder> orders = list(sort.sortOrder());
    return of(orders, list(sort.child().output()), conf.enableRadixSort() && isRadixSorted(orders));
  }

  /**
   * Returns a key.
   *
   * @param isRadixSorted whether to order ties as Spark's radix sort does
   */
  public static SortKey of(List<SortOrder> orders, List<Attribute> input, boolean isRadixSorted) {
    List<Expression> values =
        orders.stream().map(order -> Expressions.bind(order.child(), input)).toList();
    boolean areColumns = values.stream().allMatch(BoundReference.class::isInstance);
    List<NormalizedKey.Column> columns = new ArrayList<>();
    for (int i = 0; i < orders.size(); i++) {
      Expression value = values.get(i);
      columns.add(
          new NormalizedKey.Column(
              areColumns ? ((BoundReference) value).ordinal() : i,
              value.dataType(),
              value.nullable(),
              !orders.get(i).isAscending(),
              orders.get(i).nullOrdering().equals(NullsFirst$.MODULE$)));
    }
    return new SortKey(
        areColumns ? null : Projections.of(values),
        columns,
        isRadixSorted && values.get(0).nullable());
  }

  /** Returns whether Spark's radix sort can take a key, which must then be one number. */
  public static boolean isRadixSorted(List<SortOrder> orders) {
    return orders.size() == 1 && SortPrefixUtils.canSortFullyWithPrefix(orders.get(0));
  }

  /**
   * Spark's windows tell their partitions apart by bytes, in which the two zeros differ although
   * they sort as equal.
   */
  public static boolean groupsAsItSorts(DataType type) {
    return !type.existsRecursively(
        part ->
            part instanceof FloatType
                || part instanceof DoubleType
                || part instanceof UserDefinedType);
  }

  /** Returns whether Busbar can encode a key, and none of its columns can fail. */
  public static boolean areTotal(List<SortOrder> orders) {
    return orders.stream()
        .map(SortOrder::child)
        .allMatch(
            value ->
                NormalizedKey.supports(value.dataType())
                    && Hazard.of(value).isEmpty()
                    && !Expressions.any(value, PlanExpression.class::isInstance));
  }

  /**
   * Returns whether an ordering has just the required columns, so that both find the same rows to
   * tie.
   */
  public static boolean areSame(List<SortOrder> actual, List<SortOrder> required) {
    return actual.size() == required.size()
        && IntStream.range(0, actual.size())
            .allMatch(i -> actual.get(i).satisfies(required.get(i)));
  }

  public static List<SortOrder> ascending(List<? extends Expression> values) {
    return values.stream()
        .map(value -> new SortOrder(value, Ascending$.MODULE$, NullsFirst$.MODULE$, seq(List.of())))
        .toList();
  }

  /** Returns a list as EXPLAIN prints it. */
  public static String describe(List<?> items, SQLConf conf) {
    int shown = Math.max(1, conf.maxToStringFields());
    String end = items.size() > shown ? ", ... " + (items.size() - shown) + " more fields]" : "]";
    return items.stream()
        .limit(shown)
        .map(Object::toString)
        .collect(Collectors.joining(", ", "[", end));
  }

  /**
   * Spark computes the first column of each row's key, and the others only where rows tie. Busbar
   * computes them all, so the others must not be able to fail.
   */
  private static boolean supports(List<SortOrder> orders) {
    for (int i = 0; i < orders.size(); i++) {
      Expression value = orders.get(i).child();
      Set<Hazard> allowed = i == 0 ? Set.of(Hazard.MAY_FAIL) : Set.of();
      if (!NormalizedKey.supports(value.dataType()) || !allowed.containsAll(Hazard.of(value))) {
        return false;
      }
    }
    return !orders.isEmpty();
  }
}
