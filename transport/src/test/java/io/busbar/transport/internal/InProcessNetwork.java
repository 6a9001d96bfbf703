package io.busbar.transport.internal;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.link.MessageHeader;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Predicate;

/**
 * A simulated network within one JVM. Its links reorder messages by a seed, and drop, duplicate,
 * delay or alter them on request.
 */
public final class InProcessNetwork implements AutoCloseable {
  private final Random random;
  private final Map<String, Node> nodes = new ConcurrentHashMap<>();
  private final List<Runnable> inTransit = new ArrayList<>();
  private final ExecutorService deliveryThread = Executors.newSingleThreadExecutor();

  /** Selects the messages to drop. */
  public volatile Predicate<MessageHeader> drop = header -> false;

  /** Selects the eager messages to deliver twice. */
  public volatile Predicate<MessageHeader> duplicate = header -> false;

  /** Sees, and may change, each payload on its way. */
  public volatile BiConsumer<MessageHeader, byte[]> tamper = (header, payload) -> {};

  /** One message in ten is delayed by up to this time. */
  public volatile int maxDelayMicros;

  /** Whether links behave as between processes of one host, or as TCP does. */
  public volatile boolean sharesMemory = true;

  private boolean held;

  public InProcessNetwork(long seed) {
    random = new Random(seed);
  }

  public Link newLink(String name) {
    return new Node(name);
  }

  public Transport newTransport(String name, Duration timeout) throws IOException {
    return TestLinks.transport(name, timeout, List.of(newLink("in-process")));
  }

  /** Delays everything until {@link #resume}, as if the other side were stopped. */
  public synchronized void hold() {
    held = true;
  }

  public synchronized void resume() {
    held = false;
    inTransit.forEach(ignored -> deliveryThread.execute(this::deliverOne));
  }

  @Override
  public void close() {
    deliveryThread.shutdownNow();
  }

  private synchronized void post(Node to, Node from, Runnable action) {
    if (nodes.containsKey(to.address)) {
      inTransit.add(() -> to.hostOf(from).locked(action));
    }
    if (!deliveryThread.isShutdown()) {
      deliveryThread.execute(this::deliverOne);
    }
  }

  private void deliverOne() {
    Runnable next;
    long delayMicros;
    synchronized (this) {
      if (held || inTransit.isEmpty()) {
        return;
      }
      next = inTransit.remove(random.nextInt(Math.min(8, inTransit.size())));
      delayMicros = random.nextInt(10) == 0 ? random.nextInt(maxDelayMicros + 1) : 0;
    }
    LockSupport.parkNanos(1000 * delayMicros);
    next.run();
  }

  private byte[] copyOf(MessageHeader header, PooledBuffer payload) {
    byte[] bytes = new byte[(int) payload.length()];
    payload.read(0, bytes);
    tamper.accept(header, bytes);
    return bytes;
  }

  private final class Node implements Link {
    private final String name;
    private final String address = UUID.randomUUID().toString();
    private volatile List<Host> shards;
    private volatile long id;

    Node(String name) {
      this.name = name;
    }

    @Override
    public String name() {
      return name;
    }

    @Override
    public String start(long selfId, List<Host> hosts) {
      id = selfId;
      shards = hosts;
      nodes.put(address, this);
      return address;
    }

    @Override
    public Connection connect(Peer peer, int epoch) throws IOException {
      Node to = nodes.get(peer.addresses().get(name));
      if (to == null) {
        throw new IOException("connection refused");
      }
      return new InProcessConnection(this, to);
    }

    @Override
    public void close() {
      nodes.remove(address);
    }

    Host hostOf(Node peer) {
      return shards.get(Link.shardOf(peer.id, shards.size()));
    }
  }

  private final class InProcessConnection implements Link.Connection {
    private final Node from;
    private final Node to;
    private final Set<Link.Completion> offered = new HashSet<>();

    InProcessConnection(Node from, Node to) {
      this.from = from;
      this.to = to;
    }

    @Override
    public String path(MemoryKind kind) {
      return from.name;
    }

    @Override
    public boolean sharesMemory() {
      return sharesMemory;
    }

    @Override
    public int streamPieceBytes() {
      return sharesMemory ? 0 : 128 << 10;
    }

    @Override
    public void send(MessageHeader reused, PooledBuffer payload, Link.Completion sent) {
      MessageHeader header = reused.copy();
      PooledBuffer huge = payload.length() > Integer.MAX_VALUE ? payload : null;
      byte[] bytes = huge != null ? null : copyOf(header, payload);
      Consumer<PooledBuffer> fill =
          huge != null
              ? target -> target.copyFrom(0, huge, 0, huge.length())
              : target -> target.write(0, bytes);
      int copies = drop.test(header) ? 0 : duplicate.test(header) ? 2 : 1;
      for (int i = 0; i < copies; i++) {
        post(
            to,
            from,
            () -> {
              if (header.rendezvous) {
                to.hostOf(from).onOffer(header, offerOf(fill, sent));
              } else {
                to.hostOf(from).onMessage(header, ByteBuffer.wrap(bytes));
              }
            });
      }
      if (header.rendezvous) {
        offered.add(sent);
      } else {
        sent.onDone(null);
      }
    }

    private Link.Offer offerOf(Consumer<PooledBuffer> fill, Link.Completion sent) {
      return new Link.Offer() {
        @Override
        public void pull(PooledBuffer target, Link.Completion received) {
          post(
              to,
              from,
              () -> {
                fill.accept(target);
                received.onDone(null);
                discard();
              });
        }

        @Override
        public void discard() {
          post(
              from,
              to,
              () -> {
                if (offered.remove(sent)) {
                  sent.onDone(null);
                }
              });
        }
      };
    }

    @Override
    public void close() {
      List<Link.Completion> abandoned = List.copyOf(offered);
      offered.clear();
      abandoned.forEach(sent -> sent.onDone(new IOException("closed")));
    }
  }
}
