package io.busbar.collectives.internal.engine;

import io.busbar.collectives.internal.group.CollectiveCall;
import io.busbar.collectives.internal.group.Group;
import io.busbar.collectives.internal.group.MessageCounts;
import io.busbar.collectives.internal.group.RankResources;
import io.busbar.collectives.internal.schedule.Schedule;
import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.IncomingMessage;
import io.busbar.transport.internal.Mailbox;
import io.busbar.transport.internal.MessageLabel;
import io.busbar.transport.internal.Peer;
import io.busbar.transport.internal.Transfer;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * A rank's ordered messages to and from each other rank: it numbers them, counts them, and waits
 * for them while checking that the peer can still answer. Not thread-safe.
 */
public final class RankMessenger {
  private static final long WAIT_SLICE_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  /**
   * Which of a communicator's queues the messages belong to. The bits go into the tag, so that a
   * send meets only a receive.
   */
  public enum Kind {
    COLLECTIVES(0, 0),
    SENDS(1, 2),
    RECEIVES(2, 1);

    private final long outgoing;
    private final long incoming;

    Kind(long outgoing, long incoming) {
      this.outgoing = outgoing;
      this.incoming = incoming;
    }
  }

  /** Checks on a wait that has no transfer to fail, such as one for a ring buffer. */
  interface Watchdog {
    /** Throws if the wait can never end. */
    void check() throws IOException;
  }

  /** A kind of tag that no message has. */
  private static final long SILENT_SEQUENCE = 3;

  public final Group group;
  public final Mailbox mailbox;
  private final Kind kind;
  private final Group.SendsInDoubt sendsInDoubt;

  /**
   * How many messages have been sent to each rank, and expected from each. A point-to-point queue
   * has one peer, and so one entry.
   */
  private final int[] sent;

  private final int[] received;

  /** The calls of the last of those messages. */
  private final @Nullable CollectiveCall[] lastSent;

  private final @Nullable CollectiveCall[] lastReceived;
  private long oneSidedCalls;

  /** For some ranks, a receive that is never answered, and so fails if its peer does. */
  private final Map<Integer, Transfer> listening = new HashMap<>();

  public RankMessenger(Group group, Mailbox mailbox, Kind kind, Group.SendsInDoubt sendsInDoubt) {
    this.sendsInDoubt = sendsInDoubt;
    this.group = group;
    this.mailbox = mailbox;
    this.kind = kind;
    sent = new int[kind == Kind.COLLECTIVES ? group.size() : 1];
    received = new int[sent.length];
    lastSent = new CollectiveCall[sent.length];
    lastReceived = new CollectiveCall[sent.length];
  }

  Transfer send(
      CollectiveCall call, Schedule.Step step, PooledBuffer buffer, long offset, long bytes)
      throws IOException {
    int to = step.peer();
    MessageLabel label = call.label(step.range().count());
    lastSent[to % sent.length] = call;
    Group.Address address = group.addressOf(to);
    long tag = tag(group.rank(), kind.outgoing, sent[to % sent.length]++);
    return mailbox.send(address.peer(), address.mailbox(), tag, label, buffer, offset, bytes);
  }

  public IncomingMessage receive(
      CollectiveCall call, int from, boolean borrow, PooledBuffer buffer, long offset, long bytes)
      throws IOException {
    lastReceived[from % received.length] = call;
    Peer peer = group.addressOf(from).peer();
    long tag = tag(from, kind.incoming, received[from % received.length]++);
    return borrow
        ? mailbox.borrow(peer, tag, buffer, offset, bytes)
        : mailbox.receive(peer, tag, buffer, offset, bytes);
  }

  /** Counts a message that goes through a ring buffer or a socket instead. */
  public void count(CollectiveCall call, Schedule.Step step) {
    boolean sends = step.action().sends();
    (sends ? lastSent : lastReceived)[step.peer()] = call;
    (sends ? sent : received)[step.peer()]++;
  }

  /**
   * Returns a watchdog for a wait on a rank. It posts a receive, so that the transport's failure
   * detector watches that rank.
   */
  Watchdog watchdog(CollectiveCall call, int rank, RankResources resources) throws IOException {
    Transfer known = listening.get(rank);
    if (known == null || known.isDone()) {
      try (PooledBuffer nothing = resources.poolOf(MemoryKind.HOST).allocate(0)) {
        known =
            mailbox.receive(group.addressOf(rank).peer(), tag(rank, SILENT_SEQUENCE, 0), nothing);
      }
      listening.put(rank, known);
    }
    Transfer silence = known;
    Group.WaitCheck watch = group.watch(call, rank, sendsInDoubt, messageCounts(call));
    return () -> {
      if (silence.isDone()) {
        isDone(rank, silence);
      }
      watch.check(false);
    };
  }

  /** Counts a call that goes by one-sided writes, and returns its number, from 1. */
  long nextOneSidedCall() {
    return ++oneSidedCalls;
  }

  /** Takes the last call that has started. Point-to-point queues have no counts to report. */
  public MessageCounts messageCounts(@Nullable CollectiveCall latest) {
    return kind != Kind.COLLECTIVES
        ? MessageCounts.NONE
        : new MessageCounts(
            latest,
            oneSidedCalls,
            MessageCounts.Messages.of(sent, lastSent),
            MessageCounts.Messages.of(received, lastReceived));
  }

  /**
   * Waits for a transfer with a rank, until it is done or the group reports that it never will be.
   */
  void await(CollectiveCall call, int rank, Transfer transfer) throws IOException {
    Group.WaitCheck watch = null;
    while (!isDone(rank, transfer)) {
      watch = watch != null ? watch : group.watch(call, rank, sendsInDoubt, messageCounts(call));
      watch.check(mailbox.mayHaveLostMessages(group.addressOf(rank).peer()));
    }
  }

  /** Waits for a chunk of a step, and checks that its sender is in the same call. */
  void awaitChunk(CollectiveCall call, Schedule.Step step, IncomingMessage receive, long bytes)
      throws IOException {
    MessageLabel label = call.label(step.range().count());
    try {
      await(call, step.peer(), receive);
    } catch (IOException e) {
      if (!receive.isDone() || receive.length() < 0 || receive.hasLabel(label)) {
        throw e;
      }
    }
    if (!receive.hasLabel(label) || receive.length() != bytes) {
      throw disagreement(call, step, receive.label());
    }
  }

  IOException disagreement(CollectiveCall call, Schedule.Step step, MessageLabel theirs) {
    return new IOException(
        CollectiveCall.disagreement(
            group.describe(step.peer()),
            CollectiveCall.of(theirs),
            group.describe(group.rank()),
            call.atStep(step.range().count())));
  }

  private static boolean isDone(int rank, Transfer transfer) throws IOException {
    try {
      return transfer.await(WAIT_SLICE_NANOS);
    } catch (IOException e) {
      throw new IOException("rank " + rank + " cannot be reached. " + e.getMessage(), e);
    }
  }

  /** Several ranks may share a peer, so the tag names the sender. */
  private static long tag(int sender, long sequence, int message) {
    return (long) sender << 34 | sequence << 32 | Integer.toUnsignedLong(message);
  }
}
