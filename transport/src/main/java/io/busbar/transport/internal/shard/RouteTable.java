package io.busbar.transport.internal.shard;

import io.busbar.transport.internal.Peer;
import io.busbar.transport.internal.peer.PeerSession;
import java.io.IOException;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.BiFunction;
import org.agrona.collections.Long2ObjectHashMap;
import org.jspecify.annotations.Nullable;

/**
 * A shard's routes, by peer. A route without a connection is dropped after a minute without use.
 * Beyond a cap, the least recently used routes are closed. Guarded by the shard's lock.
 */
final class RouteTable {
  /** The cap for all shards together. Only routes that are in use may exceed it. */
  static final int MAX_ROUTES = 4096;

  /**
   * How many dropped routes' histories are kept. A peer that returns after its history is gone may
   * have to fall back to Netty.
   */
  private static final int MAX_HISTORIES = 4 * MAX_ROUTES;

  private static final long KEEP_UNCONNECTED_NANOS = TimeUnit.MINUTES.toNanos(1);
  private static final long KEEP_SURPLUS_NANOS = TimeUnit.SECONDS.toNanos(1);

  private final int maxRoutes;
  private final BiFunction<Peer, PeerSession.History, Route> newRoute;
  private final Long2ObjectHashMap<Route> routes = new Long2ObjectHashMap<>();

  /** The oldest first. */
  private final Map<Long, PeerSession.History> histories = new LinkedHashMap<>();

  RouteTable(int shards, BiFunction<Peer, PeerSession.History, Route> newRoute) {
    this.maxRoutes = MAX_ROUTES / shards;
    this.newRoute = newRoute;
  }

  @Nullable Route find(long peerId) {
    return routes.get(peerId);
  }

  Route to(Peer peer) {
    Route route = routes.get(peer.id());
    if (route == null) {
      PeerSession.History history = histories.remove(peer.id());
      route = newRoute.apply(peer, history != null ? history : PeerSession.History.NONE);
      routes.put(peer.id(), route);
    }
    return route;
  }

  List<Route> all() {
    return List.copyOf(routes.values());
  }

  void tick(long nowNanos) {
    for (Route route : all()) {
      route.tick(nowNanos);
      if (!route.session().isConnected() && nowNanos - route.usedNanos() > KEEP_UNCONNECTED_NANOS) {
        drop(route);
      }
    }
    if (routes.size() > maxRoutes) {
      all().stream()
          .filter(route -> nowNanos - route.usedNanos() > KEEP_SURPLUS_NANOS)
          .sorted(Comparator.comparingLong(route -> route.usedNanos() - nowNanos))
          .limit((long) routes.size() - maxRoutes)
          .forEach(this::drop);
    }
  }

  private void drop(Route route) {
    PeerSession session = route.session();
    if (session.isConnected()) {
      session.fail(new IOException("this executor has too many connections, and this was unused"));
    }
    routes.remove(session.peer().id());
    histories.put(session.peer().id(), session.history());
    if (histories.size() > MAX_HISTORIES) {
      histories.remove(histories.keySet().iterator().next());
    }
  }
}
