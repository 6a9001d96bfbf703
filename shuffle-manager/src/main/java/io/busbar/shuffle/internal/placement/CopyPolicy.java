package io.busbar.shuffle.internal.placement;

/**
 * Which copies an application wants.
 *
 * @param replication on how many executors an output should be
 * @param hasStorage whether outputs also go to a file system
 * @param isDurable whether a shuffle service keeps an executor's output after it has gone, so that
 *     no copy needs to be made again
 */
public record CopyPolicy(int replication, boolean hasStorage, boolean isDurable) {
  /** Returns whether the driver must hear of each output when it is written. */
  public boolean copiesAtOnce() {
    return replication > 1 || hasStorage;
  }
}
