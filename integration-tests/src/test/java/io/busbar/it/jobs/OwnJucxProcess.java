package io.busbar.it.jobs;

import io.busbar.memory.internal.pool.BufferPool;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.memory.internal.pool.SlabSource;
import io.busbar.transport.internal.Mailbox;
import io.busbar.transport.internal.MessageLabel;
import io.busbar.transport.internal.Transfer;
import io.busbar.transport.internal.Transport;
import io.busbar.transport.internal.TransportOptions;
import io.busbar.transport.internal.link.ucx.UcxLink;
import io.busbar.transport.internal.link.ucx.UcxOptions;
import io.busbar.transport.internal.shard.ShardedTransport;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/**
 * Uses its own JUCX beside Busbar's transport, without Spark. Its arguments are "before", "while"
 * or "after", for when its own is loaded, and the prefix of Busbar's UCX. It prints Busbar's paths
 * and whose UCX is in use, or why Busbar has none; and then the jar that carried its own message.
 */
public final class OwnJucxProcess {
  private static final Duration TIMEOUT = Duration.ofSeconds(20);

  private OwnJucxProcess() {}

  public static void main(String[] args) throws Exception {
    OwnJucx early = args[0].equals("before") ? new OwnJucx() : null;
    if (args[0].equals("while")) {
      System.loadLibrary("ucs");
    }
    var options =
        new UcxOptions(
            Path.of(args[1]), InetAddress.getLoopbackAddress(), UcxOptions.Network.ANY, 1, null);
    Transport a;
    try {
      a = transport(options);
    } catch (IOException e) {
      System.out.println(e.getMessage() + "\n" + new OwnJucx().sendTo(new OwnJucx()));
      return;
    }
    String jar = new OwnJucx().sendTo(early != null ? early : new OwnJucx());
    Transport b = transport(options);
    BufferPool pool = new BufferPool(SlabSource.HOST, 4 << 20, Long.MAX_VALUE);
    try (Mailbox atA = a.open("test");
        Mailbox atB = b.open("test");
        PooledBuffer payload = pool.allocate(1 << 20);
        PooledBuffer target = pool.allocate(1 << 20)) {
      Transfer send = atA.send(b.self(), atB.id(), 0, MessageLabel.NONE, payload);
      atB.receive(a.self(), 0, target).await(TIMEOUT.toNanos());
      send.await(TIMEOUT.toNanos());
    }
    String busbars = Path.of(args[1], "lib/libucp.so.0").toRealPath().toString();
    String whose =
        Files.readString(Path.of("/proc/self/maps")).contains(busbars) ? "Busbar's" : "the job's";
    System.out.println(a.traffic().byPath("test") + " on " + whose + " UCX\n" + jar);
    a.close();
    b.close();
  }

  private static Transport transport(UcxOptions options) throws IOException {
    return new ShardedTransport(
        new TransportOptions("a peer", TIMEOUT, 1, TransportOptions.Thresholds.MEASURED),
        List.of(UcxLink.open(options)));
  }
}
