package io.busbar.transport.internal.ucx;

import io.busbar.memory.internal.NativeCode;

/** The C library's calls that Java lacks. */
final class LibC {
  static final short POLLIN = 1;

  static {
    NativeCode.bind(LibC.class, "c");
  }

  private LibC() {}

  static native int setenv(String name, String value, int overwrite);

  static native int poll(long descriptors, long count, int timeoutMs);
}
