package io.busbar.ml.internal.loop;

import static java.util.Objects.requireNonNull;

import io.busbar.collectives.Communicator;
import io.busbar.collectives.Data;
import io.busbar.collectives.ReduceOp;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Lets the tasks of one executor act as the threads of a single rank. They share one copy of the
 * point, and each adds up a slice of all the tasks' sums in place. Only the executor's first task,
 * its leader, communicates with other executors.
 */
final class ExecutorGroup {
  private static final Logger LOG = LoggerFactory.getLogger(ExecutorGroup.class);
  private static final AtomicLong IDS = new AtomicLong();
  private static final Map<Long, SharedArrays> PUBLISHED = new ConcurrentHashMap<>();

  /** The arrays that the tasks share. The barriers of {@code localPeers} order the accesses. */
  private static final class SharedArrays {
    final double[][] sums;
    double[] point = {};

    SharedArrays(int tasks) {
      sums = new double[tasks][0];
    }
  }

  private final Communicator localPeers;
  private final Communicator leaders;
  private final SharedArrays shared;

  /** All ranks must call this. The ranks of one executor pass the same {@code executor}. */
  ExecutorGroup(Communicator comm, int executor) {
    localPeers = comm.split(executor, comm.rank());
    leaders = comm.split(isLeader() ? 0 : 1, comm.rank());
    long own = IDS.incrementAndGet();
    PUBLISHED.put(own, new SharedArrays(localPeers.size()));
    try {
      long[] id = {own};
      localPeers.broadcast(id, 0);
      shared = requireNonNull(PUBLISHED.get(id[0]), "The executor's first rank has failed.");
      localPeers.barrier();
    } finally {
      PUBLISHED.remove(own);
    }
    if (isLeader()) {
      LOG.info("{} tasks of this executor work as one rank.", localPeers.size());
    }
  }

  /** Returns rank 0's point on every rank. The array is valid until {@link #reduce}. */
  double[] broadcast(double[] point, int length) {
    if (isLeader()) {
      if (leaders.rank() == 0) {
        shared.point = point;
      } else if (shared.point.length != length) {
        shared.point = new double[length];
      }
      leaders.broadcast(shared.point, 0);
    }
    localPeers.barrier();
    return shared.point;
  }

  /** Leaves the total of all ranks' arrays in rank 0's. It may overwrite those of other ranks. */
  void reduce(double[] sum) {
    shared.sums[localPeers.rank()] = sum;
    localPeers.barrier();
    double[] total = shared.sums[0];
    int from = (int) ((long) sum.length * localPeers.rank() / localPeers.size());
    int to = (int) ((long) sum.length * (localPeers.rank() + 1) / localPeers.size());
    for (int peer = 1; peer < localPeers.size(); peer++) {
      double[] theirs = shared.sums[peer];
      for (int i = from; i < to; i++) {
        total[i] += theirs[i];
      }
    }
    localPeers.barrier();
    if (isLeader()) {
      leaders.reduce(Data.of(total), ReduceOp.SUM, 0);
    }
  }

  private boolean isLeader() {
    return localPeers.rank() == 0;
  }
}
