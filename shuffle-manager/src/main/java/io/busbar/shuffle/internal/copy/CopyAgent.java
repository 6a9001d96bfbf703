package io.busbar.shuffle.internal.copy;

import io.busbar.plugin.internal.ExecutorRuntime;
import io.busbar.shuffle.internal.compat.CoreInternals;
import io.busbar.shuffle.internal.driver.CopyRpcs;
import io.busbar.shuffle.internal.driver.MapStatuses;
import io.busbar.shuffle.internal.fetch.OutputLocator;
import io.busbar.shuffle.internal.placement.CopyPolicy;
import io.busbar.shuffle.internal.placement.Order;
import io.busbar.shuffle.internal.store.MapOutputId;
import io.busbar.shuffle.internal.store.OutputSummary;
import io.busbar.shuffle.internal.store.PendingOutput;
import io.busbar.shuffle.internal.store.ShuffleStore;
import io.busbar.shuffle.internal.write.MapOutputWriter;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.apache.spark.TaskContext;
import org.apache.spark.util.ShutdownHookManager;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.runtime.BoxedUnit;

/**
 * An executor's end of the driver's {@code CopyPlanner}. With replication or storage it reports
 * each output as it is written. Otherwise the driver hears of outputs only when this executor is
 * idle or leaving, so a job pays nothing. Thread-safe.
 */
public final class CopyAgent implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(CopyAgent.class);

  /** Above the priority of the hook that stops Spark's executor. */
  private static final int SHUTDOWN_PRIORITY = 110;

  /** A smaller output is committed in less time than it takes to start its copy. */
  private static final long MIN_STREAMED_BYTES = 1 << 20;

  /** A map task waits for its copies this long, and a second more for each 20 MB. */
  private static final long COPY_WAIT_MILLIS = 15_000;

  private static final long COPY_BYTES_PER_MILLI = 20_000;

  private final ExecutorRuntime executor;
  private final String executorId;
  private final ShuffleStore store;
  private final CopyPolicy policy;
  private final Copier copier;
  private final HandOver handOver;
  private final Map<Integer, DriverLocator> locators = new ConcurrentHashMap<>();
  private final Map<MapOutputId, CountDownLatch> awaited = new ConcurrentHashMap<>();
  private final Set<MapOutputId> unreported = ConcurrentHashMap.newKeySet();
  private volatile boolean hasHeldOutput;

  private CopyAgent(
      ExecutorRuntime executor, ShuffleStore store, CopyPolicy policy, LocalDisks disks) {
    this.executor = executor;
    this.executorId = executor.env().executorId();
    this.store = store;
    this.policy = policy;
    copier = new Copier(executor, store, policy.isDurable(), disks);
    handOver = new HandOver(executorId, executor::ask, this::takeUnreported);
  }

  /** {@code limitBytes} is the most that this executor takes of the output of others. */
  public static CopyAgent start(
      ExecutorRuntime executor, ShuffleStore store, CopyPolicy policy, Optional<Long> limitBytes)
      throws IOException {
    var blocks = executor.env().blockManager();
    var disks = new LocalDisks(blocks.diskBlockManager().localDirs());
    var agent = new CopyAgent(executor, store, policy, disks);
    executor.listen(order -> agent.carryOut((Order) order));
    executor.ask(
        new CopyRpcs.Join(
            MapStatuses.siteOf(blocks.shuffleServerId()),
            executor.transport().self(),
            limitBytes.orElseGet(disks::halfOfFreeBytes)));
    executor.beforeClose(agent::beforeExit);
    try {
      ShutdownHookManager.addShutdownHook(
          SHUTDOWN_PRIORITY,
          () -> {
            agent.beforeExit();
            return BoxedUnit.UNIT;
          });
    } catch (IllegalStateException exiting) {
      LOG.debug("This executor is already exiting.", exiting);
    }
    return agent;
  }

  public OutputLocator locatorFor(int shuffleId) {
    return locators.computeIfAbsent(
        shuffleId,
        id -> new DriverLocator(executorId, id, policy.replication() > 1, store, executor::ask));
  }

  public MapOutputWriter.Observer observerFor(TaskContext task) {
    return new MapOutputWriter.Observer() {
      @Override
      public void onWriting(OutputSummary bound, PendingOutput output) {
        if (policy.replication() > 1 && bound.bytes() >= MIN_STREAMED_BYTES) {
          store.share(bound.id(), bound.partitions(), output);
          report(bound, false);
        }
      }

      @Override
      public void onCommitted(OutputSummary output) {
        hasHeldOutput = true;
        try {
          if (policy.copiesAtOnce()) {
            reportAndAwaitCopies(output, task);
          } else {
            unreported.add(output.id());
          }
          handOver.awaitCommitted();
        } catch (InterruptedException e) {
          throw CoreInternals.rethrow(e);
        }
      }
    };
  }

  /**
   * Holds back a new task while this process exits. The driver is not told to stop sending tasks:
   * Spark would then blame none of them for the exit, and retry for ever one that gets its
   * container killed.
   */
  public void holdTaskIfExiting() {
    try {
      handOver.holdIfExiting();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  public void forget(int shuffleId) {
    locators.remove(shuffleId);
    unreported.removeIf(id -> id.shuffleId() == shuffleId);
  }

  @Override
  public void close() {
    copier.close();
  }

  private void carryOut(Order order) {
    if (order instanceof Order.Pull pull) {
      receive(pull.output(), () -> copier.pull(pull));
    } else if (order instanceof Order.Restore restore) {
      receive(restore.output(), () -> copier.restore(restore));
    } else if (order instanceof Order.Upload upload) {
      copier.upload(upload);
    } else if (order instanceof Order.Settled settled) {
      Optional.ofNullable(awaited.get(settled.id())).ifPresent(CountDownLatch::countDown);
    } else if (order instanceof Order.Drop drop) {
      store.remove(drop.id());
    } else if (order instanceof Order.Forget forget) {
      store.remove(forget.shuffleId());
    } else if (order instanceof Order.ListOutputs) {
      copier.inBackground(this::listOutputs);
    } else if (order instanceof Order.Leave && handsOver()) {
      handOver.start();
    }
  }

  private void receive(OutputSummary output, Runnable copy) {
    if (handOver.hasStarted()) {
      copier.refuse(output.id());
    } else {
      hasHeldOutput = true;
      copy.run();
    }
  }

  /** A shuffle service keeps durable output, but it still waits for the storage if there is one. */
  private boolean handsOver() {
    return !policy.isDurable() || policy.hasStorage();
  }

  private void beforeExit() {
    if (hasHeldOutput && handsOver()) {
      handOver.finish();
    }
  }

  private void listOutputs() {
    List<OutputSummary> outputs = takeUnreported();
    try {
      executor.ask(new CopyRpcs.Listed(executorId, outputs));
    } catch (IOException e) {
      LOG.debug("The driver did not take this executor's list of outputs.", e);
      outputs.forEach(output -> unreported.add(output.id()));
    }
  }

  private List<OutputSummary> takeUnreported() {
    List<OutputSummary> outputs = new ArrayList<>();
    for (MapOutputId id : List.copyOf(unreported)) {
      OutputSummary output = unreported.remove(id) ? store.summaryOf(id) : null;
      if (output != null) {
        outputs.add(output);
      }
    }
    return outputs;
  }

  private void reportAndAwaitCopies(OutputSummary output, TaskContext task)
      throws InterruptedException {
    var settled = new CountDownLatch(1);
    awaited.put(output.id(), settled);
    try {
      long millis = COPY_WAIT_MILLIS + output.bytes() / COPY_BYTES_PER_MILLI;
      long end = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(millis);
      boolean waits = report(output, true);
      while (waits && !settled.await(100, TimeUnit.MILLISECONDS) && System.nanoTime() - end < 0) {
        task.killTaskIfInterrupted();
      }
    } finally {
      awaited.remove(output.id());
    }
  }

  /** Returns whether the task should wait. A job does not fail for want of a copy. */
  private boolean report(OutputSummary output, boolean isFinished) {
    try {
      return executor.ask(new CopyRpcs.Commit(executorId, output, isFinished));
    } catch (IOException e) {
      LOG.debug("The driver did not hear of {}.", output.id(), e);
      unreported.add(output.id());
      return false;
    }
  }
}
