package io.busbar.transport.internal.link;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.Peer;
import io.busbar.transport.internal.PolledSockets;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A network backend, such as UCX or Netty. A link only carries messages. Matching, flow control and
 * timeouts are the transport's job, implemented once for all links.
 *
 * <p>Each peer belongs to one shard of the transport, chosen by {@link #shardOf}. Unless it says
 * otherwise, every method that concerns a peer, here and in the nested interfaces, is called with
 * that shard's lock held and must not block.
 */
public interface Link {
  /** The callbacks by which a link delivers to one shard of the transport. */
  interface Host {
    /** Runs an action with the lock held, for a link that has threads of its own. */
    void locked(Runnable action);

    /**
     * Runs an action on this thread once it has released the lock. Large copies are made this way.
     */
    void afterUnlock(Runnable action);

    /** Delivers an eager message. Its header and payload are valid during the call only. */
    void onMessage(MessageHeader header, ByteBuffer payload);

    /**
     * Announces a message whose payload the link can deliver straight into the receiver's buffer.
     * The host pulls or discards the offer exactly once. For a PIECE, it does so before this call
     * returns.
     */
    void onOffer(MessageHeader header, Offer offer);

    /** Reports that the connection of that epoch is broken. */
    void onFailure(long peerId, int epoch, Throwable cause);
  }

  /** Called exactly once, when neither the link nor the peer can touch the buffer any more. */
  interface Completion {
    void onDone(@Nullable Throwable failure);
  }

  /** A payload that is ready to be fetched, like the ready-to-send of a rendezvous protocol. */
  interface Offer {
    /** Fetches the payload into the start of {@code target}, which is large enough. */
    void pull(PooledBuffer target, Completion completion);

    /** Lets the send complete without moving anything. */
    void discard();

    /** Returns where the CPU can read the payload until it is discarded, or 0. */
    default long address() {
      return 0;
    }

    /** Pins the memory at {@link #address} for DMA by a GPU, if possible. Needs no lock. */
    default void pinFor(Gpu gpu) {}

    /**
     * Returns false if the sender has revoked its lease, so that what was read at {@link #address}
     * is invalid.
     */
    default boolean isIntact() {
      return true;
    }
  }

  /**
   * A failure that reconnecting on the same link would not fix, so the peer should move to the next
   * link.
   */
  final class UnusableException extends IOException {
    private static final long serialVersionUID = 1;

    public UnusableException(String message) {
      super(message);
    }
  }

  /** The sending side of a connection to one peer. */
  interface Connection {
    /** Returns the path that memory of this kind takes, as {@code TrafficCounters} names it. */
    String path(MemoryKind kind);

    /** Sends a message. The header is valid during the call only. */
    void send(MessageHeader header, PooledBuffer payload, Completion completion);

    /** Returns whether {@link #sendFile} works. */
    default boolean sendsFiles() {
      return false;
    }

    /** Sends a PIECE whose payload lies in a file. */
    default void sendFile(
        MessageHeader header, FileChannel file, long position, Completion completion) {
      throw new UnsupportedOperationException("This connection sends no files.");
    }

    /**
     * Returns the size of the pieces into which replies are cut if this is a byte stream (TCP), or
     * else 0. A stream has its own flow control, so its pieces need no rendezvous.
     */
    default int streamPieceBytes() {
      return 0;
    }

    /**
     * Returns false if sent memory must be registered with a NIC, and this process has a limit on
     * locked memory.
     */
    default boolean takesAnyMemory() {
      return true;
    }

    /** Returns whether device memory has a direct path to the peer. */
    default boolean movesDeviceMemory() {
      return false;
    }

    /** Returns whether the peer may be asked to map this process's shared memory. */
    default boolean sharesMemory() {
      return false;
    }

    /**
     * Returns the remote key with which the peer can RDMA-read host memory, or null if it cannot.
     */
    default byte @Nullable [] remoteKeyOf(PooledBuffer memory) {
      return null;
    }

    /**
     * Returns an offer that RDMA-reads the peer's memory with a remote key, or null if this
     * connection cannot.
     */
    default @Nullable Offer remoteRead(byte[] key, long address) {
      return null;
    }

    /** Closes the connection, and aborts the operations in progress on it. */
    void close();
  }

  /** One shard's part of a link that makes progress only while it is polled, as UCX does. */
  interface Poller {
    /** Does a bounded amount of work, and returns how much. */
    int poll();

    /**
     * Prepares for {@link #sleep}. Returns false if there is pending work that would not wake it.
     */
    boolean arm();

    /** Waits for an event or a {@link #wake}. Called without the lock. */
    void sleep(int timeoutMs);

    void wake();

    /** Does periodic housekeeping. Called about ten times a second. */
    void tick();
  }

  /** Returns the index of the shard that handles a peer. Ids are random, so peers spread evenly. */
  static int shardOf(long peerId, int shards) {
    return Math.floorMod(peerId, shards);
  }

  /** Returns the key of this link's entry in {@link Peer#addresses}. */
  String name();

  /** Starts to listen, and returns this process's address. Called without a lock. */
  String start(long selfId, List<Host> shards) throws IOException;

  /**
   * Returns the part of this process's address that one peer needs, because a HELLO message has a
   * size limit.
   */
  default String addressFor(long peerId, String ownAddress) {
    return ownAddress;
  }

  /** Returns why this link must not be used for a peer's address, or null. */
  default @Nullable String whyUnusable(String address) {
    return null;
  }

  /**
   * Returns whether a result of {@link #whyUnusable} deserves a warning, because the host has a
   * faster path that goes unused.
   */
  default boolean warnsIfUnusable() {
    return true;
  }

  /** Returns whether the process that had an address is known to have ended. */
  default boolean hasEnded(String address) {
    return false;
  }

  Connection connect(Peer peer, int epoch) throws IOException;

  /**
   * Returns a new mailbox's sockets, if this link has them. Called without a lock, once the link
   * has started.
   */
  default @Nullable PolledSockets openSockets(long mailbox) {
    return null;
  }

  /** Returns what a shard must poll, if anything. Valid once the link has started. */
  default @Nullable Poller poller(int shard) {
    return null;
  }

  /** Frees threads and sockets. Called without a lock, after polling has ended; may block. */
  void close();
}
