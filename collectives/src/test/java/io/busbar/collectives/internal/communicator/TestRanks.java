package io.busbar.collectives.internal.communicator;

import static org.assertj.core.api.Assertions.assertThat;

import com.esotericsoftware.kryo.Kryo;
import com.esotericsoftware.kryo.io.Input;
import com.esotericsoftware.kryo.io.Output;
import io.busbar.collectives.CollectiveException;
import io.busbar.collectives.Communicator;
import io.busbar.collectives.internal.group.CallListener;
import io.busbar.collectives.internal.group.CollectiveCall;
import io.busbar.collectives.internal.group.Group;
import io.busbar.collectives.internal.group.GroupCoordinator;
import io.busbar.collectives.internal.group.MessageCounts;
import io.busbar.collectives.internal.group.RankEndpoint;
import io.busbar.collectives.internal.group.RankResources;
import io.busbar.collectives.internal.schedule.Algorithm;
import io.busbar.collectives.internal.schedule.CostModel;
import io.busbar.collectives.internal.schedule.Topology;
import io.busbar.collectives.internal.schedule.Tuning;
import io.busbar.collectives.internal.shm.ShmRingBuffers;
import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.cuda.TestGpus;
import io.busbar.memory.internal.pool.BufferPool;
import io.busbar.memory.internal.pool.SharedSlabs;
import io.busbar.transport.internal.InProcessNetwork;
import io.busbar.transport.internal.Mailbox;
import io.busbar.transport.internal.Peer;
import io.busbar.transport.internal.TestLinks;
import io.busbar.transport.internal.TrafficCounters;
import io.busbar.transport.internal.Transport;
import io.busbar.transport.internal.TransportOptions;
import io.busbar.transport.internal.shard.ShardedTransport;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.IntStream;

/** Runs ranks as threads, two to a transport, over a network that reorders and delays messages. */
public final class TestRanks {
  /** What a rank does below its communicator, which it must not use. */
  public interface EngineWork {
    void run(Group group, Mailbox mailbox, RankResources resources) throws Exception;
  }

  interface Work<R> {
    R run(Communicator comm) throws Exception;
  }

  /** What a rank checks for itself. */
  interface Check {
    void run(Communicator comm) throws Exception;
  }

  /** Tiny chunks and slots, so that small tests reach their edges. */
  static Tuning tiny(Algorithm algorithm) {
    return new Tuning(algorithm, false, 64, 32, 128, 128, 1024);
  }

  /** A real link to use instead. */
  public TestLinks.Source links;

  Tuning tuning = tiny(Algorithm.AUTO);
  public int ranksPerExecutor = 2;
  boolean hasGpu = true;

  /** Whether the ranks of a host, which has two executors, may lease their memory to each other. */
  boolean sharesGpuMemory;

  /** Whether device memory may still be held when the ranks have ended. */
  boolean keepsDeviceMemory;

  final LongAdder leasedBytes = new LongAdder();

  /** How many executors can map each other's memory; with 0 there are no pipes. */
  public int executorsPerDomain;

  /** With null, the first group measures its own. */
  final AtomicReference<CostModel> costs = new AtomicReference<>(new CostModel(2, 20_000, 15_000));

  final LongAdder shmBytes = new LongAdder();

  /** The paths that carried bytes. */
  final Set<String> paths = new TreeSet<>();

  final BufferPool host = new BufferPool(new SharedSlabs(), 1 << 20, Long.MAX_VALUE);
  Gpu gpu = TestGpus.open();
  public volatile boolean cancelled;

  /** The network, the transports and the mailboxes of the current run. */
  InProcessNetwork network;

  final List<Transport> transports = new ArrayList<>();
  final List<Mailbox> mailboxes = new ArrayList<>();
  private final List<TestGroup> groups = new ArrayList<>();
  private long seed;

  /** Runs the same work on all ranks, and throws what the first has thrown. */
  public void checkEngine(int size, EngineWork work) throws Exception {
    check(
        size,
        comm -> {
          int rank = comm.rank();
          work.run(
              groups.get(rank).withOwnCoordinator(),
              mailboxes.get(rank),
              new TestResources(transports.get(rank / ranksPerExecutor)));
        });
  }

  void check(int size, Check check) throws Exception {
    List<Object> outcomes =
        run(
            size,
            comm -> {
              check.run(comm);
              return null;
            });
    for (Object outcome : outcomes) {
      if (outcome != null) {
        throw (Exception) outcome;
      }
    }
  }

  /** Checks that some rank fails, and that each one that does says all these things. */
  void assertFails(int size, Check mismatch, String... parts) throws Exception {
    List<Object> outcomes =
        run(
            size,
            comm -> {
              mismatch.run(comm);
              return null;
            });
    assertAllFailed(outcomes.stream().filter(Objects::nonNull).toList(), parts);
  }

  static void assertAllFailed(List<Object> outcomes, String... parts) {
    assertThat(outcomes)
        .isNotEmpty()
        .allSatisfy(
            outcome ->
                assertThat((Throwable) outcome)
                    .isInstanceOf(CollectiveException.class)
                    .hasMessageContainingAll(parts));
  }

  /** Returns each rank's result, or what it threw. */
  List<Object> run(int size, Work<?> work) throws Exception {
    transports.clear();
    mailboxes.clear();
    groups.clear();
    List<Group.Address> addresses = new ArrayList<>();
    List<RankEndpoint> endpoints = new ArrayList<>();
    Map<String, GroupCoordinator> coordinators = new ConcurrentHashMap<>();
    ExecutorService threads = Executors.newFixedThreadPool(size);
    network = new InProcessNetwork(++seed);
    network.maxDelayMicros = 200;
    try {
      for (int rank = 0; rank < size; rank++) {
        if (rank % ranksPerExecutor == 0) {
          var options =
              new TransportOptions(
                  "executor " + transports.size(),
                  Duration.ofSeconds(30),
                  TestLinks.WORKERS,
                  new TransportOptions.Thresholds(tuning.slotBytes() + 32, tuning.slotBytes() / 2));
          transports.add(
              new ShardedTransport(
                  options, List.of(links != null ? links.open() : network.newLink("in-process"))));
        }
        Transport transport = transports.get(rank / ranksPerExecutor);
        endpoints.add(new TestResources(transport).openEndpoint());
        mailboxes.add(endpoints.get(rank).mailbox());
        addresses.add(new Group.Address(transport.self(), mailboxes.get(rank).id()));
      }
      long[] inboxes = endpoints.stream().mapToLong(RankEndpoint::inboxName).toArray();
      for (int rank = 0; rank < size; rank++) {
        groups.add(new TestGroup("the test", rank, addresses, inboxes, coordinators));
      }
      List<Future<Object>> outcomes = new ArrayList<>();
      for (int rank = 0; rank < size; rank++) {
        var scope = new TaskScope(new TestResources(transports.get(rank / ranksPerExecutor)));
        Communicator comm = scope.open(groups.get(rank), endpoints.get(rank));
        outcomes.add(threads.submit(() -> runRank(scope, comm, work)));
      }
      List<Object> results = new ArrayList<>();
      for (Future<Object> outcome : outcomes) {
        results.add(outcome.get(100L * TestLinks.PATIENCE, TimeUnit.SECONDS));
      }
      transports.forEach(transport -> paths.addAll(transport.traffic().byPath("test").keySet()));
      transports.forEach(Transport::close);
      for (int i = 0; i < 100 && host.usedBytes() + gpu.devicePool().usedBytes() > 0; i++) {
        Thread.sleep(10); // The courier may be in the middle of a delivery.
      }
      assertThat(host.leaks()).isEmpty();
      assertThat(keepsDeviceMemory ? List.of() : gpu.devicePool().leaks()).isEmpty();
      return results;
    } finally {
      transports.forEach(Transport::close);
      network.close();
      threads.shutdownNow();
      host.trim();
    }
  }

  private static Object runRank(TaskScope scope, Communicator comm, Work<?> work) throws Exception {
    try {
      Object result = work.run(comm);
      scope.close();
      return result;
    } catch (RuntimeException e) {
      scope.abort(e.toString());
      return e;
    } catch (Exception | Error e) {
      scope.abort(e.toString());
      throw e;
    } finally {
      scope.close();
    }
  }

  private final class TestResources implements RankResources, CallListener {
    @Override
    public CallListener listener() {
      return this;
    }

    @Override
    public void began(long nanos) {}

    @Override
    public void ended(CollectiveCall call, long payloadBytes, long startNanos, long endNanos) {}

    private final Transport transport;

    TestResources(Transport transport) {
      this.transport = transport;
    }

    @Override
    public Tuning tuning() {
      return tuning;
    }

    @Override
    public RankEndpoint openEndpoint() {
      return new RankEndpoint(
          transport.open("test"), executorsPerDomain > 0 ? ShmRingBuffers.newInbox() : null);
    }

    @Override
    public void countSharedMemory(long inExecutor, long betweenExecutors) {
      shmBytes.add(inExecutor + betweenExecutors);
    }

    @Override
    public void countPolled(long bytes) {
      transport.traffic().add("test", TrafficCounters.POLLED, bytes);
    }

    @Override
    public void countLeased(long bytes) {
      leasedBytes.add(bytes);
    }

    @Override
    public Codec newCodec() {
      Kryo kryo = new Kryo();
      return new Codec() {
        @Override
        public byte[] encode(Object value) {
          Output out = new Output(64, -1);
          kryo.writeClassAndObject(out, value);
          return out.toBytes();
        }

        @Override
        public Object decode(byte[] bytes) {
          return kryo.readClassAndObject(new Input(bytes));
        }
      };
    }

    @Override
    public boolean hasGpu() {
      return hasGpu;
    }

    @Override
    public Gpu gpu() {
      return gpu;
    }

    @Override
    public BufferPool poolOf(MemoryKind kind) {
      return switch (kind) {
        case HOST -> host;
        case PINNED -> gpu.pinnedPool();
        case DEVICE -> gpu.devicePool();
      };
    }
  }

  private final class TestGroup implements Group {
    private final String name;
    private final int rank;
    private final List<Address> addresses;
    private final long[] inboxes;
    private final Map<String, GroupCoordinator> coordinators;
    private final GroupCoordinator coordinator;
    private final Topology topology;

    TestGroup(
        String name,
        int rank,
        List<Address> addresses,
        long[] inboxes,
        Map<String, GroupCoordinator> coordinators) {
      this.name = name;
      this.rank = rank;
      this.addresses = addresses;
      this.inboxes = inboxes;
      this.coordinators = coordinators;
      coordinator = coordinators.computeIfAbsent(name, n -> new GroupCoordinator(addresses.size()));
      List<Peer> peers = transports.stream().map(Transport::self).toList();
      int[] executors =
          addresses.stream().mapToInt(address -> peers.indexOf(address.peer())).toArray();
      int[] hosts = Arrays.stream(executors).map(executor -> executor / 2).toArray();
      int[] domains = sharesGpuMemory ? hosts : IntStream.range(0, hosts.length).toArray();
      topology =
          hasGpu
              ? Topology.of(executors, hosts, true, new int[hosts.length], domains)
              : Topology.withoutGpus(executors, hosts, true);
    }

    /** For calls that the communicator does not make, and so must not hear of in a long wait. */
    TestGroup withOwnCoordinator() {
      return new TestGroup("the engine's test", rank, addresses, inboxes, coordinators);
    }

    @Override
    public String name() {
      return name;
    }

    @Override
    public int rank() {
      return rank;
    }

    @Override
    public int size() {
      return addresses.size();
    }

    @Override
    public Topology topology() {
      return topology;
    }

    @Override
    public Address addressOf(int other) {
      return addresses.get(other);
    }

    @Override
    public long[] inboxes() {
      return IntStream.range(0, size())
          .mapToLong(other -> domainOf(other) == domainOf(rank) ? inboxes[other] : 0)
          .toArray();
    }

    private int domainOf(int member) {
      return topology.executors()[member] / Math.max(1, executorsPerDomain);
    }

    @Override
    public String describe(int other) {
      return GroupCoordinator.describe(other, null);
    }

    @Override
    public CostModel agreeOnCosts(CostModel measured) {
      return costs.updateAndGet(known -> known != null ? known : measured);
    }

    @Override
    public void checkNotCancelled() throws IOException {
      if (cancelled) {
        throw new IOException("the task was cancelled.");
      }
    }

    @Override
    public WaitCheck watch(
        CollectiveCall call, int awaitedRank, SendsInDoubt sends, MessageCounts messageCounts) {
      return mayHaveLost -> {
        checkNotCancelled();
        String failure = coordinator.waiting(rank, call, sends.get(), messageCounts).failure();
        if (failure != null) {
          throw new IOException(failure);
        }
      };
    }

    @Override
    public Group part(
        int splitNumber, int color, int[] ranks, long[] partMailboxes, long[] partInboxes) {
      return new TestGroup(
          "color " + color + " of split #" + splitNumber + " in " + name,
          Arrays.stream(ranks).boxed().toList().indexOf(rank),
          IntStream.range(0, ranks.length)
              .mapToObj(i -> new Address(addresses.get(ranks[i]).peer(), partMailboxes[i]))
              .toList(),
          partInboxes,
          coordinators);
    }

    @Override
    public void closing(List<CollectiveCall> lastCalls) {
      coordinator.closing(rank, lastCalls);
    }

    @Override
    public String leave(
        List<CollectiveCall> lastCalls, MessageCounts messageCounts, String failure) {
      return coordinator.leave(rank, lastCalls, messageCounts, failure);
    }
  }
}
