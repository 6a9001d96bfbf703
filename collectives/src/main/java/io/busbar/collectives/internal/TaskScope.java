package io.busbar.collectives.internal;

import io.busbar.collectives.Communicator;
import io.busbar.memory.internal.PooledBuffer;
import io.busbar.transport.internal.Mailbox;
import java.util.ArrayList;
import java.util.List;

/** The communicators and buffers that come from one opening, and end with its task. Thread-safe. */
public final class TaskScope {
  final Resources resources;
  private final List<Dispatcher> communicators = new ArrayList<>();
  private final List<PooledBuffer> buffers = new ArrayList<>();

  public TaskScope(Resources resources) {
    this.resources = resources;
  }

  /** Returns a communicator, which takes over the mailbox. */
  public synchronized Communicator open(Group group, Mailbox mailbox) {
    var dispatcher = new Dispatcher(group, mailbox, resources);
    communicators.removeIf(Dispatcher::isClosed);
    communicators.add(dispatcher);
    return new GroupCommunicator(group, dispatcher, this);
  }

  /** Leaves every group because of a failure, which the other ranks will report. */
  public void abort(String reason) {
    communicators().forEach(communicator -> communicator.abort(reason));
  }

  /** Closes what the user has left open. */
  public void close() {
    communicators().forEach(Dispatcher::close);
    synchronized (this) {
      buffers.stream().filter(buffer -> !buffer.isClosed()).forEach(PooledBuffer::close);
      buffers.clear();
    }
  }

  synchronized PooledBuffer keep(PooledBuffer buffer) {
    buffers.removeIf(PooledBuffer::isClosed);
    buffers.add(buffer);
    return buffer;
  }

  private synchronized List<Dispatcher> communicators() {
    return List.copyOf(communicators);
  }
}
