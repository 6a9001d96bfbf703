package io.busbar.collectives.internal.engine;

import static java.util.Objects.requireNonNull;

import io.busbar.collectives.internal.group.Group;
import io.busbar.collectives.internal.group.RankResources;
import io.busbar.collectives.internal.schedule.Schedule;
import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.RawMemory;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.MemoryRegion;
import io.busbar.transport.internal.MessageLabel;
import io.busbar.transport.internal.Peer;
import io.busbar.transport.internal.Transfer;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Moves small chunks by one-sided writes: a rank puts its chunk in a slot that the receiver has
 * exposed to it, and then sets the slot's signal. It handles host memory only.
 *
 * <pre>
 * slot: | signal: the number of the call (8) | label (16) | payload |
 * </pre>
 *
 * <p>It serves only calls that no rank can finish before all have entered them, that send at most
 * one chunk from one rank to another, and in which all sends of a round carry the same bytes. So a
 * writer is at most one such call ahead of its reader, and two slots that alternate are enough.
 */
final class OneSidedChannel implements Channel {
  private static final int LABEL = 8;
  private static final int LABEL_BYTES = 16;
  private static final int CACHE_LINE = 64;

  /** The two slots that one peer writes to. */
  private record Slots(MemoryRegion region, PooledBuffer memory) {}

  private final RankMessenger messenger;
  private final RankResources resources;
  private final long slotBytes;
  private final @Nullable Slots[] slotsByPeer;

  /** The label and payload of the current round's sends. */
  private final PooledBuffer outgoing;

  /** By the index of their chunks. */
  private final List<@Nullable Transfer> puts = new ArrayList<>();

  private int unfinishedPuts;
  private long callNumber;

  OneSidedChannel(RankMessenger messenger, RankResources resources) {
    this.messenger = messenger;
    this.resources = resources;
    long messageBytes = LABEL_BYTES + (long) resources.tuning().slotBytes();
    slotBytes = (LABEL + messageBytes + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
    slotsByPeer = new Slots[messenger.group.size()];
    outgoing = resources.poolOf(MemoryKind.HOST).allocate(messageBytes);
  }

  /** Gives a peer slots to write to. It must not send before it knows that this has been done. */
  void exposeTo(int peer) throws IOException {
    if (slotsByPeer[peer] == null) {
      Peer writer = messenger.group.addressOf(peer).peer();
      PooledBuffer memory = resources.poolOf(MemoryKind.HOST).allocate(2 * slotBytes);
      memory.write(0, new long[] {0});
      memory.write(slotBytes, new long[] {0});
      slotsByPeer[peer] = new Slots(messenger.mailbox.expose(writer, peer, memory), memory);
    }
  }

  /** Begins a call, which uses the other slot than the last did. */
  void beginCall() {
    callNumber = messenger.nextOneSidedCall();
  }

  @Override
  public void start(ScheduleRun run, Schedule.Step step, Chunk chunk) throws IOException {
    if (!step.action().sends()) {
      return;
    }
    if (unfinishedPuts++ == 0) {
      MessageLabel label = run.labelOf(step);
      RawMemory.putLong(outgoing.address(), label.first());
      RawMemory.putLong(outgoing.address() + Long.BYTES, label.second());
      run.read(step, chunk, outgoing.address() + LABEL_BYTES, chunk.remaining());
    }
    while (puts.size() <= chunk.index) {
      puts.add(null);
    }
    Group.Address to = messenger.group.addressOf(step.peer());
    long region = MemoryRegion.key(to.mailbox(), messenger.group.rank());
    puts.set(
        chunk.index,
        messenger.mailbox.putAndSignal(
            to.peer(),
            region,
            slot() + LABEL,
            outgoing,
            LABEL_BYTES + chunk.remaining(),
            slot(),
            callNumber));
  }

  @Override
  public boolean advance(ScheduleRun run, Schedule.Step step, Chunk chunk) throws IOException {
    if (step.action().sends()) {
      Transfer put = requireNonNull(puts.set(chunk.index, null));
      messenger.await(run.call(), step.peer(), put);
      put.release();
      unfinishedPuts--;
    } else {
      run.deliver(step, chunk, awaitPayload(run, step), chunk.remaining());
    }
    chunk.advance(chunk.remaining());
    return true;
  }

  /** The regions end with the mailbox, and hold their memory for as long as a peer may write. */
  @Override
  public void close() {
    Arrays.stream(slotsByPeer).filter(Objects::nonNull).forEach(slots -> slots.memory.close());
    outgoing.close();
  }

  private long slot() {
    return callNumber % 2 * slotBytes;
  }

  /** Returns the address of the payload, once the peer has signalled it and its label is right. */
  private long awaitPayload(ScheduleRun run, Schedule.Step step) throws IOException {
    Slots slots = requireNonNull(slotsByPeer[step.peer()]);
    if (!slots.region.pollSignal(slot(), callNumber)) {
      Transfer signal = slots.region.whenSignalled(slot(), callNumber);
      messenger.await(run.call(), step.peer(), signal);
      signal.release();
    }
    if (slots.region.signal(slot()) != callNumber) {
      throw new IOException(
          messenger.group.describe(step.peer())
              + " is two collectives ahead, and has overwritten this one.");
    }
    long address = slots.memory.address() + slot() + LABEL;
    long first = RawMemory.getLong(address);
    long second = RawMemory.getLong(address + Long.BYTES);
    MessageLabel label = run.labelOf(step);
    if (first != label.first() || second != label.second()) {
      throw messenger.disagreement(run.call(), step, new MessageLabel(first, second));
    }
    return address + LABEL_BYTES;
  }
}
