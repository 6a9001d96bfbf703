package io.busbar.shuffle.internal.placement;

/** What {@link CopyPlanner} needs from its surroundings. It calls these with its lock held. */
public interface Cluster {
  /** A reason why there are fewer copies than were asked for. */
  enum Problem {
    NO_ROOM,
    COPY_FAILED,
    UPLOAD_FAILED,
    RESTORE_FAILED
  }

  /** Sends an order without waiting. Orders to one executor arrive in sequence. */
  void send(String executorId, Order order);

  void warn(Problem problem, String detail);

  /** Returns the application's folder in the storage. */
  String storageFolder();

  /** Returns the time on a monotonic clock that is never negative. */
  long nowMillis();
}
