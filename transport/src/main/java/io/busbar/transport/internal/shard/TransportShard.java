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
 * One shard of the transport. It holds the routes of the peers that belong to it, and each
 * mailbox's matcher for their messages. Guarded by its worker's lock.
 */
final class TransportShard implements ProgressWorker.Callbacks {
  private static final Logger LOG = LoggerFactory.getLogger(TransportShard.class);

  private final TransportContext context;
  private final ProgressWorker worker;
  private final SegmentMappings mappings;
  private final RouteTable routes;
  private final Long2ObjectHashMap<MessageMatcher> matchers = new Long2ObjectHashMap<>();
  private final UnexpectedMessage.Spares spareMessages = new UnexpectedMessage.Spares();

  /** Why this shard is shut down, or null while it runs. */
  private @Nullable IOException closeReason;

  TransportShard(TransportContext context, ProgressWorker worker) {
    this.context = context;
    this.worker = worker;
    mappings = new SegmentMappings(context.nowNanos());
    routes = new RouteTable(context.options.workers(), this::newRoute);
  }

  @Override
  public void tick() {
    long now = context.nowNanos();
    routes.tick(now);
    mappings.tick(now);
  }

  @Override
  public void onCrash(Throwable cause) {
    LOG.error("A progress thread of Busbar failed, so some peers cannot be reached.", cause);
    shutDown(
        new IOException(
            "Busbar's progress thread failed on " + context.options.name() + ": " + cause, cause));
  }

  ProgressWorker worker() {
    return worker;
  }

  RouteTable routes() {
    return routes;
  }

  @Nullable IOException closeReason() {
    return closeReason;
  }

  Link.Host hostOf(Link link) {
    return new Host(link);
  }

  MessageMatcher openMatcher(long id, String purpose, boolean urgent) {
    var matcher = new MessageMatcher(purpose, context.traffic, urgent, spareMessages);
    if (closeReason != null) {
      matcher.close(closeReason);
    } else {
      matchers.put(id, matcher);
    }
    return matcher;
  }

  void closeMatcher(long id, IOException reason) {
    MessageMatcher matcher = matchers.remove(id);
    if (matcher != null) {
      matcher.close(reason);
    }
  }

  /** Fails all outstanding transfers, and all later ones. Takes the lock. */
  void shutDown(IOException reason) {
    worker.locked(
        () -> {
          if (closeReason == null) {
            closeReason = reason;
            List.copyOf(matchers.keySet()).forEach(id -> closeMatcher(id, reason));
            routes.all().forEach(route -> route.session().fail(reason));
          }
        });
  }

  /** Frees the regions and mappings. Call it after the links are closed. Takes the lock. */
  void close() {
    worker.locked(
        () -> {
          routes.all().forEach(route -> route.regions().close());
          mappings.close();
        });
  }

  private Route newRoute(Peer peer, PeerSession.History history) {
    return new Route(
        context,
        worker,
        mappings,
        matchers::get,
        () -> new ShardedMailbox(context, List.of(this), "staging", true),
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
      if (route != null && closeReason == null) {
        route.session().onFailure(link, epoch, cause);
      }
    }

    /** Never throws, because a link may be inside native code. */
    private void accept(
        MessageHeader header, @Nullable ByteBuffer payload, Link.@Nullable Offer offer) {
      Route route = null;
      try {
        route = closeReason == null ? senderOf(header, payload) : null;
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
        throw new IOException("A HELLO message names a process other than its sender.");
      }
      return routes.to(peer);
    }
  }
}
