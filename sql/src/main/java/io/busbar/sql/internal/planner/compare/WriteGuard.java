package io.busbar.sql.internal.planner.compare;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;

import io.busbar.sql.internal.compare.ComparedRun;
import java.util.regex.Pattern;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.analysis.PersistedView$;
import org.apache.spark.sql.catalyst.catalog.ExternalCatalogEventListener;
import org.apache.spark.sql.catalyst.plans.logical.Command;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.V2WriteCommand;
import org.apache.spark.sql.catalyst.streaming.WriteToStream;
import org.apache.spark.sql.execution.command.CreateFunctionCommand;
import org.apache.spark.sql.execution.command.CreateViewCommand;
import org.apache.spark.sql.execution.command.DropFunctionCommand;
import org.apache.spark.sql.execution.datasources.SaveIntoDataSourceCommand;
import scala.Function1;
import scala.runtime.BoxedUnit;

/**
 * Stops the job before any command that might change something outside the application. It allows
 * only the commands that are known not to.
 */
final class WriteGuard implements Function1<LogicalPlan, BoxedUnit> {
  private static final Pattern HARMLESS =
      Pattern.compile(
          "org\\.apache\\.spark\\.sql\\.(execution|catalyst)\\.[a-z0-9.]+\\.("
              + "(Show|Describe|Explain|Cache|Uncache|ClearCache|Refresh|List)[A-Z].*"
              + "|(Set|Reset|SetCatalog|SetNamespace|AddJars|AddFiles|AddArchives|Noop)Command"
              + "|SetCatalogAndNamespace|(Create|Set|Drop)Variable"
              + "|CreateTempViewUsing|DropTempViewCommand)");

  /**
   * Stops the job before a change to the catalog. To overwrite a table, {@code saveAsTable} drops
   * it before there is any plan to check.
   */
  private static final ExternalCatalogEventListener CATALOG =
      event -> {
        String name = event.getClass().getSimpleName();
        if (name.endsWith("PreEvent")) {
          ComparedRun.current().stopBefore("the catalog's " + name.replace("PreEvent", ""));
        }
      };

  WriteGuard(SparkSession session) {
    session.sharedState().externalCatalog().addListener(CATALOG);
  }

  @Override
  public BoxedUnit apply(LogicalPlan plan) {
    if (plan instanceof WriteToStream) {
      ComparedRun.current().stopBefore("a streaming query");
    } else if (writes(plan)) {
      ComparedRun.current().stopBefore("the SQL command " + plan.nodeName());
    }
    list(plan.children()).forEach(this::apply);
    return BoxedUnit.UNIT;
  }

  static boolean writes(LogicalPlan plan) {
    if (plan instanceof CreateViewCommand view) {
      return view.viewType() instanceof PersistedView$;
    } else if (plan instanceof CreateFunctionCommand function) {
      return !function.isTemp();
    } else if (plan instanceof DropFunctionCommand function) {
      return !function.isTemp();
    } else if (plan instanceof SaveIntoDataSourceCommand save) {
      return !(save.dataSource() instanceof DiscardWritesRule.Sink);
    } else if (plan instanceof V2WriteCommand write) {
      return !write.table().name().equals("noop-table");
    }
    return plan instanceof Command && !HARMLESS.matcher(plan.getClass().getName()).matches();
  }
}
