package io.busbar.shuffle.internal.driver;

import io.busbar.plugin.internal.BusbarDriverPlugin;
import io.busbar.plugin.internal.DriverRpc;
import io.busbar.shuffle.internal.placement.CopyPlanner;
import io.busbar.shuffle.internal.placement.Locations;
import io.busbar.shuffle.internal.placement.Site;
import io.busbar.shuffle.internal.store.MapOutputId;
import io.busbar.shuffle.internal.store.OutputSummary;
import io.busbar.transport.internal.Peer;
import java.util.HashMap;
import java.util.List;
import java.util.Set;

/** The calls from executors to the {@link CopyService}. {@link CopyPlanner} describes each. */
@SuppressWarnings("NonApiType") // An answer must be serializable.
public final class CopyRpcs {
  private CopyRpcs() {}

  /** An executor has started. */
  public record Join(Site site, Peer peer, long capacityBytes) implements DriverRpc<Boolean> {
    @Override
    public Boolean answer(BusbarDriverPlugin driver) {
      CopyService.of(driver).join(site, peer, capacityBytes);
      return true;
    }
  }

  /** A map task has started or finished its commit. The answer is whether it should wait. */
  public record Commit(String executorId, OutputSummary output, boolean isFinished)
      implements DriverRpc<Boolean> {
    @Override
    public Boolean answer(BusbarDriverPlugin driver) {
      if (!CopyService.of(driver).isRegistered(output.id())) {
        return false;
      } else if (isFinished) {
        return planner(driver).written(executorId, output);
      }
      planner(driver).writing(executorId, output);
      return false;
    }
  }

  /** A copy is complete, at an executor or in the storage. The answer is whether to keep it. */
  public record Copied(String executorId, MapOutputId id, long bytes, boolean isUpload)
      implements DriverRpc<Boolean> {
    @Override
    public Boolean answer(BusbarDriverPlugin driver) {
      return !CopyService.of(driver).isStopped()
          && (isUpload
              ? planner(driver).uploaded(executorId, id)
              : planner(driver).copied(executorId, id, bytes));
    }
  }

  /** A copy has failed. */
  public record CopyFailed(
      String executorId,
      MapOutputId id,
      CopyPlanner.Failure failure,
      String reason,
      boolean isUpload)
      implements DriverRpc<Boolean> {
    @Override
    public Boolean answer(BusbarDriverPlugin driver) {
      if (CopyService.of(driver).isStopped()) {
        return false;
      } else if (isUpload) {
        planner(driver).uploadFailed(executorId, id, failure, reason);
      } else {
        planner(driver).copyFailed(executorId, id, failure, reason);
      }
      return true;
    }
  }

  /** The outputs of an idle executor. */
  public record Listed(String executorId, List<OutputSummary> outputs)
      implements DriverRpc<Boolean> {
    @Override
    public Boolean answer(BusbarDriverPlugin driver) {
      planner(driver).listed(executorId, registered(driver, outputs));
      return true;
    }
  }

  /** More outputs of a leaving executor. The answer is for how many it should still wait. */
  public record HandingOver(String executorId, List<OutputSummary> outputs)
      implements DriverRpc<Integer> {
    @Override
    public Integer answer(BusbarDriverPlugin driver) {
      return CopyService.of(driver).isStopped()
          ? 0
          : planner(driver).handingOver(executorId, registered(driver, outputs));
    }
  }

  /** An executor has ended its hand-over. */
  public record Exited(String executorId) implements DriverRpc<Boolean> {
    @Override
    public Boolean answer(BusbarDriverPlugin driver) {
      if (!CopyService.of(driver).isStopped()) {
        planner(driver).exited(executorId);
      }
      return true;
    }
  }

  /** A reader looks for outputs. */
  public record Locate(String executorId, int shuffleId, List<Long> mapIds, Set<String> suspects)
      implements DriverRpc<Locations> {
    @Override
    public Locations answer(BusbarDriverPlugin driver) {
      return planner(driver).locate(executorId, shuffleId, mapIds, suspects);
    }
  }

  /** A reader has given up on a copy. */
  public record Unreadable(MapOutputId id, String holderId) implements DriverRpc<Boolean> {
    @Override
    public Boolean answer(BusbarDriverPlugin driver) {
      planner(driver).unreadable(id, holderId);
      return true;
    }
  }

  /** A reader asks which copies are nearer than their originals. */
  public record NearerPartners(String executorId, int shuffleId)
      implements DriverRpc<HashMap<String, String>> {
    @Override
    public HashMap<String, String> answer(BusbarDriverPlugin driver) {
      return new HashMap<>(planner(driver).nearerPartners(executorId, shuffleId));
    }
  }

  /** A reader is about to report a fetch failure. It is told which location to name. */
  public record Blame(MapOutputId id, int mapIndex, Site known) implements DriverRpc<Site> {
    @Override
    public Site answer(BusbarDriverPlugin driver) {
      return CopyService.of(driver).locationToBlame(id, mapIndex, known);
    }
  }

  private static CopyPlanner planner(BusbarDriverPlugin driver) {
    return CopyService.of(driver).planner();
  }

  private static List<OutputSummary> registered(
      BusbarDriverPlugin driver, List<OutputSummary> outputs) {
    CopyService service = CopyService.of(driver);
    return outputs.stream().filter(output -> service.isRegistered(output.id())).toList();
  }
}
