package io.busbar.sql.internal.planner.filter;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;

import io.busbar.sql.internal.filter.RuntimeFilter;
import io.busbar.sql.internal.key.KeyHash;
import io.busbar.sql.internal.planner.analysis.Selectivity;
import io.busbar.sql.internal.planner.compat.SqlShims;
import io.busbar.sql.internal.planner.tree.Expressions;
import io.busbar.sql.internal.planner.tree.Plans;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.spark.sql.catalyst.FileSourceOptions;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GreaterThanOrEqual;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.LessThanOrEqual;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.execution.ColumnarToRowExec;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.FilterExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.datasources.CatalogFileIndex;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.InMemoryFileIndex;
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat;
import org.apache.spark.sql.types.DateType;
import org.apache.spark.sql.types.IntegerType;
import org.apache.spark.sql.types.LongType;

/**
 * Pushes the minimum and the maximum of a runtime filter's keys into a Parquet scan, which then
 * skips whole row groups.
 *
 * <p>The user never wrote this predicate, so it must not expose the query to a reader's bugs.
 * Spark's Parquet reader checks a predicate against each file's own type, and ignores it where the
 * two differ. With the page index, dictionary and record filters turned off, all that is left is a
 * comparison with each row group's minimum and maximum.
 */
final class ParquetRangePushdown {

  /** These file indexes ignore data filters. Others may use them to choose files. */
  private static final Set<Class<?>> FILE_INDEXES =
      Set.of(InMemoryFileIndex.class, CatalogFileIndex.class);

  /**
   * The options for Parquet's other uses of a predicate, which read more of a file or decode it in
   * another way.
   */
  private static final List<String> OTHER_FILTER_OPTIONS =
      List.of(
          "parquet.filter.columnindex.enabled",
          "parquet.filter.dictionary.enabled",
          "parquet.filter.record-level.enabled");

  /**
   * Between this day and {@link #LAST_DAY}, no calendar rebasing or time zone changes a date on its
   * way to the reader.
   */
  private static final long FIRST_DAY = LocalDate.of(1900, 1, 1).toEpochDay();

  private static final long LAST_DAY = LocalDate.of(9999, 12, 31).toEpochDay();

  private ParquetRangePushdown() {}

  /**
   * Returns a runtime filter's child with the range pushed into its scan, or unchanged if that is
   * not safe.
   */
  static SparkPlan apply(SparkPlan node, JoinKey key, RuntimeFilter.Summary keys) {
    if (node instanceof RuntimeFilterExec
        || node instanceof ColumnarToRowExec
        || (node instanceof FilterExec && !Selectivity.isSelective(node))) {
      return Plans.mapChildren(node, below -> apply(below, key, keys));
    }
    if (node.getClass() != FileSourceScanExec.class
        || !KeyHash.isExact(key.parts())
        || keys.count() == 0) {
      return node;
    }
    var scan = (FileSourceScanExec) node;
    List<Attribute> stored = list(scan.output()).subList(0, scan.requiredSchema().size());
    int position = Expressions.positionOf(key.parts().get(0), stored);
    if (position < 0 || !mayTakeRange(scan, stored.get(position).name())) {
      return node;
    }
    Attribute column = stored.get(position);
    List<Expression> range = new ArrayList<>();
    bound(column, keys.min()).ifPresent(min -> range.add(new GreaterThanOrEqual(column, min)));
    bound(column, keys.max()).ifPresent(max -> range.add(new LessThanOrEqual(column, max)));
    return range.isEmpty() ? node : withPredicates(scan, range);
  }

  private static boolean mayTakeRange(FileSourceScanExec scan, String column) {
    HadoopFsRelation table = scan.relation();
    return table.fileFormat().getClass() == ParquetFileFormat.class
        && FILE_INDEXES.contains(table.location().getClass())
        && List.of(table.dataSchema().fieldNames()).contains(column)
        // The reader would look up the column by its field id, but the predicate by its name.
        && !table.dataSchema().apply(column).metadata().contains("parquet.field.id")
        // Stock Spark abandons a file at a damaged row group, which the range might skip.
        && !new FileSourceOptions(table.options()).ignoreCorruptFiles()
        // The user's own predicates must keep their use of the page index and the dictionaries.
        && (hasRange(table)
            || list(scan.dataFilters()).stream().allMatch(IsNotNull.class::isInstance));
  }

  /** Returns whether another filter has already pushed a range into the scan. */
  private static boolean hasRange(HadoopFsRelation table) {
    return OTHER_FILTER_OPTIONS.stream()
        .allMatch(option -> table.options().get(option).contains("false"));
  }

  /**
   * Returns a bound as a literal of the column's type. There is none if it is out of the type's
   * range, as the other side's key may be wider. Nor is there one for a {@code byte} or {@code
   * short} column: the reader truncates a file's larger numbers to those types.
   */
  private static Optional<Expression> bound(Attribute column, long keyHash) {
    if (column.dataType() instanceof LongType) {
      return Optional.of(new Literal(keyHash, column.dataType()));
    }
    boolean fits =
        column.dataType() instanceof DateType
            ? keyHash >= FIRST_DAY && keyHash <= LAST_DAY
            : column.dataType() instanceof IntegerType && keyHash == (int) keyHash;
    return fits ? Optional.of(new Literal((int) keyHash, column.dataType())) : Optional.empty();
  }

  /**
   * Adds the range to the scan's predicates, and has Parquet use it on row groups' statistics only.
   */
  private static SparkPlan withPredicates(FileSourceScanExec scan, List<Expression> range) {
    List<Expression> predicates = new ArrayList<>(list(scan.dataFilters()));
    predicates.addAll(range);
    return SqlShims.copyOfScan(
        scan,
        predicates,
        OTHER_FILTER_OPTIONS.stream()
            .collect(Collectors.toMap(option -> option, option -> "false")));
  }
}
