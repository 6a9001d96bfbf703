package io.busbar.transport.internal.link.netty;

import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.memory.internal.pool.BufferPool;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.memory.internal.pool.SlabSource;
import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.link.MessageHeader;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.embedded.EmbeddedChannel;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

/** Feeds the decoder of a TCP connection frames that no peer should send. */
class NettyStreamTest {
  private final List<Throwable> failures = new ArrayList<>();
  private final List<Link.Offer> offers = new ArrayList<>();
  private int delivered;

  private NettyStream newStream() {
    NettyStream stream =
        new NettyStream(
            new Link.Host() {
              @Override
              public void locked(Runnable action) {
                action.run();
              }

              @Override
              public void afterUnlock(Runnable action) {
                action.run();
              }

              @Override
              public void onMessage(MessageHeader header, ByteBuffer payload) {
                delivered++;
              }

              @Override
              public void onOffer(MessageHeader header, Link.Offer offer) {
                offers.add(offer);
              }

              @Override
              public void onFailure(long peerId, int epoch, Throwable cause) {
                failures.add(cause);
              }
            },
            0,
            0,
            false);
    stream.attach(new EmbeddedChannel(), true);
    return stream;
  }

  /** Returns the frame of a DATA message with sequence 0. */
  private static ByteBuf message(boolean rendezvous, long length, int payloadBytes) {
    ByteBuffer frame = ByteBuffer.allocate(61 + payloadBytes);
    return Unpooled.wrappedBuffer(
        frame
            .put(1, MessageHeader.VERSION)
            .put(4, (byte) (rendezvous ? 1 : 0))
            .putLong(49, length));
  }

  @Property(seed = "1", tries = 300)
  void aRandomFrameFailsTheConnection(@ForAll long seed) {
    Random random = new Random(seed);
    byte[] frame = new byte[1 + random.nextInt(200)];
    random.nextBytes(frame);
    frame[0] = (byte) random.nextInt(5);
    failures.clear();
    newStream().onFrame(Unpooled.wrappedBuffer(frame));
    assertThat(failures).hasSize(1);
    assertThat(delivered + offers.size()).isZero();
  }

  @Test
  void everyTruncationFailsTheConnection() {
    for (int length = 0; length < 71; length++) {
      newStream().onFrame(message(false, 10, 10).writerIndex(length));
      assertThat(failures).hasSize(length + 1);
    }
    assertThat(delivered).isZero();
    newStream().onFrame(message(false, 10, 10));
    assertThat(delivered).isOne();
  }

  @Test
  void aHugeLengthAllocatesNothing() {
    newStream().onFrame(message(false, Long.MAX_VALUE, 0));
    newStream().onFrame(message(true, Long.MAX_VALUE, 0));
    assertThat(failures).hasSize(1);
    assertThat(offers).hasSize(1);
  }

  @Test
  void aChunkCannotOverrunItsReceive() {
    try (BufferPool pool = new BufferPool(SlabSource.HOST, 4096, 4096);
        PooledBuffer target = pool.allocate(100)) {
      NettyStream stream = newStream();
      stream.onFrame(message(true, 10, 0));
      offers.get(0).pull(target, failures::add);
      stream.onFrame(Unpooled.wrappedBuffer(new byte[5 + 11]).setByte(0, 3));
      assertThat(failures)
          .hasSize(2)
          .allMatch(e -> e.getMessage().contains("longer than its offer"));
    }
  }

  @Test
  void theHostIsNotNotifiedOfItsOwnClose() {
    NettyStream stream = newStream();
    stream.close();
    stream.fail(new IllegalStateException("the channel has closed"));
    assertThat(failures).isEmpty();
  }
}
