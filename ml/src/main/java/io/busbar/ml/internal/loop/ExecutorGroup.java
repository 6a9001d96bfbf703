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
 * Lets the tasks of an executor work as the threads of one rank. They read one copy of the point,
 * and each adds up a slice of their sums where those lie. Only the first deals with other
 * executors.
 */
final class ExecutorGroup {
  private static final Logger LOG = LoggerFactory.getLogger(ExecutorGroup.class);
  private static final AtomicLong IDS = new AtomicLong();
  private static final Map<Long, Board> OFFERED = new ConcurrentHashMap<>();

  /** What the tasks share. Their barriers order its uses. */
  private static final class Board {
    final double[][] sums;
    double[] point = {};

    Board(int tasks) {
      sums = new double[tasks][0];
    }
  }

  private final Communicator mates;
  private final Communicator leaders;
  private final Board board;

  /** All ranks must call this. Those of one executor pass the same number. */
  ExecutorGroup(Communicator comm, int executor) {
    mates = comm.split(executor, comm.rank());
    leaders = comm.split(leads() ? 0 : 1, comm.rank());
    long own = IDS.incrementAndGet();
    OFFERED.put(own, new Board(mates.size()));
    try {
      long[] id = {own};
      mates.broadcast(id, 0);
      board = requireNonNull(OFFERED.get(id[0]), "The executor's first rank has failed.");
      mates.barrier();
    } finally {
      OFFERED.remove(own);
    }
    if (leads()) {
      LOG.info("{} tasks of this executor work as one rank.", mates.size());
    }
  }

  /** Takes the point on rank 0, and returns it. It is valid until {@link #reduce}. */
  double[] broadcast(double[] point, int length) {
    if (leads()) {
      if (leaders.rank() == 0) {
        board.point = point;
      } else if (board.point.length != length) {
        board.point = new double[length];
      }
      leaders.broadcast(board.point, 0);
    }
    mates.barrier();
    return board.point;
  }

  /** Leaves the sum of all on rank 0, and may change the others'. */
  void reduce(double[] sum) {
    board.sums[mates.rank()] = sum;
    mates.barrier();
    double[] total = board.sums[0];
    int from = (int) ((long) sum.length * mates.rank() / mates.size());
    int to = (int) ((long) sum.length * (mates.rank() + 1) / mates.size());
    for (int mate = 1; mate < mates.size(); mate++) {
      double[] theirs = board.sums[mate];
      for (int i = from; i < to; i++) {
        total[i] += theirs[i];
      }
    }
    mates.barrier();
    if (leads()) {
      leaders.reduce(Data.of(total), ReduceOp.SUM, 0);
    }
  }

  private boolean leads() {
    return mates.rank() == 0;
  }
}
