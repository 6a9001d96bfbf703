package io.busbar.collectives.internal.communicator;

import io.busbar.collectives.CollectiveException;
import io.busbar.collectives.Communicator;
import io.busbar.collectives.internal.group.Group;
import io.busbar.collectives.internal.group.RankEndpoint;
import io.busbar.collectives.internal.group.RankResources;
import io.busbar.memory.internal.pool.PooledBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * Owns one opened communicator, those split from it, and their buffers, and closes them all when
 * the task ends. Thread-safe.
 */
public final class TaskScope {
  final RankResources resources;
  private final List<CallQueues> communicators = new ArrayList<>();
  private final List<PooledBuffer> buffers = new ArrayList<>();

  public TaskScope(RankResources resources) {
    this.resources = resources;
  }

  /** Returns a communicator, which takes ownership of the endpoint. */
  public synchronized Communicator open(Group group, RankEndpoint endpoint) {
    var queues = new CallQueues(group, endpoint, resources);
    communicators.removeIf(CallQueues::isClosed);
    communicators.add(queues);
    return new GroupCommunicator(group, queues, this);
  }

  /** Leaves every group because of a failure, which the other ranks will report. */
  public void abort(String reason) {
    communicators().forEach(communicator -> communicator.abort(reason));
  }

  /** As {@link #abort(String)}, for one communicator. */
  public static void abort(Communicator comm, String reason) {
    ((GroupCommunicator) comm).abort(reason);
  }

  /**
   * Closes all that the user has left open, and then throws the first mismatch between ranks that
   * this revealed.
   */
  public void close() {
    CollectiveException mismatch = null;
    for (CallQueues communicator : communicators()) {
      try {
        communicator.close();
      } catch (CollectiveException e) {
        mismatch = mismatch != null ? mismatch : e;
      }
    }
    synchronized (this) {
      buffers.stream().filter(buffer -> !buffer.isClosed()).forEach(PooledBuffer::close);
      buffers.clear();
    }
    if (mismatch != null) {
      throw mismatch;
    }
  }

  synchronized PooledBuffer keep(PooledBuffer buffer) {
    buffers.removeIf(PooledBuffer::isClosed);
    buffers.add(buffer);
    return buffer;
  }

  private synchronized List<CallQueues> communicators() {
    return List.copyOf(communicators);
  }
}
