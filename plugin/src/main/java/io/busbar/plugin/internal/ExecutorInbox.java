package io.busbar.plugin.internal;

import java.io.IOException;
import java.io.Serializable;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.apache.spark.SparkEnv;
import org.apache.spark.rpc.RpcEndpointRef;
import org.apache.spark.rpc.RpcEnv;
import org.apache.spark.rpc.ThreadSafeRpcEndpoint;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerExecutorRemoved;
import scala.PartialFunction;
import scala.runtime.AbstractPartialFunction;
import scala.runtime.BoxedUnit;

/**
 * Receives the messages that the driver sends with {@link BusbarDriverPlugin#send}. Spark's plugin
 * API lets only executors call the driver, so this is an endpoint of Spark's own RPC. The driver
 * reaches it over the connection that the executor has opened.
 */
final class ExecutorInbox implements ThreadSafeRpcEndpoint {
  private static final String NAME_PREFIX = "busbar-inbox-";

  /** The driver's references to the inboxes of live executors. */
  static final class Directory extends SparkListener {
    private final Map<String, RpcEndpointRef> inboxes = new ConcurrentHashMap<>();

    void add(RpcEndpointRef inbox) {
      inboxes.put(inbox.name().substring(NAME_PREFIX.length()), inbox);
    }

    void send(String executorId, Serializable message) throws IOException {
      RpcEndpointRef inbox = inboxes.get(executorId);
      if (inbox != null) {
        inbox.send(RpcCodec.encode(message));
      }
    }

    @Override
    public void onExecutorRemoved(SparkListenerExecutorRemoved removed) {
      inboxes.remove(removed.executorId());
    }
  }

  private final RpcEnv rpcEnv;
  private final Consumer<Object> handler;

  private ExecutorInbox(RpcEnv rpcEnv, Consumer<Object> handler) {
    this.rpcEnv = rpcEnv;
    this.handler = handler;
  }

  /** Returns the reference that the driver needs. Spark stops the endpoint with the executor. */
  static RpcEndpointRef open(SparkEnv env, Consumer<Object> handler) {
    return env.rpcEnv()
        .setupEndpoint(NAME_PREFIX + env.executorId(), new ExecutorInbox(env.rpcEnv(), handler));
  }

  @Override
  public RpcEnv rpcEnv() {
    return rpcEnv;
  }

  @Override
  public PartialFunction<Object, BoxedUnit> receive() {
    return new AbstractPartialFunction<>() {
      @Override
      public boolean isDefinedAt(Object message) {
        return message instanceof byte[];
      }

      @Override
      public BoxedUnit apply(Object message) {
        try {
          handler.accept(RpcCodec.decode(message));
        } catch (IOException | ClassNotFoundException e) {
          throw new IllegalStateException("Busbar cannot read a message from the driver.", e);
        }
        return BoxedUnit.UNIT;
      }
    };
  }
}
