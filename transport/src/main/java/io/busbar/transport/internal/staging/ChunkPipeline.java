package io.busbar.transport.internal.staging;

import static java.util.Objects.requireNonNull;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.cuda.GpuEvent;
import io.busbar.memory.internal.cuda.GpuStream;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.IncomingMessage;
import io.busbar.transport.internal.Mailbox;
import io.busbar.transport.internal.MessageLabel;
import io.busbar.transport.internal.OutgoingMessage;
import io.busbar.transport.internal.Peer;
import io.busbar.transport.internal.Transfer;
import java.io.IOException;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Moves device memory in pinned chunks, with an event for each, so that the copies at both ends and
 * the link all work at once. A side is done only when its last chunk is. On one host the receiver's
 * GPU reads the sender's chunks where they lie, and no CPU touches the bytes.
 */
final class ChunkPipeline {
  static final int DEPTH = 4;
  private static final long CHUNK_BYTES = 4 << 20;

  private final long bytes;
  private final long count;
  private final PooledBuffer[] chunks;
  private final @Nullable Transfer[] transfers = new Transfer[DEPTH];
  private final GpuEvent[] events = new GpuEvent[DEPTH];

  private ChunkPipeline(long bytes) {
    this.bytes = bytes;
    count = (bytes + CHUNK_BYTES - 1) / CHUNK_BYTES;
    chunks = new PooledBuffer[(int) Math.min(DEPTH, count)];
  }

  /** Returns the path that the chunks took. */
  static String send(Mailbox mailbox, Peer to, long inbox, PooledBuffer source) throws IOException {
    ChunkPipeline pipe = new ChunkPipeline(source.length());
    pipe.withChunks(
        Gpu.of(source),
        stream -> {
          for (long i = 0; i <= pipe.count; i++) {
            if (i < pipe.count) {
              pipe.await(i);
              pipe.events[slot(i)] =
                  stream.copy(
                      source.address() + i * CHUNK_BYTES,
                      pipe.chunks[slot(i)].address(),
                      pipe.length(i));
            }
            if (i > 0) {
              pipe.events[slot(i - 1)].await();
              pipe.transfers[slot(i - 1)] =
                  mailbox.send(
                      to,
                      inbox,
                      i - 1,
                      MessageLabel.NONE,
                      pipe.chunks[slot(i - 1)],
                      0,
                      pipe.length(i - 1));
            }
          }
          for (int i = 0; i < DEPTH; i++) {
            pipe.await(i);
          }
        });
    return ((OutgoingMessage) requireNonNull(pipe.transfers[0])).path();
  }

  static void receive(Mailbox mailbox, Peer from, PooledBuffer target, long bytes)
      throws IOException {
    ChunkPipeline pipe = new ChunkPipeline(bytes);
    if (target.kind() == MemoryKind.DEVICE) {
      try {
        pipe.withChunks(
            Gpu.of(target), stream -> pipe.receiveOnDevice(mailbox, from, target, stream));
      } finally {
        Arrays.stream(pipe.transfers).filter(Objects::nonNull).forEach(Transfer::release);
      }
      return;
    }
    for (long i = 0; i < pipe.count + DEPTH; i++) {
      if (i >= DEPTH) {
        pipe.awaitWhole(i - DEPTH);
      }
      if (i < pipe.count) {
        pipe.transfers[slot(i)] = mailbox.receive(from, i, target, i * CHUNK_BYTES, pipe.length(i));
      }
    }
  }

  private void receiveOnDevice(Mailbox mailbox, Peer from, PooledBuffer target, GpuStream stream)
      throws IOException {
    for (long i = 0, posted = 0; i <= count; i++) {
      for (; posted < Math.min(count, i - 1 + DEPTH); posted++) {
        transfers[slot(posted)] =
            mailbox.borrow(from, posted, chunks[slot(posted)], 0, length(posted));
      }
      if (i < count) {
        IncomingMessage chunk = awaitWhole(i);
        chunk.pinFor(Gpu.of(target));
        try (PooledBuffer part = target.slice(i * CHUNK_BYTES, length(i))) {
          events[slot(i)] = stream.copy(chunk.address(), part);
        }
      }
      if (i > 0) {
        events[slot(i - 1)].await();
        Transfer read = requireNonNull(transfers[slot(i - 1)]);
        transfers[slot(i - 1)] = null;
        if (!read.release()) {
          throw new IOException("it gave up waiting for the message to be read");
        }
      }
    }
  }

  private interface Work {
    void run(GpuStream stream) throws IOException;
  }

  /** Keeps the chunks until the GPU has finished with them; for ever, if it has failed. */
  private void withChunks(Gpu gpu, Work work) throws IOException {
    GpuStream stream = gpu.newStream();
    try {
      for (int i = 0; i < chunks.length; i++) {
        chunks[i] = gpu.pinnedPool().allocate(length(i));
      }
      work.run(stream);
    } finally {
      stream.close();
      Arrays.stream(chunks).filter(Objects::nonNull).forEach(PooledBuffer::close);
    }
  }

  private IncomingMessage awaitWhole(long chunk) throws IOException {
    await(chunk);
    var receive = (IncomingMessage) requireNonNull(transfers[slot(chunk)]);
    if (receive.length() != length(chunk)) {
      throw new IOException("a chunk has " + receive.length() + " of " + length(chunk) + " bytes");
    }
    return receive;
  }

  /** The peer's half either goes on or breaks the connection, and its silence has a deadline. */
  private void await(long chunk) throws IOException {
    Transfer transfer = transfers[slot(chunk)];
    if (transfer != null && !transfer.await(Long.MAX_VALUE)) {
      throw new IOException("a staged transfer was interrupted");
    }
  }

  private long length(long chunk) {
    return Math.min(CHUNK_BYTES, bytes - chunk * CHUNK_BYTES);
  }

  private static int slot(long chunk) {
    return (int) (chunk % DEPTH);
  }
}
