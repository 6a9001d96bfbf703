package io.busbar.sql.internal.compare;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.TaskContext;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.PluginContext;
import org.apache.spark.api.plugin.SparkPlugin;
import org.jspecify.annotations.Nullable;

/**
 * The Spark plugin that {@code busbar compare} adds to a job, in the runs both with and without
 * Busbar. It hashes the rows of SQL's results and writes, and stops the job before a write that the
 * user has not allowed.
 */
public final class ComparePlugin implements SparkPlugin {
  public static final String NAME = "io.busbar.sql.internal.compare.ComparePlugin";

  /** The folder for the files that {@link ComparedRun} describes. */
  public static final String FOLDER = "spark.busbar-compare.folder";

  /** The name of one of {@link ComparedRun.Writes}. */
  public static final String WRITES = "spark.busbar-compare.writes";

  @Override
  public DriverPlugin driverPlugin() {
    return new Driver();
  }

  @Override
  public ExecutorPlugin executorPlugin() {
    return new Executor();
  }

  private static ComparedRun.Writes writes(SparkConf conf) {
    return ComparedRun.Writes.valueOf(conf.get(WRITES));
  }

  private static final class Driver implements DriverPlugin {
    @Override
    public Map<String, String> init(SparkContext spark, PluginContext plugin) {
      SparkConf conf = spark.conf();
      ComparedRun.start(Path.of(conf.get(FOLDER)), writes(conf));
      // Spark applies the first extension's post-columnar rule after all others. So this one goes
      // first, and the other extensions never see its node.
      String others = conf.get("spark.sql.extensions", "").strip();
      conf.set(
          "spark.sql.extensions",
          CompareExtensions.class.getName() + (others.isEmpty() ? "" : "," + others));
      if (writes(conf) != ComparedRun.Writes.REPEAT) {
        spark
            .hadoopConfiguration()
            .set("mapred.output.committer.class", StoppingCommitter.class.getName());
      }
      return Map.of();
    }

    @Override
    public @Nullable Object receive(Object action) {
      ComparedRun.current().stopBefore(action.toString());
      return null;
    }

    @Override
    public void shutdown() {
      ComparedRun.current().saveResults();
    }
  }

  /**
   * Stops the job before an RDD action that may have side effects. The driver has no hook between
   * an action and its tasks, but an executor has one before each task.
   */
  private static final class Executor implements ExecutorPlugin {

    /**
     * Matches the action's name at the start of Python's call site, or in the RDD scope that the
     * JVM sets.
     */
    private static final Pattern SIDE_EFFECTING_ACTION =
        Pattern.compile("(?:^|\"name\":\")((?:foreach|saveAs)\\w*)");

    private @Nullable PluginContext plugin;

    @Override
    public void init(PluginContext plugin, Map<String, String> unused) {
      this.plugin = writes(plugin.conf()) == ComparedRun.Writes.REPEAT ? null : plugin;
    }

    @Override
    public void onTaskStart() {
      if (plugin == null) {
        return;
      }
      for (String property : new String[] {"callSite.short", "spark.rdd.scope"}) {
        Matcher action =
            SIDE_EFFECTING_ACTION.matcher(
                Objects.toString(TaskContext.get().getLocalProperty(property), ""));
        if (action.find()) {
          try {
            plugin.send("the action " + action.group(1));
          } catch (IOException e) {
            throw new UncheckedIOException(e);
          } finally {
            // Throwing would not help: Spark would log the exception, and run the task.
            ComparedRun.awaitExit();
          }
        }
      }
    }
  }
}
