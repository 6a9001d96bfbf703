package io.busbar.sql.internal.planner.compare;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import java.util.Optional;
import java.util.regex.Pattern;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SQLContext;
import org.apache.spark.sql.SaveMode;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.datasources.SaveIntoDataSourceCommand;
import org.apache.spark.sql.sources.BaseRelation;
import org.apache.spark.sql.sources.CreatableRelationProvider;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructType;
import scala.collection.immutable.Map;
import scala.collection.immutable.Map$;

/**
 * Redirects each write to Spark's {@code noop} sink, so that its rows are hashed but not stored.
 */
final class DiscardWritesRule extends Rule<LogicalPlan> {

  /**
   * The commands whose only input is a query. They are matched by name, since Hive's may be absent
   * from the class path.
   */
  private static final Pattern WRITES_A_QUERY =
      Pattern.compile(
          "org\\.apache\\.spark\\.sql\\.[a-z0-9.]+\\.(InsertInto\\w+|\\w+AsSelect\\w*|AppendData"
              + "|Overwrite(ByExpression|PartitionsDynamic)|Save(IntoDataSource|AsV1Table)Command)");

  @Override
  public LogicalPlan apply(LogicalPlan plan) {
    if (!WriteGuard.writes(plan)) {
      return plan.withNewChildren(seq(list(plan.children()).stream().map(this::apply).toList()));
    }
    return queryOf(plan)
        .filter(LogicalPlan::resolved)
        .<LogicalPlan>map(
            query ->
                new SaveIntoDataSourceCommand(
                    query, new Sink(), Map$.MODULE$.empty(), SaveMode.Append))
        .orElse(plan);
  }

  /**
   * Returns nothing for any other command. It then stays in the plan, and {@link WriteGuard} stops
   * the job.
   */
  private static Optional<LogicalPlan> queryOf(LogicalPlan write) {
    try {
      return WRITES_A_QUERY.matcher(write.getClass().getName()).matches()
          ? Optional.of((LogicalPlan) write.getClass().getMethod("query").invoke(write))
          : Optional.empty();
    } catch (ReflectiveOperationException e) {
      return Optional.empty();
    }
  }

  static final class Sink implements CreatableRelationProvider {

    /** Spark 4 calls this. */
    @Override
    public boolean supportsDataType(DataType type) {
      return true;
    }

    @Override
    public BaseRelation createRelation(
        SQLContext context, SaveMode mode, Map<String, String> options, Dataset<Row> rows) {
      rows.write().format("noop").mode(mode).save();
      return new BaseRelation() {
        @Override
        public SQLContext sqlContext() {
          return context;
        }

        @Override
        public StructType schema() {
          return rows.schema();
        }
      };
    }
  }
}
