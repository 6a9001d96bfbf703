package io.busbar.transport.internal.link;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.Peer;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One way to carry messages, such as UCX or Netty. A link knows nothing of matching, flow control
 * or deadlines; the transport adds them, once for all links.
 *
 * <p>Each peer belongs to one shard of the transport, {@link #shardOf} its id. Whatever concerns a
 * peer, here and in the nested interfaces, is called with that shard's lock held, and must not
 * block, unless it says otherwise.
 */
public interface Link {
  /** A shard of the transport, as a link sees it. */
  interface Host {
    /** Runs an action with the lock held, for a link that has threads of its own. */
    void locked(Runnable action);

    /** Has this thread run an action once it has let go of the lock. Copies are made there. */
    void afterUnlock(Runnable action);

    /** Delivers an eager message. Its header and payload are valid during the call only. */
    void onMessage(MessageHeader header, ByteBuffer payload);

    /**
     * Announces a message whose payload the link can put where it belongs. The host pulls or
     * discards the offer, once; that of a PIECE, before it returns.
     */
    void onOffer(MessageHeader header, Offer offer);

    /** Reports that the connection of that epoch is broken. */
    void onFailure(long peerId, int epoch, Throwable cause);
  }

  /** Called exactly once, when neither the link nor the peer can touch the buffer any more. */
  interface Completion {
    void onDone(@Nullable Throwable failure);
  }

  /** A payload that has yet to be moved. */
  interface Offer {
    /** Moves it to the start of {@code target}, which is large enough. */
    void pull(PooledBuffer target, Completion completion);

    /** Lets the send complete without moving anything. */
    void discard();

    /** Returns where the CPU can read the payload until it is discarded, or 0. */
    default long address() {
      return 0;
    }

    /** Lets a GPU copy from {@link #address} by itself, if it can. Needs no lock. */
    default void pinFor(Gpu gpu) {}

    /** Returns whether what has been read at {@link #address} is what was sent. */
    default boolean isIntact() {
      return true;
    }
  }

  /** A failure that a new connection on the same link would meet again. */
  final class UnusableException extends IOException {
    private static final long serialVersionUID = 1;

    public UnusableException(String message) {
      super(message);
    }
  }

  /** The way out to one peer. */
  interface Connection {
    /** Names the path that memory of this kind takes, for {@link Traffic}. */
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
     * Returns the size of the pieces in which a byte stream carries replies, or 0 if this is no
     * stream. A stream's own flow control makes a rendezvous needless.
     */
    default int streamPieceBytes() {
      return 0;
    }

    /** Returns false if it registers what it sends, and this process may lock only little. */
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

    /** Returns what the peer's card needs to read host memory by itself, or null if it cannot. */
    default byte @Nullable [] keyOf(PooledBuffer memory) {
      return null;
    }

    /**
     * Offers a range of the peer's memory, given its key; or returns null if it is out of reach.
     */
    default @Nullable Offer reach(byte[] key, long address) {
      return null;
    }

    /** Gives up whatever is under way. */
    void close();
  }

  /** One shard's part of a link that works only while it is polled. */
  interface Poller {
    /** Does a bounded amount of work, and returns how much. */
    int poll();

    /** Prepares to sleep; false if there is work that no event will announce. */
    boolean arm();

    /** Waits for an event or a {@link #wake}. Called without the lock. */
    void sleep(int timeoutMs);

    void wake();

    /** Does its upkeep, some ten times a second. */
    void tick();
  }

  /** Returns which of a process's shards has a peer. Ids are random, so they spread evenly. */
  static int shardOf(long peerId, int shards) {
    return Math.floorMod(peerId, shards);
  }

  /** Returns the key of this link's entry in {@link Peer#addresses}. */
  String name();

  /** Starts to listen for the process of that id, and returns the address. Has no lock. */
  String start(long selfId, List<Host> shards) throws IOException;

  /** Returns the part of this process's address that one peer needs, since a greeting is small. */
  default String addressFor(long peerId, String ownAddress) {
    return ownAddress;
  }

  /** Returns why this link must not be used for a peer's address, or null. */
  default @Nullable String objection(String address) {
    return null;
  }

  /**
   * Returns whether an {@link #objection} is worth a warning, because the operator has a faster
   * path that goes unused.
   */
  default boolean warnsOfObjections() {
    return true;
  }

  /** Returns whether the process that had an address is known to have ended. */
  default boolean hasEnded(String address) {
    return false;
  }

  Connection connect(Peer peer, int epoch) throws IOException;

  /** Returns what a shard must poll, if anything. Valid once the link has started. */
  default @Nullable Poller poller(int shard) {
    return null;
  }

  /** Frees threads and sockets. Called without a lock, after polling has ended; may block. */
  void close();
}
