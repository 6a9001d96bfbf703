package io.busbar.it.jobs;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.SparkThrowable;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;
import scala.runtime.BoxedUnit;

/** Queries for the sorter and the aggregates. Their arguments are those of {@link SqlRuleJobs}. */
public final class SqlOperatorJobs {
  public static final Job RUN = Job.of(SqlOperatorJobs::run);
  public static final Job FILES = Job.of(SqlOperatorJobs::files);

  private SqlOperatorJobs() {}

  /**
   * Returns a digest of the rows' bytes in their order, or the class of the error. Then, each after
   * a bar: Busbar's operators and functions that ran, and the operators that spilled.
   */
  static String run(Driver driver) {
    Dataset<Row> query = SqlRuleJobs.prepare(driver);
    SparkPlan plan = query.queryExecution().executedPlan();
    String answer;
    try {
      Object[] rows = plan.executeCollect();
      answer = rows.length + " rows, hash " + Arrays.hashCode(rows);
    } catch (Exception e) {
      if (!(ExceptionUtils.getRootCause(e) instanceof SparkThrowable known)) {
        throw e;
      }
      answer = known.getErrorClass();
    }
    var ran = new TreeSet<String>();
    var spilled = new TreeSet<String>();
    for (SparkPlan node : nodes(plan, new ArrayList<>())) {
      if (node.nodeName().matches("Busbar.*|ReusedExchange")) {
        ran.add(node.nodeName());
      }
      if (node.nodeName().startsWith("Busbar")
          && node.metrics().get("spillSize").exists(bytes -> bytes.value() > 0)) {
        spilled.add(node.nodeName());
      }
      List.of("busbar_sum", "busbar_multiply").stream()
          .filter(node.simpleString(100)::contains)
          .forEach(ran::add);
    }
    return answer + "|" + String.join(" ", ran) + "|" + String.join(" ", spilled);
  }

  /**
   * Returns, for each folder of the last statement's table, the digests of its files' rows in their
   * order.
   */
  static Map<String, Set<Integer>> files(Driver driver) {
    Map<String, Set<Integer>> folders = new TreeMap<>();
    Map<String, Integer> digests = new TreeMap<>();
    for (Row row :
        SqlRuleJobs.prepare(driver).selectExpr("input_file_name()", "hash(*)").collectAsList()) {
      digests.merge(row.getString(0), row.getInt(1), (digest, next) -> 31 * digest + next);
    }
    digests.forEach(
        (file, digest) ->
            folders
                .computeIfAbsent(
                    file.replaceAll(".*/warehouse/\\w+|[^/]*$", ""), folder -> new TreeSet<>())
                .add(digest));
    return folders;
  }

  private static List<SparkPlan> nodes(SparkPlan plan, List<SparkPlan> found) {
    plan.foreach(
        node -> {
          found.add(node);
          if (node instanceof AdaptiveSparkPlanExec adaptive) {
            nodes(adaptive.executedPlan(), found);
          } else if (node instanceof QueryStageExec stage) {
            nodes(stage.plan(), found);
          }
          return BoxedUnit.UNIT;
        });
    return found;
  }
}
