package io.busbar.transport.internal;

import static java.util.Objects.requireNonNull;

import io.busbar.memory.internal.Gpu;
import io.busbar.memory.internal.PooledBuffer;
import io.busbar.memory.internal.SharedSegment;
import io.netty.util.collection.IntObjectHashMap;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Messages to and from one peer on this host that stay in the sender's shared memory, for the
 * receiver to read there: one copy, or none. Guarded by the transport's lock.
 *
 * <p>A reader may be stopped for longer than its lender waits. So a lender that gives up changes
 * the reader's stamp in the segment before it reuses the memory, and a reader checks the stamp
 * after it has read.
 */
final class Loans {
  private static final Logger LOG = LoggerFactory.getLogger(Loans.class);

  private final Session session;
  private final Mappings mappings;
  private final IntObjectHashMap<Transfer> lent = new IntObjectHashMap<>();
  private final ArrayDeque<Loan> spares = new ArrayDeque<>();

  /** Which stamp is the peer's, once it has had a loan. */
  private int reader = -1;

  private boolean refused;

  Loans(Session session, Mappings mappings) {
    this.session = session;
    this.mappings = mappings;
  }

  boolean canLend(PooledBuffer payload) {
    return !refused && payload.slab().segment() != null && session.connection().sharesMemory();
  }

  void lend(Transfer send, Header header) {
    SharedSegment segment = requireNonNull(send.buffer.slab().segment());
    if (reader < 0) {
      reader = mappings.nextReader();
    }
    header.memory = segment.name();
    header.offset = send.buffer.address() - segment.address();
    header.span = send.length;
    header.stamp = stampOf(segment, reader);
    lent.put(session.nextSequence(), send);
    session.tell(header);
  }

  void onReturn(Header header) throws IOException {
    Transfer send = lent.remove((int) header.tag);
    if (send == null) {
      throw new IOException("it returned a message that it had not been lent");
    }
    if (header.labelFirst == 0) {
      send.completion.onDone(null);
      return;
    }
    if (!refused) {
      Fallbacks.warn(
          LOG, send.route.peer() + " cannot map this executor's memory, so Busbar copies to it.");
    }
    refused = true;
    send.route.transmit(send, true);
  }

  /** Returns a loan as an offer; or asks for a copy, and returns null. */
  Link.@Nullable Offer onLoan(Header header) throws IOException {
    if (!session.connection().sharesMemory()) {
      return refuse(header);
    }
    Mappings.Mapping mapping = mappings.find(header.memory);
    if (mapping == null) {
      return refuse(header);
    }
    Loan loan = spares.isEmpty() ? new Loan(mapping) : spares.removeLast();
    loan.address = mapping.addressOf(header.offset, header.span);
    loan.header.set(header);
    loan.mapping = mapping;
    mapping.retain();
    return loan;
  }

  private Link.@Nullable Offer refuse(Header loan) {
    Header refusal = session.header(Header.Type.RETURN, loan.sequence);
    refusal.labelFirst = 1;
    session.tell(refusal);
    return null;
  }

  /** Takes back what has been lent, since the connection is gone. */
  void revokeAll(Throwable cause) {
    List<Transfer> sends = List.copyOf(lent.values());
    lent.clear();
    for (Transfer send : sends) {
      requireNonNull(send.buffer.slab().segment()).revoke(reader);
      send.completion.onDone(cause);
    }
  }

  /** On the wire, the low bits of a stamp say whose it is. */
  private static int stampOf(SharedSegment segment, int reader) {
    return segment.stamp(reader) * SharedSegment.STAMPS + reader;
  }

  private final class Loan implements Link.Offer {
    private final Header header = new Header();
    private Mappings.Mapping mapping;
    private long address;

    Loan(Mappings.Mapping mapping) {
      this.mapping = mapping;
    }

    @Override
    public long address() {
      return address;
    }

    @Override
    public void pinFor(Gpu gpu) {
      mapping.segment.pin(gpu.driver());
    }

    @Override
    public boolean isIntact() {
      return stampOf(mapping.segment, Math.floorMod(header.stamp, SharedSegment.STAMPS))
          == header.stamp;
    }

    @Override
    public void pull(PooledBuffer target, Link.Completion completion) {
      Exception failure;
      try {
        target.copyFromMemory(0, null, address, header.span);
        failure =
            isIntact() ? null : new IOException("it gave up waiting for the message to be read");
      } catch (RuntimeException e) {
        failure = e;
      }
      discard();
      completion.onDone(failure);
    }

    @Override
    public void discard() {
      mapping.release();
      if (session.isCurrent(header)) {
        session.tell(Header.Type.RETURN, header.sequence);
      }
      spares.add(this);
    }
  }
}
