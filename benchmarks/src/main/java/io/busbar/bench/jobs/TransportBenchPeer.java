package io.busbar.bench.jobs;

import static java.util.Objects.requireNonNull;

import com.sun.management.ThreadMXBean;
import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.pool.BufferPool;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.memory.internal.pool.SharedSlabs;
import io.busbar.memory.internal.pool.SlabSource;
import io.busbar.transport.internal.Mailbox;
import io.busbar.transport.internal.MessageLabel;
import io.busbar.transport.internal.OutgoingMessage;
import io.busbar.transport.internal.Peer;
import io.busbar.transport.internal.Transfer;
import io.busbar.transport.internal.Transport;
import io.busbar.transport.internal.TransportOptions;
import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.link.netty.NettyLink;
import io.busbar.transport.internal.link.netty.NettyOptions;
import io.busbar.transport.internal.link.ucx.UcxLink;
import io.busbar.transport.internal.link.ucx.UcxOptions;
import io.busbar.transport.internal.shard.ShardedTransport;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import org.apache.spark.network.util.MapConfigProvider;
import org.apache.spark.network.util.TransportConf;

/**
 * One end of a pair in the transport's benchmark. Its arguments are a link and, optionally, the two
 * thresholds. It prints its name, reads its rank and the other's name, and answers each line:
 *
 * <pre>
 * latency MEMORY BYTES COUNT     nanoseconds and garbage a message, registrations, and the path
 * bandwidth MEMORY BYTES COUNT   the same, with many messages under way
 * idle SECONDS                   the share of a core that the process has used meanwhile
 * burn SECONDS                   computes for so long
 * </pre>
 */
public final class TransportBenchPeer {
  private static final long WAIT_NANOS = TimeUnit.MINUTES.toNanos(1);

  /** The number of messages in flight, which is also ucx_perftest's. */
  private static final int WINDOW = 32;

  private final Map<String, BufferPool> pools =
      Map.of(
          "plain", new BufferPool(SlabSource.HOST, 4 << 20, Long.MAX_VALUE),
          "shared", new BufferPool(new SharedSlabs(), 4 << 20, Long.MAX_VALUE));
  private final Link link;
  private final Mailbox mailbox;
  private final Peer other;
  private final boolean leads;
  private long tag;
  private String path = "";

  private TransportBenchPeer(Link link, Mailbox mailbox, Peer other, boolean leads) {
    this.link = link;
    this.mailbox = mailbox;
    this.other = other;
    this.leads = leads;
  }

  public static void main(String[] args) throws IOException, InterruptedException {
    Link link = open(args[0]);
    var thresholds =
        args.length > 1
            ? new TransportOptions.Thresholds(Long.parseLong(args[1]), Long.parseLong(args[2]))
            : TransportOptions.Thresholds.MEASURED;
    var options =
        new TransportOptions("the other peer", Duration.ofNanos(WAIT_NANOS), 1, thresholds);
    try (Transport transport = new ShardedTransport(options, List.of(link))) {
      Mailbox mailbox = transport.open("benchmark");
      System.out.println(Base64.getEncoder().encodeToString(transport.self().encode()));
      var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
      String[] rankAndAddress = input.readLine().split(" ", 2);
      var peer =
          new TransportBenchPeer(
              link,
              mailbox,
              Peer.decode(Base64.getDecoder().decode(rankAndAddress[1])),
              rankAndAddress[0].equals("0"));
      for (String line = input.readLine(); line != null; line = input.readLine()) {
        System.out.println(peer.answer(line.split(" ", -1)));
      }
    }
  }

  private static Link open(String name) throws IOException {
    if (name.equals("netty")) {
      var threads =
          Map.of("spark.shuffle.io.serverThreads", "1", "spark.shuffle.io.clientThreads", "1");
      var conf = new TransportConf("shuffle", new MapConfigProvider(threads));
      return new NettyLink(
          new NettyOptions(conf, "127.0.0.1", "127.0.0.1", 0, 0, List.of(), List.of()));
    }
    String home = System.getProperty("busbar.ucx", "");
    return UcxLink.open(
        new UcxOptions(
            home.isEmpty() ? null : Path.of(home),
            InetAddress.getLoopbackAddress(),
            UcxOptions.Network.ANY,
            1,
            null));
  }

  private String answer(String[] words) throws IOException, InterruptedException {
    if (words.length > 2) {
      return time(
          words[0].equals("latency"),
          requireNonNull(pools.get(words[1])),
          Long.parseLong(words[2]),
          Integer.parseInt(words[3]));
    }
    long nanos = TimeUnit.SECONDS.toNanos(Long.parseLong(words[1]));
    long before = cpuNanos();
    for (long start = System.nanoTime(); System.nanoTime() - start < nanos; ) {
      if (words[0].equals("idle")) {
        TimeUnit.NANOSECONDS.sleep(nanos);
      }
    }
    return String.valueOf((double) (cpuNanos() - before) / nanos);
  }

  private String time(boolean latency, BufferPool pool, long bytes, int count) throws IOException {
    try (PooledBuffer out = pool.allocate(bytes);
        PooledBuffer in = pool.allocate(bytes)) {
      mark(out, leads);
      run(latency, out, in, count / 4 + 1);
      mark(in, leads);
      long registrations = registrations();
      long garbage = garbage();
      long start = System.nanoTime();
      run(latency, out, in, count);
      long nanos = System.nanoTime() - start;
      garbage = garbage() - garbage;
      if (latency || !leads) {
        check(in, !leads);
      }
      double messages = latency ? 2.0 * count : count;
      return nanos / messages
          + " "
          + garbage / messages
          + " "
          + (registrations() - registrations)
          + " "
          + path;
    }
  }

  private void run(boolean latency, PooledBuffer out, PooledBuffer in, int count)
      throws IOException {
    if (latency) {
      for (int i = 0; i < 2 * count; i++) {
        finish(start(leads == (i % 2 == 0), out, in, out.length()), true);
      }
      return;
    }
    Transfer[] window = new Transfer[WINDOW];
    for (int i = 0; i < count + WINDOW; i++) {
      if (i >= WINDOW) {
        finish(window[i % WINDOW], true);
      }
      if (i < count) {
        window[i % WINDOW] = start(leads, out, in, out.length());
      }
    }
    finish(start(!leads, out, in, 0), false);
  }

  private Transfer start(boolean sends, PooledBuffer out, PooledBuffer in, long bytes) {
    return sends
        ? mailbox.send(other, mailbox.id(), tag++, MessageLabel.NONE, out, 0, bytes)
        : mailbox.receive(other, tag++, in, 0, bytes);
  }

  private void finish(Transfer transfer, boolean notePath) throws IOException {
    if (!transfer.await(WAIT_NANOS)) {
      throw new IOException("The other peer has stalled.");
    }
    if (notePath && transfer instanceof OutgoingMessage send) {
      path = send.path();
    }
    transfer.release();
  }

  /** Writes a word on every page, so that all pages are resident and lost bytes are noticed. */
  private static void mark(PooledBuffer buffer, boolean leader) {
    for (long at = 0; at < buffer.length(); at += 4096) {
      buffer.write(at, new long[] {leader ? at : ~at});
    }
  }

  private static void check(PooledBuffer buffer, boolean leader) throws IOException {
    long[] word = new long[1];
    for (long at = 0; at < buffer.length(); at += 4096) {
      buffer.read(at, word);
      if (word[0] != (leader ? at : ~at)) {
        throw new IOException("Byte " + at + " of a message is wrong.");
      }
    }
  }

  private long registrations() {
    return link instanceof UcxLink ucx ? ucx.registrations(MemoryKind.HOST) : 0;
  }

  private static long garbage() {
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    return LongStream.of(threads.getThreadAllocatedBytes(threads.getAllThreadIds())).sum();
  }

  private static long cpuNanos() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
  }
}
