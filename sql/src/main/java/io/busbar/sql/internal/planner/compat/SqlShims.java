package io.busbar.sql.internal.planner.compat;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import java.lang.reflect.Constructor;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.physical.Partitioning;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec;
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
