package io.busbar.transport.internal.onesided;

import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.memory.internal.pool.SharedSegment;
import io.busbar.transport.internal.Traffic;
import io.busbar.transport.internal.link.Header;
import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.peer.PeerSession;
import io.busbar.transport.internal.peer.Send;
import io.busbar.transport.internal.peer.SendQueue;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.List;
import org.agrona.collections.Int2ObjectHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Messages to and from one peer on this host that stay in the sender's shared memory, for the
 * receiver to read there: one copy, or none. Guarded by the shard's lock.
 */
public final class MessageLoans implements SendQueue.Detour {
  private static final int MAX_SPARES = 64;

  private final PeerSession session;
  private final Lender lender;
  private final Mappings mappings;
  private final long minBytes;
  private final Int2ObjectHashMap<Send> lent = new Int2ObjectHashMap<>();
  private final ArrayDeque<Loan> spares = new ArrayDeque<>();

  /** It lends messages of more than {@code minBytes}. */
  public MessageLoans(PeerSession session, Lender lender, Mappings mappings, long minBytes) {
    this.session = session;
    this.lender = lender;
    this.mappings = mappings;
    this.minBytes = minBytes;
  }

  @Override
  public boolean take(Send send) {
    SharedSegment segment = send.length() > minBytes ? lender.segmentOf(send.buffer()) : null;
    if (segment == null) {
      return false;
    }
    Header header = send.announceAs(Header.Type.LOAN);
    header.memory = segment.name();
    header.offset = send.buffer().address() - segment.address();
    header.stamp = lender.stampIn(segment);
    lent.put(session.nextSequence(), send);
    session.tell(header);
    return true;
  }

  public void onReturn(Header header) throws IOException {
    Send send = lent.remove((int) header.tag);
    if (send == null) {
      throw new IOException("it returned a message that it had not been lent");
    }
    if (header.labelFirst == 0) {
      send.complete(Traffic.MAPPED, null);
    } else {
      lender.onRefusal();
      send.transmit(true);
    }
  }

  /** Returns a loan as an offer; or asks for a copy, and returns null. */
  public Link.@Nullable Offer onLoan(Header header) throws IOException {
    Loan loan = spares.isEmpty() ? new Loan() : spares.removeLast();
    if (session.connection().sharesMemory()
        && loan.range.open(mappings, header.memory, header.offset, header.span, header.stamp)) {
      loan.header.set(header);
      return loan;
    }
    Header refusal = session.header(Header.Type.RETURN, header.sequence);
    refusal.labelFirst = 1;
    session.tell(refusal);
    return null;
  }

  /** Takes back what has been lent. */
  public void onDisconnected(Throwable cause) {
    List<Send> sends = List.copyOf(lent.values());
    lent.clear();
    for (Send send : sends) {
      lender.revoke(send.buffer());
      send.complete("", cause);
    }
  }

  @SuppressWarnings("NullAway.Init") // pull() sets what run() needs, so that it makes no garbage.
  private final class Loan implements Link.Offer, Runnable {
    private final Header header = new Header();
    private final MappedRange range = new MappedRange();
    private PooledBuffer target;
    private Link.Completion completion;

    @Override
    public long address() {
      return range.address();
    }

    @Override
    public void pinFor(Gpu gpu) {
      range.pinFor(gpu);
    }

    @Override
    public boolean isIntact() {
      return range.isIntact();
    }

    @Override
    public void pull(PooledBuffer into, Link.Completion pulled) {
      target = into;
      completion = pulled;
      session.worker().afterUnlock(this);
    }

    @Override
    public void run() {
      Exception failure = range.copyTo(target, 0);
      Link.Completion pulled = completion;
      session.worker().lock();
      try {
        discard();
        pulled.onDone(failure);
      } finally {
        session.worker().unlock();
      }
    }

    @Override
    public void discard() {
      range.close();
      if (session.isCurrent(header)) {
        session.tell(Header.Type.RETURN, header.sequence);
      }
      if (spares.size() < MAX_SPARES) {
        spares.add(this);
      }
    }
  }
}
