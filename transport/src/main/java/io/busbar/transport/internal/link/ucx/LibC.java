package io.busbar.transport.internal.link.ucx;

import io.busbar.memory.internal.NativeBindings;

/** JNA bindings for C library functions that Java does not expose. */
public final class LibC {
  public static final short POLLIN = 1;

  static {
    NativeBindings.bind(LibC.class, "c");
  }

  private LibC() {}

  static native int setenv(String name, String value, int overwrite);

  public static native int poll(long descriptors, long count, int timeoutMs);
}
