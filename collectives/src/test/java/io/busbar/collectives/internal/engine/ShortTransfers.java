package io.busbar.collectives.internal.engine;

import io.busbar.transport.internal.Peer;
import io.busbar.transport.internal.PolledSocket;
import io.busbar.transport.internal.PolledSockets;
import java.io.IOException;
import java.util.Random;

/** Sockets whose reads and writes each move at most a few bytes. */
record ShortTransfers(PolledSockets sockets) implements PolledSockets {
  private static final int MAX_BYTES = 13;

  @Override
  public boolean reach(Peer peer) {
    return sockets.reach(peer);
  }

  @Override
  public PolledSocket connect(Peer to, long mailbox, int tag) {
    return shortened(sockets.connect(to, mailbox, tag));
  }

  @Override
  public PolledSocket accept(Peer from, int tag) {
    return shortened(sockets.accept(from, tag));
  }

  @Override
  public void close() {
    sockets.close();
  }

  private static PolledSocket shortened(PolledSocket socket) {
    var random = new Random(1);
    return new PolledSocket() {
      @Override
      public int read(long address, int maxBytes) throws IOException {
        return socket.read(address, Math.min(maxBytes, 1 + random.nextInt(MAX_BYTES)));
      }

      @Override
      public int write(long address, int maxBytes) throws IOException {
        return socket.write(address, Math.min(maxBytes, 1 + random.nextInt(MAX_BYTES)));
      }
    };
  }
}
