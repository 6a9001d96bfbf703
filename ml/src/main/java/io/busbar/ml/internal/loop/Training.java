package io.busbar.ml.internal.loop;

import io.busbar.collectives.CollectiveException;
import io.busbar.collectives.Communicator;
import io.busbar.collectives.spark.BarrierCollectives;
import io.busbar.collectives.spark.CollectiveFunction;
import io.busbar.ml.internal.data.Census;
import io.busbar.ml.internal.data.LeftToMllib;
import io.busbar.ml.internal.data.Target;
import io.busbar.plugin.internal.AssignedGpu;
import io.busbar.plugin.internal.DriverSide;
import io.busbar.plugin.internal.ExecutorRuntime;
import io.busbar.plugin.internal.ExecutorSide;
import io.busbar.plugin.internal.Settings;
import java.io.Serializable;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkException;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaFutureAction;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.ml.feature.InstanceBlock;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs a solver over cached blocks: in one stage of ranks that it sizes itself, again from a recent
 * state if that fails, and on the driver where no such stage can run.
 */
public final class Training<R extends Serializable> {
  private static final Logger LOG = LoggerFactory.getLogger(Training.class);
  private static final int MAX_ATTEMPTS = 3;

  /** A fit's stage wants every slot, so concurrent fits take turns. */
  private static final Semaphore TURN = new Semaphore(1, true);

  private final String name;
  private final JavaRDD<InstanceBlock> blocks;
  private final Target target;
  private final Solver<R> solver;
  private final JavaSparkContext spark;
  private final Settings settings;
  private Census census;
  private @Nullable Trace resumed;

  /** Says why the fit goes on without such a stage. */
  private static final class NoStage extends Exception {
    private static final long serialVersionUID = 1;

    NoStage(String why) {
      super(why);
    }
  }

  public Training(
      String name, JavaRDD<InstanceBlock> blocks, Target target, Census census, Solver<R> solver) {
    this.name = name;
    this.blocks = blocks;
    this.target = target;
    this.census = census;
    this.solver = solver;
    spark = JavaSparkContext.fromSparkContext(blocks.context());
    settings = new Settings(spark.getConf());
  }

  public R run() throws InterruptedException, SparkException {
    boolean hasPlugin = settings.hasPlugin();
    try {
      if (!hasPlugin) {
        throw new NoStage("Busbar is not on; add: spark.plugins " + Settings.PLUGIN_CLASS);
      }
      if (!spark.isLocal() && solver.stateBytes() > (long) spark.sc().executorMemory() << 19) {
        throw new NoStage("its state would take over half of an executor's heap");
      }
      return takeTurn();
    } catch (NoStage e) {
      DriverSide.fallbacksOf(spark.sc())
          .warn(
              LOG,
              name
                  + " trains with a Spark job for each step, which is slower: "
                  + e.getMessage()
                  + ".");
      return solver.run(new DataByJobs(blocks, hasPlugin, resumed));
    }
  }

  private R takeTurn() throws NoStage, InterruptedException, SparkException {
    if (!TURN.tryAcquire(settings.collectivesTimeout().toMillis(), TimeUnit.MILLISECONDS)) {
      throw new NoStage("other fits kept the slots for " + Settings.COLLECTIVES_TIMEOUT.key());
    }
    try {
      for (int failures = 1; ; failures++) {
        try {
          return attempt();
        } catch (FitJob.Failed failure) {
          if (failures == MAX_ATTEMPTS) {
            throw new NoStage("its stage failed " + failures + " times");
          }
          LOG.warn(
              "{} resumes after step {}: {}",
              name,
              resumed == null ? 0 : resumed.history().length,
              failure.getMessage());
          census = Census.take(blocks, target);
        }
      }
    } finally {
      TURN.release();
    }
  }

  /** Asks for every slot, and then for fewer as long as other jobs keep some. */
  private R attempt() throws NoStage, InterruptedException, SparkException, FitJob.Failed {
    int ranks = (int) Math.min(slots(), LongStream.of(census.rows()).filter(n -> n > 0).count());
    if (ranks == 0) {
      throw new NoStage("the cluster has no executor now");
    }
    while (ranks > 0) {
      try {
        return attempt(ranks);
      } catch (FitJob.Crowded crowded) {
        int free = slots() - crowded.busySlots;
        ranks = free < ranks ? free : ranks / 2;
      }
    }
    throw new NoStage("other jobs kept the slots for " + Settings.SLOT_TIMEOUT.key());
  }

  private int slots() {
    SparkContext context = spark.sc();
    return context.maxNumConcurrentTasks(context.resourceProfileManager().defaultResourceProfile());
  }

  @SuppressWarnings("unchecked")
  private R attempt(int ranks)
      throws NoStage, FitJob.Crowded, InterruptedException, SparkException, FitJob.Failed {
    try (Attempt attempt = Attempt.open(resumed)) {
      var cached = new CachedBlocks(blocks.id(), blocks.getStorageLevel(), census);
      JavaFutureAction<List<byte[]>> job =
          BarrierCollectives.mapPartitions(
                  spark.parallelize(List.of(), ranks),
                  new Stage(attempt.id, cached, solver, resumed))
              .collectAsync();
      try {
        Object result = Bytes.read(new FitJob(spark, job, attempt).await(settings));
        if (result instanceof LeftToMllib reason) {
          throw reason;
        } else if (result instanceof LinkageError reason) {
          throw reason;
        }
        LOG.info("{} trained on {} ranks.", name, ranks);
        return (R) result;
      } finally {
        job.cancel(true);
        resumed = attempt.latest();
      }
    } catch (CollectiveException executorsLeft) {
      throw new NoStage("the cluster lost slots");
    }
  }

  private record Stage(UUID attempt, CachedBlocks blocks, Solver<?> solver, @Nullable Trace resumed)
      implements CollectiveFunction<Object, byte[]> {
    @Override
    public Iterator<byte[]> call(Communicator comm, Iterator<Object> none) {
      if (comm.rank() == 0) {
        Attempt.report(attempt, null);
      }
      boolean hasGpu = TaskContext.get().resourcesJMap().containsKey("gpu");
      ExecutorRuntime runtime = ExecutorSide.runtime();
      AssignedGpu gpu = hasGpu ? runtime.gpu() : null;
      int[] executors = CachedBlocks.executorsOf(comm);
      try (LocalRows rows =
          new LocalRows(blocks.share(comm, executors), blocks.census(), gpu, runtime.fallbacks())) {
        FitTask rank = new FitTask(comm, rows, executors, hasGpu);
        if (comm.rank() > 0) {
          rank.follow();
          return Collections.emptyIterator();
        }
        Serializable result;
        try {
          result = solver.run(new DataByCollectives(rank, attempt, resumed));
        } catch (LeftToMllib | LinkageError reason) {
          if (rank.isInAnOrder()) {
            throw reason;
          }
          result = reason; // Another attempt would end the same way.
        }
        rank.dismiss();
        return List.of(Bytes.of(result)).iterator();
      }
    }
  }
}
