package io.busbar.collectives.internal;

import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.collectives.Communicator;
import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.FakeCudaDriver;
import io.busbar.memory.internal.Gpu;
import io.busbar.memory.internal.Pool;
import io.busbar.memory.internal.SharedSlabs;
import io.busbar.transport.internal.InProcessNetwork;
import io.busbar.transport.internal.LinkTransport;
import io.busbar.transport.internal.Mailbox;
import io.busbar.transport.internal.TestLinks;
import io.busbar.transport.internal.Transport;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/** Runs ranks as threads, two to a transport, over a network that reorders their messages. */
final class TestRanks implements Memory {
  interface Work<R> {
    R run(Communicator comm) throws Exception;
  }

  /** Tiny windows and thresholds, so that small tests reach their edges. */
  static final Planner PLANNER = new Planner(64, 128, 1024);

  /** A real link to use instead. */
  TestLinks.Source links;

  Planner planner = PLANNER;

  /** The paths that carried bytes. */
  final Set<String> paths = new TreeSet<>();

  final FakeCudaDriver driver = new FakeCudaDriver();
  private final Gpu gpu = new Gpu(driver, Duration.ofSeconds(30));
  private final Pool host = new Pool(new SharedSlabs(), 1 << 20, Long.MAX_VALUE);

  @Override
  public boolean hasGpu() {
    return true;
  }

  @Override
  public Pool poolOf(MemoryKind kind) {
    return switch (kind) {
      case HOST -> host;
      case PINNED -> gpu.pinnedPool();
      case DEVICE -> gpu.devicePool();
    };
  }

  /** Returns each rank's result, or what it threw. */
  List<Object> run(int size, Work<?> work) throws Exception {
    Roster roster = new Roster(size);
    List<Transport> transports = new ArrayList<>();
    List<Mailbox> mailboxes = new ArrayList<>();
    List<Group.Address> addresses = new ArrayList<>();
    ExecutorService threads = Executors.newFixedThreadPool(size);
    try (InProcessNetwork network = new InProcessNetwork(size)) {
      for (int rank = 0; rank < size; rank++) {
        if (rank % 2 == 0) {
          transports.add(
              new LinkTransport(
                  new LinkTransport.Options("executor " + rank / 2, Duration.ofSeconds(30), true),
                  List.of(links != null ? links.open() : network.newLink("in-process"))));
        }
        mailboxes.add(transports.get(rank / 2).open("test"));
        addresses.add(new Group.Address(transports.get(rank / 2).self(), mailboxes.get(rank).id()));
      }
      List<Future<Object>> outcomes = new ArrayList<>();
      for (int rank = 0; rank < size; rank++) {
        var comm =
            new GroupCommunicator(
                new TestGroup(rank, addresses, roster), mailboxes.get(rank), this, planner);
        outcomes.add(
            threads.submit(
                () -> {
                  try (comm) {
                    return work.run(comm);
                  } catch (RuntimeException e) {
                    return e;
                  } finally {
                    comm.closeBuffers();
                  }
                }));
      }
      List<Object> results = new ArrayList<>();
      for (Future<Object> outcome : outcomes) {
        results.add(outcome.get(60, TimeUnit.SECONDS));
      }
      transports.forEach(transport -> paths.addAll(transport.traffic().byPath("test").keySet()));
      transports.forEach(Transport::close);
      assertThat(host.leaks()).isEmpty();
      assertThat(gpu.devicePool().leaks()).isEmpty();
      return results;
    } finally {
      threads.shutdownNow();
    }
  }

  private record TestGroup(int rank, List<Address> addresses, Roster roster) implements Group {
    @Override
    public String name() {
      return "the test";
    }

    @Override
    public int size() {
      return addresses.size();
    }

    @Override
    public Address addressOf(int other) {
      return addresses.get(other);
    }

    @Override
    public String describe(int other) {
      return Roster.describe(other, null);
    }

    @Override
    public void whileWaiting(Call call, int awaitedRank, long waitedNanos) throws IOException {
      String failure = roster.waiting(rank, call).failure();
      if (failure != null) {
        throw new IOException(failure);
      }
    }

    @Override
    public void leave(Call lastCall, String failure) {
      roster.leave(rank, lastCall, failure);
    }
  }
}
