package io.busbar.transport.internal.link.ucx.jucx;

import io.busbar.memory.internal.IsolatedClassLoader;
import io.busbar.memory.internal.NativeBindings;
import io.busbar.memory.internal.RawMemory;
import io.busbar.transport.internal.link.ucx.UcxLibrary;
import java.io.IOException;
import java.lang.reflect.Field;
import org.openucx.jucx.NativeLibs;
import org.openucx.jucx.ucp.UcpContext;
import org.openucx.jucx.ucp.UcpWorker;
import org.openucx.jucx.ucp.UcpWorkerParams;

/** Loads JUCX, and does what its classes have no method for. */
final class Jucx {
  private static final int THREAD_MODE_SERIALIZED = 1;

  /** The bits of the mask in {@code ucp_worker_attr_t}, and its one flag for an address. */
  private static final long QUERY_THREAD_MODE = 1;

  private static final long QUERY_ADDRESS = 1 << 1 | 1 << 2;
  private static final long NETWORK_ONLY = 1;

  private static boolean loaded;

  private Jucx() {}

  /** Needs UCX in the process. */
  static synchronized void load() throws IOException {
    if (!loaded) {
      NativeBindings.bindLocally(Ucp.class, UcxLibrary.SONAME);
      try {
        NativeLibs.load();
      } finally {
        ((IsolatedClassLoader) Jucx.class.getClassLoader()).deleteUnpacked();
      }
      loaded = true;
    }
  }

  /**
   * Makes a worker that threads use in turn, for which UCX flushes a thread's writes to the card.
   * JUCX offers only a worker for one thread, and one that takes a lock in every call.
   */
  static UcpWorker newSerializedWorker(UcpContext context) {
    UcpWorkerParams parameters = new UcpWorkerParams().requestThreadSafety();
    try {
      field(UcpWorkerParams.class, "threadMode").setInt(parameters, THREAD_MODE_SERIALIZED);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("JUCX has no thread mode", e);
    }
    return context.newWorker(parameters);
  }

  static boolean isSerialized(long worker) {
    return (int) query(worker, QUERY_THREAD_MODE, 0)[1] == THREAD_MODE_SERIALIZED;
  }

  static byte[] addressOf(long worker, boolean networkOnly) {
    long[] attributes = query(worker, QUERY_ADDRESS, networkOnly ? NETWORK_ONLY : 0);
    byte[] address = new byte[(int) attributes[3]];
    RawMemory.view(attributes[2], address.length).get(address);
    Ucp.ucp_worker_release_address(worker, attributes[2]);
    return address;
  }

  /** Returns the mask; the thread mode and the flags, an int each; an address; and its length. */
  private static long[] query(long worker, long mask, long addressFlags) {
    long[] attributes = {mask, addressFlags << Integer.SIZE, 0, 0};
    Ucp.check(Ucp.ucp_worker_query(worker, attributes));
    return attributes;
  }

  /** Asks the kernel, because JUCX forgets its temporary folder once it has loaded. */
  private static Field field(Class<?> owner, String name) throws NoSuchFieldException {
    Field field = owner.getDeclaredField(name);
    field.setAccessible(true);
    return field;
  }
}
