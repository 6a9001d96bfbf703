package io.busbar.it.jobs.programs;

import java.nio.file.Path;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.BiConsumer;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** A session that runs one program at a time, each under a deadline. */
final class Worker implements AutoCloseable {
  /** A setting that reads each table as one partition, so that most plans need no shuffle. */
  static final String ONE_PARTITION = "busbar.test.onePartition";

  private static final int TIMEOUT_SECONDS = 120;

  private final SparkSession session;
  private final Tables tables;
  private final Path folder;
  private final Map<Source, Dataset<Row>> opened = new EnumMap<>(Source.class);
  private final ExecutorService thread = Executors.newSingleThreadExecutor();

  Worker(SparkSession session, Tables tables, Path folder) {
    this.session = session;
    this.tables = tables;
    this.folder = folder;
  }

  /**
   * Runs a program.
   *
   * @param inspection sees the run while its settings and tables still stand
   */
  Answer run(
      Program program,
      Map<String, String> settings,
      TaskFaults faults,
      BiConsumer<Answer, Execution> inspection)
      throws InterruptedException, ExecutionException, TimeoutException {
    Future<Answer> answer = thread.submit(() -> runHere(program, settings, faults, inspection));
    try {
      return answer.get(TIMEOUT_SECONDS, TimeUnit.SECONDS);
    } catch (TimeoutException e) {
      throw new TimeoutException("It did not end in " + TIMEOUT_SECONDS + " s under " + settings);
    } finally {
      answer.cancel(true);
    }
  }

  SparkSession session() {
    return session;
  }

  Path folder() {
    return folder;
  }

  Dataset<Row> table(Source source) throws Exception {
    if (!opened.containsKey(source)) {
      opened.put(source, tables.open(source, session));
    }
    Dataset<Row> table = opened.get(source);
    return session.conf().getOption(ONE_PARTITION).isDefined() ? table.coalesce(1) : table;
  }

  @Override
  public void close() {
    thread.shutdownNow();
  }

  private Answer runHere(
      Program program,
      Map<String, String> settings,
      TaskFaults faults,
      BiConsumer<Answer, Execution> inspection) {
    SparkSession.setActiveSession(session);
    settings.forEach(session.conf()::set);
    try (var execution = new Execution(this)) {
      Answer answer;
      faults.start(session.sparkContext());
      try {
        answer = new Answer(execution.run(program), null);
      } catch (Exception e) {
        answer = new Answer(List.of(), e);
      } finally {
        faults.stop(session.sparkContext());
      }
      inspection.accept(answer, execution);
      return answer;
    } finally {
      settings.keySet().forEach(session.conf()::unset);
    }
  }
}
