package io.busbar.transport.internal.staging;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.Mailbox;
import io.busbar.transport.internal.TrafficCounters;
import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.link.MessageHeader;
import io.busbar.transport.internal.peer.PeerSession;
import io.busbar.transport.internal.peer.SendQueue;
import io.busbar.transport.internal.peer.SendRequest;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.agrona.collections.Int2ObjectHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The staging protocol with one peer, for messages in device memory that the link cannot move
 * directly. Guarded by the shard's lock.
 *
 * <p>The sender announces the message (STAGED). Once its receive is posted, each side runs its half
 * of a {@link ChunkPipeline} on a staging thread. The receiver answers (ACCEPT) only when its
 * thread is running, so a sender's thread never waits for a task that is still queued.
 */
public final class StagedMessages implements SendQueue.AlternatePath {
  /**
   * The sender's or the receiver's half of a pipeline. It returns the path that the chunks took.
   */
  private interface Half {
    String run(Mailbox mailbox) throws IOException;
  }

  private final PeerSession session;
  private final StagingThreads threads;
  private final Supplier<Mailbox> newMailbox;
  private final BooleanSupplier isNeeded;
  private final Int2ObjectHashMap<SendRequest> offered = new Int2ObjectHashMap<>();
  private final Set<Mailbox> running = new HashSet<>();

  /**
   * @param newMailbox opens an urgent mailbox in this shard alone
   * @param isNeeded whether device memory lacks a direct path on the current connection
   */
  public StagedMessages(
      PeerSession session,
      StagingThreads threads,
      Supplier<Mailbox> newMailbox,
      BooleanSupplier isNeeded) {
    this.session = session;
    this.threads = threads;
    this.newMailbox = newMailbox;
    this.isNeeded = isNeeded;
  }

  @Override
  public boolean take(SendRequest send) {
    if (send.buffer().kind() != MemoryKind.DEVICE
        || send.length() == 0
        || !isNeeded.getAsBoolean()) {
      return false;
    }
    offered.put(session.nextSequence(), send);
    session.sendControl(send.announceAs(MessageHeader.Type.STAGED));
    return true;
  }

  /** Handles an ACCEPT. Its mailbox receives the chunks, or is 0 if the message is not wanted. */
  public void onAccept(MessageHeader answer) throws IOException {
    SendRequest send = offered.remove((int) answer.tag);
    if (send == null) {
      throw new IOException("it accepted a message that it had not been offered");
    }
    long chunkMailbox = answer.mailbox;
    if (chunkMailbox == 0) {
      send.complete("", null);
      return;
    }
    start(
        threads.senders(),
        mailbox ->
            ChunkPipeline.send(mailbox, session.peer(), chunkMailbox, send.buffer())
                + TrafficCounters.STAGED,
        send::complete);
  }

  public Link.Offer onOffer(MessageHeader reused) {
    MessageHeader header = reused.copy();
    return new Link.Offer() {
      @Override
      public void pull(PooledBuffer target, Link.Completion completion) {
        start(
            threads.receivers(),
            mailbox -> {
              session.worker().locked(() -> answer(header, mailbox.id()));
              ChunkPipeline.receive(mailbox, session.peer(), target, header.span);
              return "";
            },
            (path, failure) -> completion.onDone(failure));
      }

      @Override
      public void discard() {
        answer(header, 0);
      }
    };
  }

  public void onDisconnected(Throwable cause) {
    List<SendRequest> sends = List.copyOf(offered.values());
    offered.clear();
    sends.forEach(send -> send.complete("", cause));
    List.copyOf(running).forEach(Mailbox::close);
  }

  private void answer(MessageHeader offer, long chunkMailbox) {
    if (session.isCurrent(offer)) {
      MessageHeader answer = session.header(MessageHeader.Type.ACCEPT, offer.sequence);
      answer.mailbox = chunkMailbox;
      session.sendControl(answer);
    }
  }

  private void start(Executor pool, Half half, BiConsumer<String, @Nullable Throwable> onEnd) {
    Mailbox mailbox = newMailbox.get();
    long connectionId = session.connectionId();
    running.add(mailbox);
    pool.execute(
        () -> {
          String path = "";
          Throwable failure = null;
          try {
            path = half.run(mailbox);
          } catch (Throwable e) {
            failure = e;
          }
          session.worker().lock();
          try {
            running.remove(mailbox);
            mailbox.close();
            if (failure != null && session.connectionId() == connectionId) {
              session.fail(failure); // Otherwise the peer's half would wait forever.
            }
            onEnd.accept(path, failure);
          } finally {
            session.worker().unlock();
          }
        });
  }
}
