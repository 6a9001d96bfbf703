package io.busbar.tools.logs;

import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The parts of a stock plan that Busbar's SQL rules replace, recognized by a node's description.
 */
enum StockOperator {
  SORT("Sort", "Sort .*"),
  SORT_AGGREGATE("SortAggregate", "SortAggregate\\(.*"),
  OBJECT_HASH_AGGREGATE("ObjectHashAggregate", "ObjectHashAggregate\\(.*"),
  WINDOW_GROUP_LIMIT("WindowGroupLimit", "WindowGroupLimit .*"),
  RANGE_PARTITIONING("range partitioning", "Exchange rangepartitioning\\(.*");

  final String label;

  @SuppressWarnings("ImmutableEnumChecker")
  private final Pattern description;

  StockOperator(String label, String description) {
    this.label = label;
    this.description = Pattern.compile(description, Pattern.DOTALL);
  }

  static Optional<StockOperator> describedBy(String simpleString) {
    return Stream.of(values())
        .filter(operator -> operator.description.matcher(simpleString).matches())
        .findFirst();
  }
}
