package io.busbar.sql.internal.rules.filter;

import static io.busbar.sql.internal.rules.plan.Scala.list;
import static io.busbar.sql.internal.rules.plan.Scala.seq;

import io.busbar.sql.internal.rules.plan.Expressions;
import io.busbar.sql.internal.rules.plan.KeyCodes;
import io.busbar.sql.internal.rules.plan.Plans;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GreaterThanOrEqual;
import org.apache.spark.sql.catalyst.expressions.LessThanOrEqual;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.execution.ColumnarToRowExec;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.FilterExec;
import org.apache.spark.sql.execution.SparkPlan;
import scala.collection.immutable.Seq;

/** Settles a stage's filters when it is about to run, and their sources have finished. */
public final class StageFilters {
  private StageFilters() {}

  /** Takes out the waits and the filters that came to nothing, and narrows the others' scans. */
  public static SparkPlan settle(SparkPlan node) {
    if (node instanceof AwaitKeysExec wait) {
      return settle(wait.input());
    }
    SparkPlan settled = Plans.mapChildren(node, StageFilters::settle);
    if (!(settled instanceof KeyFilterExec filter)) {
      return settled;
    }
    return filter
        .source()
        .filter()
        .map(keys -> Plans.mapChildren(filter, below -> narrowed(below, filter.key(), keys)))
        .orElse(filter.child());
  }

  /** Gives a file scan the range of the keys, by which it can skip files, row groups and pages. */
  private static SparkPlan narrowed(SparkPlan node, Key key, KeyFilter.Shape keys) {
    if (node instanceof KeyFilterExec
        || node instanceof FilterExec
        || node instanceof ColumnarToRowExec) {
      return Plans.mapChildren(node, below -> narrowed(below, key, keys));
    }
    if (node.getClass() != FileSourceScanExec.class
        || !KeyCodes.isExact(key.parts())
        || keys.count() == 0) {
      return node;
    }
    var scan = (FileSourceScanExec) node;
    List<Attribute> stored = list(scan.output()).subList(0, scan.requiredSchema().size());
    int position = Expressions.positionOf(key.parts().get(0), stored);
    if (position < 0
        || !List.of(scan.relation().dataSchema().fieldNames())
            .contains(stored.get(position).name())) {
      return node;
    }
    Attribute column = stored.get(position);
    List<Expression> predicates = new ArrayList<>(list(scan.dataFilters()));
    bound(column, keys.least())
        .ifPresent(least -> predicates.add(new GreaterThanOrEqual(column, least)));
    bound(column, keys.greatest())
        .ifPresent(greatest -> predicates.add(new LessThanOrEqual(column, greatest)));
    return withDataFilters(scan, seq(predicates));
  }

  /**
   * Returns nothing if the code is no value of the column, as the other side's key may be wider.
   */
  private static Optional<Expression> bound(Attribute column, long code) {
    Number value =
        switch (column.dataType().defaultSize()) {
          case Long.BYTES -> Long.valueOf(code);
          case Integer.BYTES -> Integer.valueOf((int) code);
          case Short.BYTES -> Short.valueOf((short) code);
          default -> Byte.valueOf((byte) code);
        };
    return value.longValue() == code
        ? Optional.of(new Literal(value, column.dataType()))
        : Optional.empty();
  }

  /** The constructor differs between releases, but the filters are always its last list. */
  private static SparkPlan withDataFilters(FileSourceScanExec scan, Seq<Expression> predicates) {
    Object[] arguments = Plans.argumentsOf(scan);
    int position = arguments.length - 1;
    while (position >= 0 && arguments[position] != scan.dataFilters()) {
      position--;
    }
    arguments[position] = predicates;
    return (SparkPlan) scan.makeCopy(arguments);
  }
}
