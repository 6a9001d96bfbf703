package io.busbar.transport.internal.shard;

import io.busbar.transport.internal.Peer;
import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.link.MessageHeader;
import io.busbar.transport.internal.onesided.SegmentMappings;
import io.busbar.transport.internal.peer.MessageMatcher;
import io.busbar.transport.internal.peer.PeerSession;
import io.busbar.transport.internal.peer.UnexpectedMessage;
import io.busbar.transport.internal.progress.ProgressWorker;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import org.agrona.collections.Long2ObjectHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The part of a transport that deals with some of its peers: their routes, and the inboxes for
 * their messages. Guarded by its worker's lock.
 */
final class TransportShard implements ProgressWorker.Duty {
  private static final Logger LOG = LoggerFactory.getLogger(TransportShard.class);

  private final TransportContext commons;
  private final ProgressWorker worker;
  private final SegmentMappings mappings;
  private final RouteTable routes;
  private final Long2ObjectHashMap<MessageMatcher> inboxes = new Long2ObjectHashMap<>();
  private final UnexpectedMessage.Spares spareMessages = new UnexpectedMessage.Spares();

  /** Why no more work is taken. */
  private @Nullable IOException refusal;

  TransportShard(TransportContext commons, ProgressWorker worker) {
    this.commons = commons;
    this.worker = worker;
    mappings = new SegmentMappings(commons.nowNanos());
    routes = new RouteTable(commons.options.workers(), this::newRoute);
  }

  @Override
  public void tick() {
    long now = commons.nowNanos();
    routes.tick(now);
    mappings.tick(now);
  }

  @Override
  public void onCrash(Throwable cause) {
    LOG.error("A progress thread of Busbar failed, so some peers cannot be reached.", cause);
    refuse(
        new IOException(
            "Busbar's progress thread failed on " + commons.options.name() + ": " + cause, cause));
  }

  ProgressWorker worker() {
    return worker;
  }

  RouteTable routes() {
    return routes;
  }

  @Nullable IOException refusal() {
    return refusal;
  }

  Link.Host hostOf(Link link) {
    return new Host(link);
  }

  MessageMatcher openInbox(long id, String purpose, boolean urgent) {
    var inbox = new MessageMatcher(purpose, commons.traffic, urgent, spareMessages);
    if (refusal != null) {
      inbox.close(refusal);
    } else {
      inboxes.put(id, inbox);
    }
    return inbox;
  }

  void closeInbox(long id, IOException reason) {
    MessageMatcher inbox = inboxes.remove(id);
    if (inbox != null) {
      inbox.close(reason);
    }
  }

  /** Fails all that is outstanding, and all that comes later. Takes the lock. */
  void refuse(IOException reason) {
    worker.locked(
        () -> {
          if (refusal == null) {
            refusal = reason;
            List.copyOf(inboxes.keySet()).forEach(id -> closeInbox(id, reason));
            routes.all().forEach(route -> route.session().fail(reason));
          }
        });
  }

  /** Frees what peers could touch, once the links are closed. Takes the lock. */
  void close() {
    worker.locked(
        () -> {
          routes.all().forEach(route -> route.regions().close());
          mappings.close();
        });
  }

  private Route newRoute(Peer peer, PeerSession.History history) {
    return new Route(
        commons,
        worker,
        mappings,
        inboxes::get,
        () -> new ShardedMailbox(commons, List.of(this), "staging", true),
        peer,
        history);
  }

  private final class Host implements Link.Host {
    private final Link link;

    Host(Link link) {
      this.link = link;
    }

    @Override
    public void locked(Runnable action) {
      worker.locked(action);
    }

    @Override
    public void afterUnlock(Runnable action) {
      worker.afterUnlock(action);
    }

    @Override
    public void onMessage(MessageHeader header, ByteBuffer payload) {
      accept(header, payload, null);
    }

    @Override
    public void onOffer(MessageHeader header, Link.Offer offer) {
      accept(header, null, offer);
    }

    @Override
    public void onFailure(long peerId, int epoch, Throwable cause) {
      Route route = routes.find(peerId);
      if (route != null && refusal == null) {
        route.session().onFailure(link, epoch, cause);
      }
    }

    /** Never throws, because a link may be inside native code. */
    private void accept(
        MessageHeader header, @Nullable ByteBuffer payload, Link.@Nullable Offer offer) {
      Route route = null;
      try {
        route = refusal == null ? senderOf(header, payload) : null;
        if (route != null) {
          route.accept(link, header, payload, offer);
        } else if (offer != null) {
          offer.discard();
        }
      } catch (Throwable failure) {
        LOG.warn("Busbar could not handle {}", header, failure);
        if (route != null) {
          route.session().fail(failure);
        }
      }
    }

    private @Nullable Route senderOf(MessageHeader header, @Nullable ByteBuffer payload)
        throws IOException {
      Route known = routes.find(header.sender);
      if (known != null || header.type != MessageHeader.Type.HELLO || payload == null) {
        return known;
      }
      byte[] encoded = new byte[payload.remaining()];
      payload.get(encoded);
      Peer peer = Peer.decode(encoded);
      if (peer.id() != header.sender) {
        throw new IOException("A greeting names another process than its sender.");
      }
      return routes.to(peer);
    }
  }
}
