package io.busbar.sql.internal.planner.filter;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;

import io.busbar.sql.internal.filter.RuntimeFilter;
import io.busbar.sql.internal.key.KeyHash;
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
 * Gives a Parquet scan the range of a filter's keys, by which it skips whole row groups.
 *
 * <p>The user never wrote this predicate, so it must not meet a reader's faults. Spark's Parquet
 * reader checks a predicate against each file's own type, and ignores it where the two differ. All
 * that is left to do with it then is to compare a row group's least and greatest number.
 */
final class ParquetRangePushdown {
  /** These indexes ignore predicates on data. Others choose files by them. */
  private static final Set<Class<?>> FILE_INDEXES =
      Set.of(InMemoryFileIndex.class, CatalogFileIndex.class);

  /** Parquet's other uses of a predicate, which read more of a file or decode it another way. */
  private static final List<String> OTHER_FILTER_OPTIONS =
      List.of(
          "parquet.filter.columnindex.enabled",
          "parquet.filter.dictionary.enabled",
          "parquet.filter.record-level.enabled");

  /** Between these, no calendar or time zone moves a date on its way to the reader. */
  private static final long FIRST_DAY = LocalDate.of(1900, 1, 1).toEpochDay();

  private static final long LAST_DAY = LocalDate.of(9999, 12, 31).toEpochDay();

  private ParquetRangePushdown() {}

  /** Takes what stands right below a filter. */
  static SparkPlan apply(SparkPlan node, JoinKey key, RuntimeFilter.Summary keys) {
    if (node instanceof RuntimeFilterExec
        || node instanceof ColumnarToRowExec
        || (node instanceof FilterExec && !InputEstimates.isSelective(node))) {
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
        // The reader would find the column by its id, but the predicate's by its name.
        && !table.dataSchema().apply(column).metadata().contains("parquet.field.id")
        // Stock would give the file up at a damaged row group, and Busbar read on beyond it.
        && !new FileSourceOptions(table.options()).ignoreCorruptFiles()
        // The user's own predicates keep the page index and the dictionaries.
        && (hasRange(table)
            || list(scan.dataFilters()).stream().allMatch(IsNotNull.class::isInstance));
  }

  private static boolean hasRange(HadoopFsRelation table) {
    return OTHER_FILTER_OPTIONS.stream()
        .allMatch(option -> table.options().get(option).contains("false"));
  }

  /**
   * Returns nothing if the code is no value of the column, as the other side's key may be wider. A
   * byte or a short gets no bound: the reader cuts a file's larger numbers down to them.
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
