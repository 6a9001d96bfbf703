package io.busbar.transport.internal;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.PooledBuffer;
import io.busbar.memory.internal.RawMemory;
import io.netty.util.collection.LongObjectHashMap;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * This process's puts and gets on one peer's regions. Guarded by the transport's lock.
 *
 * <p>They travel as messages, on every link, until the peer grants direct access. From then on they
 * are copies to mapped memory, or RDMA writes and reads. A signal over RDMA stays one message with
 * its data, since only a message can wake a worker that sleeps.
 */
final class OneSided {
  /** The label of an answer that refuses. Its second half is the region's length, or -1. */
  static final long REFUSED = 1;

  /** Direct access to one region. */
  private final class Grant {
    private final long key;
    private final long length;
    private final long address;
    private final Mappings.@Nullable Mapping mapping;
    private final Link.@Nullable RemoteMemory remote;
    private int inFlight;
    private boolean dropped;
    private boolean releaseOwed;

    Grant(
        Header header,
        long address,
        Mappings.@Nullable Mapping mapping,
        Link.@Nullable RemoteMemory remote) {
      this.key = header.tag;
      this.length = header.span;
      this.address = address;
      this.mapping = mapping;
      this.remote = remote;
    }

    boolean contains(long offset, long bytes) {
      return offset >= 0 && bytes <= length - offset;
    }

    /** Ends a dropped grant, once the network has finished with it. */
    void settle() {
      if (!dropped || inFlight > 0) {
        return;
      }
      grants.remove(key);
      if (mapping != null) {
        mapping.release();
      }
      if (remote != null) {
        remote.close();
      }
      if (releaseOwed && route.session().isReady()) {
        route.session().tell(Header.Type.RELEASE, key);
      }
    }
  }

  private final LinkTransport transport;
  private final Route route;
  private final LongObjectHashMap<Grant> grants = new LongObjectHashMap<>();

  /** Answers have the lowest tags. */
  private long nextTag = Long.MIN_VALUE;

  /** The sequence of the latest REVOKE on this connection, which an earlier GRANT may follow. */
  private @Nullable Integer latestRevoke;

  OneSided(LinkTransport transport, Route route) {
    this.transport = transport;
    this.route = route;
  }

  Transfer put(Mailbox owner, long region, long offset, PooledBuffer source) {
    Grant grant = grantFor(region, offset, source, source.length());
    if (grant != null) {
      return direct(owner, grant, offset, source, true);
    }
    Transfer answer = expectAnswer(owner, transport.nothing(), offset, source.length());
    return request(Transfer.Role.PUT, answer, region, source);
  }

  Transfer get(Mailbox owner, long region, long offset, PooledBuffer target) {
    Grant grant = grantFor(region, offset, target, target.length());
    if (grant != null) {
      return direct(owner, grant, offset, target, false);
    }
    Transfer answer = expectAnswer(owner, target, offset, target.length());
    return request(Transfer.Role.GET, answer, region, transport.nothing());
  }

  Transfer putAndSignal(
      Mailbox owner,
      long region,
      long offset,
      PooledBuffer source,
      long bytes,
      long signalOffset,
      long value) {
    Grant grant = grantFor(region, offset, source, bytes);
    Transfer put = owner.begin(route, Transfer.Role.PUT, 0, source, 0, bytes);
    if (grant == null
        || grant.mapping == null
        || !grant.contains(signalOffset, Long.BYTES)
        || grant.address % Long.BYTES != 0
        || put.isDone()) {
      put.region = region;
      put.regionOffset = offset;
      put.labelFirst = signalOffset;
      put.labelSecond = value;
      route.send(put);
      return put;
    }
    RawMemory.copy(source.address(), grant.address + offset, bytes);
    if ((RawMemory.getAndSet(grant.address + signalOffset, value) & Region.ASLEEP) != 0) {
      route.session().tell(Header.Type.WAKE, region);
    }
    put.path = Traffic.MAPPED;
    route.count(put);
    put.finish(null);
    return put;
  }

  /** Returns why the peer refused, if an answer says that it did. */
  static @Nullable IOException refusalIn(Transfer answer) {
    if (answer.labelFirst != REFUSED) {
      return null;
    }
    return new IOException(
        answer.labelSecond < 0
            ? answer.route.peer() + " has exposed no such region to this executor."
            : String.format(
                Locale.ROOT,
                "%,d bytes at offset %,d do not fit in the region of %s, which has %,d.",
                answer.span,
                answer.regionOffset,
                answer.route.peer(),
                answer.labelSecond));
  }

  void onGrant(Header header, ByteBuffer key) throws IOException {
    int overtakenBy = latestRevoke == null ? 0 : latestRevoke - header.sequence;
    if (grants.containsKey(header.tag) || (overtakenBy > 0 && overtakenBy <= SequenceWindow.SIZE)) {
      return;
    }
    Link.Connection connection = route.session().connection();
    if (header.memory == 0) {
      Link.RemoteMemory remote = connection.reach(key);
      if (remote != null) {
        grants.put(header.tag, new Grant(header, header.offset, null, remote));
      }
    } else if (connection.sharesMemory()) {
      Mappings.Mapping mapping = transport.mappings().find(header.memory);
      if (mapping != null) {
        grants.put(
            header.tag,
            new Grant(header, mapping.addressOf(header.offset, header.span), mapping, null));
        mapping.retain();
      }
    }
  }

  void onRevoke(Header header) {
    int behind = latestRevoke == null ? 0 : latestRevoke - header.sequence;
    if (behind <= 0 || behind > SequenceWindow.SIZE) {
      latestRevoke = header.sequence;
    }
    Grant grant = grants.get(header.tag);
    if (grant == null) {
      route.session().tell(Header.Type.RELEASE, header.tag);
    } else {
      grant.dropped = true;
      grant.releaseOwed = true;
      grant.settle();
    }
  }

  /** The connection is gone, and its grants with it. */
  void dropGrants() {
    latestRevoke = null;
    for (Grant grant : List.copyOf(grants.values())) {
      grant.dropped = true;
      grant.settle();
    }
  }

  /** A range that does not fit goes as a message, for the owner to say so. */
  private @Nullable Grant grantFor(long region, long offset, PooledBuffer local, long bytes) {
    if (offset < 0) {
      throw new IllegalArgumentException("An offset in a region cannot be " + offset + ".");
    }
    Grant grant = grants.get(region);
    return grant != null
            && !grant.dropped
            && grant.contains(offset, bytes)
            && local.kind() != MemoryKind.DEVICE
            && route.hasRoom()
        ? grant
        : null;
  }

  private Transfer direct(
      Mailbox owner, Grant grant, long offset, PooledBuffer local, boolean put) {
    Transfer transfer = owner.begin(route, Transfer.Role.DIRECT, 0, local, 0, local.length());
    if (transfer.isDone()) {
      return transfer;
    }
    route.launch(transfer);
    long there = grant.address + offset;
    if (grant.remote == null) {
      transfer.path = Traffic.MAPPED;
      RawMemory.copy(put ? local.address() : there, put ? there : local.address(), local.length());
      transfer.completion.onDone(null);
      return transfer;
    }
    transfer.path = route.session().connection().path(local.kind()) + Traffic.ONE_SIDED;
    grant.inFlight++;
    grant.remote.access(
        put,
        there,
        transfer.buffer,
        failure -> {
          grant.inFlight--;
          grant.settle();
          transfer.completion.onDone(failure);
        });
    transport.progress().nudge();
    return transfer;
  }

  private Transfer expectAnswer(Mailbox owner, PooledBuffer target, long offset, long bytes) {
    Transfer answer =
        owner.begin(route, Transfer.Role.ANSWER, nextTag++, target, 0, target.length());
    answer.regionOffset = offset;
    answer.span = bytes;
    owner.post(answer);
    return answer;
  }

  /** Sends a request, and returns the wait for its answer, which a broken connection fails too. */
  private Transfer request(Transfer.Role role, Transfer answer, long region, PooledBuffer payload) {
    Transfer request = answer.owner.begin(route, role, answer.tag, payload, 0, payload.length());
    request.destination = answer.owner.id();
    request.region = region;
    request.regionOffset = answer.regionOffset;
    request.span = answer.span;
    route.send(request);
    try {
      request.await(0);
    } catch (IOException e) {
      answer.owner.withdraw(answer);
      answer.finish(e);
    }
    return answer;
  }
}
