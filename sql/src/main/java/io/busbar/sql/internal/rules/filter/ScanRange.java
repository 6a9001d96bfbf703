package io.busbar.sql.internal.rules.filter;

import static io.busbar.sql.internal.rules.plan.Scala.list;
import static io.busbar.sql.internal.rules.plan.Scala.seq;

import io.busbar.sql.internal.rules.plan.Expressions;
import io.busbar.sql.internal.rules.plan.KeyCodes;
import io.busbar.sql.internal.rules.plan.Plans;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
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
import scala.Tuple2;
import scala.collection.immutable.HashMap;
import scala.collection.immutable.HashMap$;

/**
 * Gives a Parquet scan the range of a filter's keys, by which it skips whole row groups.
 *
 * <p>The user never wrote this predicate, so it must not meet a reader's faults. Spark's Parquet
 * reader checks a predicate against each file's own type, and ignores it where the two differ. All
 * that is left to do with it then is to compare a row group's least and greatest number.
 */
final class ScanRange {
  /** These indexes ignore predicates on data. Others choose files by them. */
  private static final Set<Class<?>> FILE_INDEXES =
      Set.of(InMemoryFileIndex.class, CatalogFileIndex.class);

  /** Parquet's other uses of a predicate, which read more of a file or decode it another way. */
  private static final List<String> OTHER_USES =
      List.of(
          "parquet.filter.columnindex.enabled",
          "parquet.filter.dictionary.enabled",
          "parquet.filter.record-level.enabled");

  /** Between these, no calendar or time zone moves a date on its way to the reader. */
  private static final long FIRST_DAY = LocalDate.of(1900, 1, 1).toEpochDay();

  private static final long LAST_DAY = LocalDate.of(9999, 12, 31).toEpochDay();

  private ScanRange() {}

  /** Takes what stands right below a filter. */
  static SparkPlan apply(SparkPlan node, Key key, KeyFilter.Shape keys) {
    if (node instanceof KeyFilterExec
        || node instanceof ColumnarToRowExec
        || (node instanceof FilterExec && !Estimates.selects(node))) {
      return Plans.mapChildren(node, below -> apply(below, key, keys));
    }
    if (node.getClass() != FileSourceScanExec.class
        || !KeyCodes.isExact(key.parts())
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
    bound(column, keys.least())
        .ifPresent(least -> range.add(new GreaterThanOrEqual(column, least)));
    bound(column, keys.greatest())
        .ifPresent(greatest -> range.add(new LessThanOrEqual(column, greatest)));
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
    return OTHER_USES.stream().allMatch(use -> table.options().get(use).contains("false"));
  }

  /**
   * Returns nothing if the code is no value of the column, as the other side's key may be wider. A
   * byte or a short gets no bound: the reader cuts a file's larger numbers down to them.
   */
  private static Optional<Expression> bound(Attribute column, long code) {
    if (column.dataType() instanceof LongType) {
      return Optional.of(new Literal(code, column.dataType()));
    }
    boolean fits =
        column.dataType() instanceof DateType
            ? code >= FIRST_DAY && code <= LAST_DAY
            : column.dataType() instanceof IntegerType && code == (int) code;
    return fits ? Optional.of(new Literal((int) code, column.dataType())) : Optional.empty();
  }

  /** The constructor differs between releases, but the filters are always its last list. */
  private static SparkPlan withPredicates(FileSourceScanExec scan, List<Expression> range) {
    List<Expression> predicates = new ArrayList<>(list(scan.dataFilters()));
    predicates.addAll(range);
    Object[] arguments = Plans.argumentsOf(scan);
    int position = arguments.length - 1;
    while (position >= 0 && arguments[position] != scan.dataFilters()) {
      position--;
    }
    arguments[position] = seq(predicates);
    arguments[0] = byStatisticsAlone(scan.relation());
    return (SparkPlan) scan.makeCopy(arguments);
  }

  private static HadoopFsRelation byStatisticsAlone(HadoopFsRelation table) {
    HashMap<String, String> options = HashMap$.MODULE$.empty();
    for (var all = table.options().iterator(); all.hasNext(); ) {
      Tuple2<String, String> option = all.next();
      options = options.updated(option._1(), option._2());
    }
    for (String use : OTHER_USES) {
      options = options.updated(use, "false");
    }
    return new HadoopFsRelation(
        table.location(),
        table.partitionSchema(),
        table.dataSchema(),
        table.bucketSpec(),
        table.fileFormat(),
        options,
        table.sparkSession());
  }
}
