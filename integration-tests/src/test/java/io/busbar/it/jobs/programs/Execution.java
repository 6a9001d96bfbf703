package io.busbar.it.jobs.programs;

import io.busbar.it.jobs.programs.Program.Statement;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.commons.io.FileUtils;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Observation;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.execution.datasources.InsertIntoHadoopFsRelationCommand;
import org.apache.spark.sql.util.QueryExecutionListener;

/** One run of a program: its variables, and what it must leave no trace of. */
final class Execution implements AutoCloseable {
  private static final AtomicLong NAMES = new AtomicLong();
  private static final int OBSERVATION_TIMEOUT_SECONDS = 5;

  private static final long LISTENER_TIMEOUT_MS = 120_000;

  private final Worker worker;
  private final Map<String, Object> variables = new HashMap<>();
  private final List<Observation> observations = new ArrayList<>();
  private final List<Runnable> cleanUps = new ArrayList<>();
  private final SplitWrites splitWrites = new SplitWrites();
  private Dataset<?> lastDataset;

  Execution(Worker worker) {
    this.worker = worker;
    session().listenerManager().register(splitWrites);
    cleanUps.add(() -> session().listenerManager().unregister(splitWrites));
  }

  /** Returns the lines of the answer. */
  List<String> run(Program program) throws Exception {
    List<String> lines = new ArrayList<>();
    for (Statement statement : program.statements()) {
      Object value = statement.term().evaluator().evaluate(this);
      if (statement.variable() != null) {
        variables.put(statement.variable(), value);
      } else if (value instanceof List<?> rows) {
        rows.forEach(row -> lines.add(row.toString()));
        lines.add(rows.size() + " rows");
      } else {
        lines.add(value.toString());
      }
      if (statement.variable() == null && !observations.isEmpty()) {
        // A listener of Spark's reads the observed values, and the next action resets them.
        session().sparkContext().listenerBus().waitUntilEmpty(LISTENER_TIMEOUT_MS);
      }
    }
    for (Observation observation : observations) {
      lines.add("observed " + await(observation));
    }
    return lines;
  }

  /** Returns the plan of the DataFrame that was used last. */
  String plan() {
    try {
      return lastDataset == null ? "" : lastDataset.queryExecution().executedPlan().toString();
    } catch (Exception e) {
      return "No plan: " + e;
    }
  }

  boolean hasSplitAWrite() throws TimeoutException {
    session().sparkContext().listenerBus().waitUntilEmpty(LISTENER_TIMEOUT_MS);
    return splitWrites.hasSeenOne;
  }

  SparkSession session() {
    return worker.session();
  }

  Dataset<Row> table(Source source) throws Exception {
    return worker.table(source);
  }

  Object variable(String name) {
    return variables.get(name);
  }

  void uses(Dataset<?> dataset) {
    lastDataset = dataset;
  }

  Observation newObservation() {
    var observation = new Observation(newName());
    observations.add(observation);
    return observation;
  }

  String newName() {
    return "name" + NAMES.incrementAndGet();
  }

  String newPath() {
    Path path = worker.folder().resolve(newName());
    cleanUps.add(() -> FileUtils.deleteQuietly(path.toFile()));
    return path.toString();
  }

  String newTable(String namespace) {
    String name = namespace + newName();
    cleanUps.add(() -> session().sql("DROP TABLE IF EXISTS " + name));
    return name;
  }

  String newGlobalView() {
    String name = newName();
    cleanUps.add(() -> session().catalog().dropGlobalTempView(name));
    return name;
  }

  String temporaryView(String name) {
    cleanUps.add(() -> session().catalog().dropTempView(name));
    return name;
  }

  Dataset<?> cached(Dataset<?> dataset) {
    cleanUps.add(dataset::unpersist);
    return dataset;
  }

  @Override
  public void close() {
    cleanUps.forEach(Runnable::run);
  }

  private static final class SplitWrites implements QueryExecutionListener {
    private volatile boolean hasSeenOne;

    @Override
    public void onSuccess(String action, QueryExecution query, long nanos) {
      if (query.logical() instanceof InsertIntoHadoopFsRelationCommand
          && query.executedPlan().toString().contains("BusbarSplitSkew")) {
        hasSeenOne = true;
      }
    }

    @Override
    public void onFailure(String action, QueryExecution query, Exception cause) {}
  }

  /** An observation waits for ever if its node has left the plan. */
  private static Object await(Observation observation) throws Exception {
    var metrics = new FutureTask<>(observation::getAsJava);
    new Thread(metrics, "observation").start();
    try {
      return metrics.get(OBSERVATION_TIMEOUT_SECONDS, TimeUnit.SECONDS);
    } catch (TimeoutException e) {
      return "nothing in " + OBSERVATION_TIMEOUT_SECONDS + " s";
    } finally {
      metrics.cancel(true);
    }
  }
}
