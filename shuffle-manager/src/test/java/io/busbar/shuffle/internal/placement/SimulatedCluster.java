package io.busbar.shuffle.internal.placement;

import io.busbar.shuffle.internal.store.MapOutputId;
import io.busbar.shuffle.internal.store.OutputSummary;
import io.busbar.transport.internal.Peer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Executors that obey a real {@link CopyPlanner} one order at a time, on a simulated clock. */
final class SimulatedCluster implements Cluster {
  static final long OUTPUT_BYTES = 1000;

  record Sent(String executorId, Order order) {}

  final CopyPlanner planner;
  final Map<String, Set<MapOutputId>> held = new LinkedHashMap<>();
  final Set<MapOutputId> stored = new HashSet<>();
  final ArrayDeque<Sent> inFlight = new ArrayDeque<>();
  final List<Sent> pulls = new ArrayList<>();
  final Set<MapOutputId> settled = new HashSet<>();
  final Set<Problem> problems = EnumSet.noneOf(Problem.class);
  final Set<String> fullDisks = new HashSet<>();
  final Set<String> frozen = new HashSet<>();
  boolean storageFails;
  long messages;

  private final CopyPolicy policy;
  private final Map<String, List<OutputSummary>> unreported = new HashMap<>();
  private long now;
  private long nextMapId;

  SimulatedCluster(int replication, boolean hasStorage) {
    policy = new CopyPolicy(replication, hasStorage, false);
    planner = new CopyPlanner(policy, this);
  }

  /** Adds executors, each on a host of its own. */
  SimulatedCluster with(String... executorIds) {
    Stream.of(executorIds).forEach(id -> add(id, "host-" + id, null, Long.MAX_VALUE / 4096));
    return this;
  }

  void add(String executorId, String host, String rack, long capacityBytes) {
    held.put(executorId, new HashSet<>());
    planner.join(
        new Site(executorId, host, 1, rack), new Peer(0, executorId, Map.of()), capacityBytes);
  }

  /** Commits outputs of shuffle 0, and leaves the orders for them in flight. */
  List<MapOutputId> write(String executorId, int outputs) {
    List<MapOutputId> ids = new ArrayList<>();
    for (int i = 0; i < outputs; i++) {
      var output = new OutputSummary(new MapOutputId(0, nextMapId++), 200, OUTPUT_BYTES);
      ids.add(output.id());
      held.get(executorId).add(output.id());
      if (policy.copiesAtOnce()) {
        messages++;
        planner.written(executorId, output);
      } else {
        unreported.computeIfAbsent(executorId, id -> new ArrayList<>()).add(output);
      }
    }
    return ids;
  }

  void kill(String executorId) {
    held.remove(executorId);
    planner.deactivated(executorId);
    planner.removed(executorId);
  }

  /** Gives executors their notices 100 ms apart at most, and returns once they have exited. */
  void leave(List<String> executorIds) {
    for (String id : executorIds) {
      handOver(id);
      run(Math.min(100, 400 / executorIds.size()));
    }
    for (Set<String> left = new HashSet<>(executorIds); !left.isEmpty(); run(200)) {
      for (String id : List.copyOf(left)) {
        if (handOver(id) == 0) {
          left.remove(id);
          held.remove(id);
          planner.exited(id);
        }
      }
    }
  }

  /** Lets some executors idle for a few checks, and returns those that may go. */
  Set<String> idle(int limit, String... executorIds) {
    Set<String> drained = Set.of();
    for (int check = 0; check < 4; check++) {
      drained =
          planner.drain(
              Stream.of(executorIds).collect(Collectors.toMap(id -> id, id -> Set.of(0))), limit);
      run(1000);
    }
    return drained;
  }

  /** Lets time pass, and carries out all orders. */
  void run(long millis) {
    now += millis;
    if (millis > 0) {
      planner.tick();
    }
    while (!inFlight.isEmpty()) {
      step();
    }
  }

  void step() {
    Sent sent = inFlight.remove();
    String at = sent.executorId;
    if (!held.containsKey(at) || frozen.contains(at)) {
      return;
    }
    messages++;
    if (sent.order instanceof Order.Pull pull) {
      pulls.add(sent);
      MapOutputId id = pull.output().id();
      receive(at, id, held.getOrDefault(pull.source().name(), Set.of()).contains(id));
    } else if (sent.order instanceof Order.Restore restore) {
      receive(at, restore.output().id(), !storageFails && stored.contains(restore.output().id()));
    } else if (sent.order instanceof Order.Upload upload) {
      if (storageFails) {
        planner.uploadFailed(at, upload.output().id(), CopyPlanner.Failure.OTHER, "403");
      } else if (planner.uploaded(at, upload.output().id())) {
        stored.add(upload.output().id());
      }
    } else if (sent.order instanceof Order.Settled done) {
      settled.add(done.id());
    } else if (sent.order instanceof Order.Drop drop) {
      held.get(at).remove(drop.id());
    } else if (sent.order instanceof Order.Forget) {
      held.get(at).clear();
    } else if (sent.order instanceof Order.ListOutputs) {
      planner.listed(at, takeUnreported(at));
    }
  }

  List<String> holdersOf(MapOutputId id) {
    return held.keySet().stream().filter(at -> held.get(at).contains(id)).toList();
  }

  String locate(String readerId, MapOutputId id, String... suspects) {
    return planner.locate(readerId, 0, List.of(id.mapId()), Set.of(suspects)).holders().get(0);
  }

  @Override
  public void send(String executorId, Order order) {
    messages++;
    inFlight.add(new Sent(executorId, order));
  }

  @Override
  public void warn(Problem problem, String detail) {
    problems.add(problem);
  }

  @Override
  public String storageFolder() {
    return "storage:/application";
  }

  @Override
  public long nowMillis() {
    return now;
  }

  private int handOver(String executorId) {
    messages++;
    return planner.handingOver(executorId, takeUnreported(executorId));
  }

  private List<OutputSummary> takeUnreported(String executorId) {
    return Objects.requireNonNullElse(unreported.remove(executorId), List.of());
  }

  private void receive(String at, MapOutputId id, boolean isReadable) {
    if (fullDisks.contains(at)) {
      planner.copyFailed(at, id, CopyPlanner.Failure.TARGET, "No space left on device");
    } else if (!isReadable) {
      planner.copyFailed(at, id, CopyPlanner.Failure.OTHER, "Connection refused");
    } else if (planner.copied(at, id, OUTPUT_BYTES)) {
      held.get(at).add(id);
    }
  }
}
