package io.busbar.transport.internal.link.ucx;

import io.busbar.memory.internal.NativeBindings;

/** The C library's calls that Java lacks. */
public final class LibC {
  public static final short POLLIN = 1;

  static {
    NativeBindings.bind(LibC.class, "c");
  }

  private LibC() {}

  static native int setenv(String name, String value, int overwrite);

  public static native int poll(long descriptors, long count, int timeoutMs);
}
