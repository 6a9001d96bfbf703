package io.busbar.sql.internal.planner.compat;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import java.lang.reflect.Constructor;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.plans.physical.Partitioning;
import org.apache.spark.sql.execution.CollapseCodegenStages;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.aggregate.AggregationIterator;
import org.apache.spark.sql.execution.aggregate.SortBasedAggregationIterator;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec;
import org.apache.spark.sql.types.StructType;
import scala.Enumeration;
import scala.Product;
import scala.Tuple2;

/** The uses of Spark SQL's constructors and fields that differ between Spark releases. */
public final class SqlShims {
  private SqlShims() {}

  /** Returns a copy of an exchange with another child and another partitioning. */
  public static SparkPlan copyOfExchange(
      ShuffleExchangeExec exchange, SparkPlan child, Partitioning partitioning) {
    Object[] arguments = constructorArguments(exchange);
    arguments[0] = partitioning;
    arguments[1] = child;
    return (SparkPlan) exchange.makeCopy(arguments);
  }

  /**
   * Returns an exchange like those that Spark's planner adds: all other arguments have their
   * defaults.
   */
  public static SparkPlan newExchange(SparkPlan child, Partitioning partitioning) {
    Constructor<?> constructor = ShuffleExchangeExec.class.getConstructors()[0];
    Object[] arguments = new Object[constructor.getParameterCount()];
    arguments[0] = partitioning;
    arguments[1] = child;
    try {
      for (int i = 2; i < arguments.length; i++) {
        arguments[i] = ShuffleExchangeExec.class.getMethod("apply$default$" + (i + 1)).invoke(null);
      }
      return (SparkPlan) constructor.newInstance(arguments);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(
          "ShuffleExchangeExec has an unknown constructor in this build of Spark.", e);
    }
  }

  /** Returns a copy of a scan with other data filters, and with further options for its reader. */
  public static SparkPlan copyOfScan(
      FileSourceScanExec scan, List<Expression> dataFilters, Map<String, String> extraOptions) {
    Object[] arguments = constructorArguments(scan);
    // The position of the data filters differs between releases, but they are always the last Seq.
    int position = arguments.length - 1;
    while (position >= 0 && arguments[position] != scan.dataFilters()) {
      position--;
    }
    arguments[position] = seq(dataFilters);
    arguments[0] = withOptions(scan.relation(), extraOptions);
    return (SparkPlan) scan.makeCopy(arguments);
  }

  /** Returns a copy of a scan that reads only some of its columns. */
  public static SparkPlan copyOfScan(
      FileSourceScanExec scan, List<Attribute> output, StructType requiredSchema) {
    Object[] arguments = constructorArguments(scan);
    int schema = List.of(arguments).indexOf(scan.requiredSchema());
    arguments[schema - 1] = seq(output);
    arguments[schema] = requiredSchema;
    return (SparkPlan) scan.makeCopy(arguments);
  }

  /**
   * Returns a copy of a partial aggregate with other functions, and the output that goes with them.
   */
  public static SparkPlan copyOfAggregate(
      SparkPlan aggregate, List<AggregateExpression> calls, List<NamedExpression> output) {
    Object[] arguments = constructorArguments(aggregate);
    arguments[4] = seq(calls);
    arguments[5] =
        seq(
            calls.stream()
                .flatMap(
                    call ->
                        ScalaConversions.list(call.aggregateFunction().aggBufferAttributes())
                            .stream())
                .toList());
    arguments[7] = seq(output);
    return (SparkPlan) aggregate.makeCopy(arguments);
  }

  /**
   * Returns a stage's plan with whole-stage code generation, as Spark's last planning rule adds it.
   */
  public static SparkPlan withCodegen(SparkPlan plan) {
    return new CollapseCodegenStages(new java.util.concurrent.atomic.AtomicInteger()).apply(plan);
  }

  /**
   * Returns the name of an expression's evaluation mode (LEGACY, ANSI or TRY), or "" if it has
   * none. The mode is a constructor argument. From Spark 4.1, some expressions wrap it in a {@code
   * NumericEvalContext}.
   */
  public static String evalMode(Expression expression) {
    return Arrays.stream(constructorArguments(expression))
        .map(
            argument ->
                argument instanceof Product context
                        && context.productPrefix().equals("NumericEvalContext")
                    ? context.productElement(0)
                    : argument)
        .filter(Enumeration.Value.class::isInstance)
        .map(Object::toString)
        .findFirst()
        .orElse("");
  }

  /**
   * Creates Spark's sort-based iterator from the arguments before its metrics, whose number
   * differs.
   */
  public static AggregationIterator newAggregationIterator(Object... arguments) {
    Constructor<?> constructor = SortBasedAggregationIterator.class.getConstructors()[0];
    try {
      return (AggregationIterator)
          constructor.newInstance(Arrays.copyOf(arguments, constructor.getParameterCount()));
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(
          "This build of Spark has an unknown SortBasedAggregationIterator. Set"
              + " spark.busbar.sql.aggregate.enabled=false.",
          e);
    }
  }

  private static HadoopFsRelation withOptions(
      HadoopFsRelation table, Map<String, String> extraOptions) {
    Map<String, String> options = new HashMap<>();
    for (var all = table.options().iterator(); all.hasNext(); ) {
      Tuple2<String, String> option = all.next();
      options.put(option._1(), option._2());
    }
    options.putAll(extraOptions);
    return new HadoopFsRelation(
        table.location(),
        table.partitionSchema(),
        table.dataSchema(),
        table.bucketSpec(),
        table.fileFormat(),
        ScalaConversions.map(options),
        table.sparkSession());
  }

  private static Object[] constructorArguments(Product caseClass) {
    return IntStream.range(0, caseClass.productArity())
        .mapToObj(caseClass::productElement)
        .toArray();
  }
}
