package io.busbar.transport.internal.rpc;

import io.busbar.transport.internal.RpcRequest;
import io.busbar.transport.internal.Transport;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The services of a process, by number. Thread-safe. */
public final class RpcServices {
  /** A running service. Its replies are counted under its purpose. */
  record Entry(String purpose, Consumer<RpcRequest> handler) {}

  private final Map<Long, Entry> byNumber = new ConcurrentHashMap<>();

  public Transport.Service add(long number, String purpose, Consumer<RpcRequest> handler) {
    var entry = new Entry(purpose, handler);
    if (byNumber.putIfAbsent(number, entry) != null) {
      throw new IllegalArgumentException("Service " + number + " is running already.");
    }
    return () -> byNumber.remove(number, entry);
  }

  @Nullable Entry find(long number) {
    return byNumber.get(number);
  }
}
