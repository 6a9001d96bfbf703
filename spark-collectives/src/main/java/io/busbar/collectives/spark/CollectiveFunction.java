package io.busbar.collectives.spark;

import io.busbar.collectives.Communicator;
import java.io.Serializable;
import java.util.Iterator;

/** The work of one rank in {@link BarrierCollectives#mapPartitions}. */
@FunctionalInterface
public interface CollectiveFunction<T, U> extends Serializable {
  /** Turns a partition's rows into its results. The communicator is open until the task ends. */
  Iterator<U> call(Communicator comm, Iterator<T> rows) throws Exception;
}
