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

/** Loads JUCX's native library, and adds the worker functions that JUCX does not expose. */
final class Jucx {
  private static final int THREAD_MODE_SERIALIZED = 1;

  /** Bits of the field mask of {@code ucp_worker_attr_t}, and UCP_WORKER_ADDRESS_FLAG_NET_ONLY. */
  private static final long QUERY_THREAD_MODE = 1;

  private static final long QUERY_ADDRESS = 1 << 1 | 1 << 2;
  private static final long NETWORK_ONLY = 1;

  private static boolean loaded;

  private Jucx() {}

  /** UCX must already be loaded. */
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
   * Creates a worker in UCS_THREAD_MODE_SERIALIZED: threads may use it one at a time, and UCX
   * flushes each thread's writes to the NIC. JUCX offers only the single-thread mode, and the
   * multi-thread mode that takes a lock in every call.
   */
  static UcpWorker newSerializedWorker(UcpContext context) {
    UcpWorkerParams parameters = new UcpWorkerParams().requestThreadSafety();
    try {
      Field threadMode = UcpWorkerParams.class.getDeclaredField("threadMode");
      threadMode.setAccessible(true);
      threadMode.setInt(parameters, THREAD_MODE_SERIALIZED);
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

  /**
   * Returns a {@code ucp_worker_attr_t} as four longs: the field mask; the thread mode and the
   * address flags, an int each; the address; and its length.
   */
  private static long[] query(long worker, long mask, long addressFlags) {
    long[] attributes = {mask, addressFlags << Integer.SIZE, 0, 0};
    Ucp.check(Ucp.ucp_worker_query(worker, attributes));
    return attributes;
  }
}
