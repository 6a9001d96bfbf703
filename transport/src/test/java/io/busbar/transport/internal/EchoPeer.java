package io.busbar.transport.internal;

import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.cuda.TestGpus;
import io.busbar.memory.internal.pool.BufferPool;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.memory.internal.pool.SharedSlabs;
import io.busbar.memory.internal.pool.SlabSource;
import io.busbar.transport.internal.link.ucx.UcxLink;
import io.busbar.transport.internal.link.ucx.UcxOptions;
import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

/**
 * A transport in a process of its own, which sends back what it is sent. Its arguments are a link,
 * an address and a timeout in seconds. It prints its name, and then obeys lines of input:
 *
 * <pre>
 * echo PEER     has messages of several sizes sent back, and prints their paths or the failure
 * stream PEER   prints "streaming", and does the same until it fails
 * put PEER KEY  writes to a region twice, the second time under a grant, and prints the paths
 * stop          closes the transport, and prints what is left of it
 * </pre>
 */
public final class EchoPeer {
  private static final int SERVICE = 7;
  private static final long WAIT = TimeUnit.SECONDS.toNanos(40);
  private static final int[] SIZES = {0, 8, 5000, 60_000, 70_000, 3_000_000};

  private final Gpu gpu = TestGpus.open();
  private final BufferPool host = new BufferPool(SlabSource.HOST, 4 << 20, Long.MAX_VALUE);
  private final BufferPool shared = new BufferPool(new SharedSlabs(), 4 << 20, Long.MAX_VALUE);

  /** Host, shared, pinned and device memory. */
  final List<BufferPool> pools = List.of(host, shared, gpu.pinnedPool(), gpu.devicePool());

  final TestClock clock = new TestClock();
  final Transport transport;
  private final ExecutorService threads = Executors.newCachedThreadPool();

  EchoPeer(String link, String address, Duration timeout) throws IOException {
    transport =
        TestLinks.transport(
            "the peer at " + address,
            timeout,
            clock,
            List.of(
                link.equals("ucx")
                    ? UcxLink.open(
                        TestLinks.ucxOptions(
                            InetAddress.getByName(address), UcxOptions.Network.ANY))
                    : TestLinks.netty(address)));
    transport.serve(SERVICE, "echo", request -> threads.execute(() -> serve(request)));
  }

  public static void main(String[] args) throws Exception {
    SocketChannel.open().close(); // The JDK keeps a socket of its own from then on.
    Set<String> before = resources();
    EchoPeer peer = new EchoPeer(args[0], args[1], Duration.ofSeconds(Long.parseLong(args[2])));
    System.out.println(Base64.getEncoder().encodeToString(peer.transport.self().encode()));
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = input.readLine();
        line != null && !line.equals("stop");
        line = input.readLine()) {
      String[] words = line.split(" ", 3);
      if (words[0].equals("put")) {
        peer.put(decode(words[1]), Long.parseLong(words[2]));
        continue;
      }
      try {
        Map<String, Long> earlier = peer.transport.traffic().byPath("test");
        peer.echo(decode(words[1]), 1, 1);
        if (words[0].equals("stream")) {
          System.out.println("streaming");
        }
        while (words[0].equals("stream")) {
          peer.echo(decode(words[1]), 1, 1);
        }
        Map<String, Long> paths = peer.transport.traffic().byPath("test");
        paths.entrySet().removeAll(earlier.entrySet());
        System.out.println(paths.keySet());
      } catch (IOException e) {
        System.out.println(e.getMessage());
      }
    }
    peer.close();
    Set<String> left = resources();
    for (int i = 0; i < 200 && !before.containsAll(left); i++, left = resources()) {
      Thread.sleep(100);
    }
    left.removeAll(before);
    System.out.println("left: " + left);
  }

  static Peer decode(String line) throws IOException {
    return Peer.decode(Base64.getDecoder().decode(line));
  }

  /**
   * Echoes messages of all sizes concurrently, between one of this side's pools and one of the
   * peer's.
   */
  void echo(Peer other, int poolHere, int poolThere) throws IOException {
    List<PooledBuffer> buffers = new ArrayList<>();
    List<Transfer> transfers = new ArrayList<>();
    try (Mailbox mailbox = transport.open("test")) {
      for (int bytes : SIZES) {
        buffers.add(pools.get(poolHere).allocate(bytes));
        transfers.add(mailbox.receive(other, bytes + 1L, buffers.get(buffers.size() - 1)));
      }
      byte[] request = ByteBuffer.allocate(12).putLong(mailbox.id()).putInt(poolThere).array();
      try (RpcCall call = transport.call(other, SERVICE, request, 0, host, RpcCall.Listener.NONE)) {
        finish(List.of(call));
        long inbox = call.take().label().first();
        for (int bytes : SIZES) {
          try (PooledBuffer payload = pools.get(poolHere).allocate(bytes)) {
            payload.write(0, TransportFixture.pattern(bytes, mailbox.id()));
            transfers.add(mailbox.send(other, inbox, bytes, MessageLabel.NONE, payload));
          }
        }
      }
      finish(transfers);
      buffers.forEach(
          buffer -> TransportFixture.assertHolds(buffer, (int) buffer.length(), mailbox.id()));
    } finally {
      buffers.forEach(PooledBuffer::close);
    }
  }

  private void put(Peer other, long region) throws IOException, InterruptedException {
    try (Mailbox mailbox = transport.open("test");
        PooledBuffer source = host.allocate(8)) {
      for (int signal = 1; signal <= 2; signal++) {
        finish(List.of(mailbox.putAndSignal(other, region, 8, source, 8, 0, signal)));
        Thread.sleep(300);
      }
    }
    System.out.println(transport.traffic().byPath("test").keySet());
  }

  void close() throws InterruptedException {
    transport.close();
    threads.shutdown();
    threads.awaitTermination(WAIT, TimeUnit.NANOSECONDS);
    host.close();
    shared.close();
    gpu.close();
  }

  private void serve(RpcRequest request) {
    Peer from = request.from();
    long replyTo = ByteBuffer.wrap(request.bytes()).getLong();
    BufferPool pool = pools.get(ByteBuffer.wrap(request.bytes()).getInt(Long.BYTES));
    try (Mailbox mailbox = transport.open("echo")) {
      request.reply(new MessageLabel(mailbox.id(), 0));
      for (int bytes : SIZES) {
        try (PooledBuffer buffer = pool.allocate(bytes)) {
          finish(List.of(mailbox.receive(from, bytes, buffer)));
          finish(List.of(mailbox.send(from, replyTo, bytes + 1L, MessageLabel.NONE, buffer)));
        }
      }
    } catch (IOException seenByTheOtherSide) {
      System.err.println(seenByTheOtherSide);
    }
  }

  /** Waits for every transfer, also after one has failed. One that hangs ends the process. */
  private static void finish(List<Transfer> transfers) throws IOException {
    IOException failure = null;
    for (Transfer transfer : transfers) {
      try {
        assertThat(transfer.await(WAIT)).as("a transfer has ended").isTrue();
      } catch (IOException e) {
        failure = e;
      }
    }
    if (failure != null) {
      throw failure;
    }
  }

  /** Returns the process's threads, sockets, shared memory and temporary files. */
  private static Set<String> resources() throws IOException {
    Set<String> found =
        new TreeSet<>(List.of(new File(System.getProperty("java.io.tmpdir")).list()));
    Thread.getAllStackTraces().keySet().forEach(thread -> found.add(thread.getName()));
    found.removeAll(Set.of("JNA Cleaner", "process reaper")); // JNA's and the JDK's own.
    try {
      for (File task : new File("/proc/self/task").listFiles()) {
        if (Files.readString(task.toPath().resolve("comm")).startsWith("async")) {
          found.add("UCX's thread");
        }
      }
      for (File descriptor : new File("/proc/self/fd").listFiles()) {
        String target =
            Files.isSymbolicLink(descriptor.toPath())
                ? Files.readSymbolicLink(descriptor.toPath()).toString()
                : "";
        if (target.startsWith("socket:") || target.startsWith("/dev/shm")) {
          found.add(target);
        }
      }
    } catch (IOException e) {
      found.add("something that is just ending");
    }
    Files.readAllLines(Path.of("/proc/self/maps")).stream()
        .filter(line -> line.contains("SYSV") || line.contains("/dev/shm"))
        .forEach(found::add);
    return found;
  }
}
