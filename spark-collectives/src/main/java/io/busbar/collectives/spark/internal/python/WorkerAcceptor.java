package io.busbar.collectives.spark.internal.python;

import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.memory.internal.pool.SharedSlabs;
import io.busbar.plugin.internal.ExecutorRuntime;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import org.apache.spark.TaskContext;
import org.apache.spark.util.TaskCompletionListener;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The loopback port at which a Python worker shows its task's secret, and names the shared memory
 * of a new {@link WorkerSession}. No data passes here.
 *
 * <pre>
 * worker:   protocol (4 bytes) | task (8) | secret (32) | process (8) | segment (8), big-endian
 * executor: why it refuses, or nothing, as by writeUTF
 * </pre>
 */
final class WorkerAcceptor implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(WorkerAcceptor.class);

  /**
   * It changes with this greeting, a {@link RequestBuffer} or a {@link WorkerRequest}, and in
   * Python too.
   */
  private static final int PROTOCOL = 3;

  private static final int SECRET_BYTES = 32;
  private static final int MAX_CONNECTIONS = 4096;
  private static final int GREETING_MS = 30_000;

  private record Ticket(byte[] secret, PythonWorker worker) {}

  private final ExecutorRuntime runtime;
  private final ServerSocket server;
  private final SecureRandom random = new SecureRandom();
  private final Semaphore permits = new Semaphore(MAX_CONNECTIONS);

  /** By the id of the running task. */
  private final Map<Long, Ticket> tickets = new ConcurrentHashMap<>();

  WorkerAcceptor(ExecutorRuntime runtime) {
    this.runtime = runtime;
    try {
      server = new ServerSocket(0, MAX_CONNECTIONS, InetAddress.getLoopbackAddress());
    } catch (IOException e) {
      throw new UncheckedIOException("The executor cannot listen on loopback: " + e, e);
    }
    WorkerSession.start("accept", this::accept);
  }

  /** Returns the address, port, task and secret, which are good until the task ends. */
  String ticketFor(TaskContext task) {
    long id = task.taskAttemptId();
    Ticket ticket = tickets.computeIfAbsent(id, same -> newTicket(task));
    task.addTaskCompletionListener((TaskCompletionListener) ended -> tickets.remove(id));
    return String.join(
        " ",
        server.getInetAddress().getHostAddress(),
        String.valueOf(server.getLocalPort()),
        String.valueOf(id),
        HexFormat.of().formatHex(ticket.secret));
  }

  @Override
  public void close() throws IOException {
    server.close();
  }

  private Ticket newTicket(TaskContext task) {
    byte[] secret = new byte[SECRET_BYTES];
    random.nextBytes(secret);
    return new Ticket(secret, new PythonWorker(task, runtime));
  }

  private void accept() {
    try {
      while (true) {
        Socket socket = server.accept();
        if (permits.tryAcquire()) {
          WorkerSession.start("watch", () -> admit(socket));
        } else {
          socket.close();
        }
      }
    } catch (IOException e) {
      LOG.debug("The port for Python workers has closed.", e);
    }
  }

  private void admit(Socket socket) {
    try (socket) {
      socket.setSoTimeout(GREETING_MS);
      var in = new DataInputStream(socket.getInputStream());
      var out = new DataOutputStream(socket.getOutputStream());
      if (in.readInt() != PROTOCOL) {
        out.writeUTF("Busbar's Python package and its jar are of different releases.");
        return;
      }
      Ticket ticket = tickets.get(in.readLong());
      byte[] secret = in.readNBytes(SECRET_BYTES);
      long process = in.readLong();
      long segment = in.readLong();
      if (ticket == null || !MessageDigest.isEqual(secret, ticket.secret)) {
        out.writeUTF("The ticket is not that of a running task.");
        return;
      }
      try (PooledBuffer buffers = SharedSlabs.adopt(segment)) {
        if (buffers == null || buffers.length() < WorkerSession.BYTES) {
          out.writeUTF(
              "The executor cannot map its Python worker's memory. They must run as one user, in"
                  + " one IPC namespace.");
          return;
        }
        out.writeUTF("");
        new WorkerSession(ticket.worker, socket, buffers).serve(process);
      }
    } catch (IOException e) {
      LOG.debug("A connection for a Python worker has failed.", e);
    } finally {
      permits.release();
    }
  }
}
