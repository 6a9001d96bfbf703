package io.busbar.transport.internal.link.ucx.jucx;

import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.link.ProcessLocation;
import java.util.Base64;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * A process's UCX address. As text, it is the process's location and then two Base64 addresses for
 * each worker, separated by spaces.
 */
record UcxAddress(ProcessLocation location, List<WorkerAddress> workers) {
  /**
   * The two addresses of one worker. UCX chooses among the lanes in the address that it is given,
   * so the second one keeps it off shared memory.
   *
   * @param everyLane the worker's full address
   * @param networkLanes the same, without the lanes that work only within a host
   */
  record WorkerAddress(String everyLane, String networkLanes) {
    static WorkerAddress of(long worker) {
      Base64.Encoder base64 = Base64.getEncoder();
      return new WorkerAddress(
          base64.encodeToString(Jucx.addressOf(worker, false)),
          base64.encodeToString(Jucx.addressOf(worker, true)));
    }
  }

  /** Reads what {@link #toString} has written. */
  static UcxAddress parse(String text) {
    String[] parts = text.split(" ", -1);
    if (parts.length < 3 || parts.length % 2 == 0) {
      throw new IllegalArgumentException("A UCX address cannot have " + parts.length + " parts.");
    }
    return new UcxAddress(
        ProcessLocation.parse(parts[0]),
        IntStream.range(0, parts.length / 2)
            .mapToObj(i -> new WorkerAddress(parts[2 * i + 1], parts[2 * i + 2]))
            .toList());
  }

  /** Returns this address with only the worker that handles the given peer. */
  UcxAddress narrowedTo(long callerId) {
    return new UcxAddress(location, List.of(workers.get(Link.shardOf(callerId, workers.size()))));
  }

  /** Returns the worker address that the given peer should connect to. */
  byte[] from(ProcessLocation caller, long callerId) {
    WorkerAddress worker = workers.get(Link.shardOf(callerId, workers.size()));
    return Base64.getDecoder()
        .decode(
            caller.hasUnusableSharedMemoryLanesTo(location)
                ? worker.networkLanes
                : worker.everyLane);
  }

  @Override
  public String toString() {
    return workers.stream()
        .map(worker -> " " + worker.everyLane + " " + worker.networkLanes)
        .collect(Collectors.joining("", location.toString(), ""));
  }
}
