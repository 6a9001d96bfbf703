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
 * Moves device memory as a pipeline of pinned chunks, each with its own CUDA event, so that the
 * sender's copy, the link and the receiver's copy overlap. A side is done only when its last chunk
 * is. On one host the receiver's GPU reads the sender's chunks in shared memory, and no CPU copies
 * the bytes.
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
  static String send(Mailbox mailbox, Peer to, long remoteMailbox, PooledBuffer source)
      throws IOException {
    ChunkPipeline pipeline = new ChunkPipeline(source.length());
    pipeline.withChunks(
        Gpu.of(source),
        stream -> {
          for (long i = 0; i <= pipeline.count; i++) {
            if (i < pipeline.count) {
              pipeline.await(i);
              pipeline.events[slot(i)] =
                  stream.copy(
                      source.address() + i * CHUNK_BYTES,
                      pipeline.chunks[slot(i)].address(),
                      pipeline.length(i));
            }
            if (i > 0) {
              pipeline.events[slot(i - 1)].await();
              pipeline.transfers[slot(i - 1)] =
                  mailbox.send(
                      to,
                      remoteMailbox,
                      i - 1,
                      MessageLabel.NONE,
                      pipeline.chunks[slot(i - 1)],
                      0,
                      pipeline.length(i - 1));
            }
          }
          for (int i = 0; i < DEPTH; i++) {
            pipeline.await(i);
          }
        });
    return ((OutgoingMessage) requireNonNull(pipeline.transfers[0])).path();
  }

  static void receive(Mailbox mailbox, Peer from, PooledBuffer target, long bytes)
      throws IOException {
    ChunkPipeline pipeline = new ChunkPipeline(bytes);
    if (target.kind() == MemoryKind.DEVICE) {
      try {
        pipeline.withChunks(
            Gpu.of(target), stream -> pipeline.receiveOnDevice(mailbox, from, target, stream));
      } finally {
        Arrays.stream(pipeline.transfers).filter(Objects::nonNull).forEach(Transfer::release);
      }
      return;
    }
    for (long i = 0; i < pipeline.count + DEPTH; i++) {
      if (i >= DEPTH) {
        pipeline.awaitWhole(i - DEPTH);
      }
      if (i < pipeline.count) {
        pipeline.transfers[slot(i)] =
            mailbox.receive(from, i, target, i * CHUNK_BYTES, pipeline.length(i));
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
          throw new IOException("it revoked its lease before the message was read");
        }
      }
    }
  }

  private interface Work {
    void run(GpuStream stream) throws IOException;
  }

  /**
   * Runs work with a stream and the pinned chunks. The chunks are freed after the GPU has finished
   * with them, or never if it has failed.
   */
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

  /**
   * Waits without a timeout of its own: the peer either continues or breaks the connection, and the
   * failure detector catches its silence.
   */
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
