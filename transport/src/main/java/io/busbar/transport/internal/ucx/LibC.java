package io.busbar.transport.internal.ucx;

import com.sun.jna.Native;
import com.sun.jna.Platform;

/** The C library's calls that Java lacks. */
final class LibC {
  static final short POLLIN = 1;

  static {
    Native.register(LibC.class, Platform.C_LIBRARY_NAME);
  }

  private LibC() {}

  static native int setenv(String name, String value, int overwrite);

  static native int poll(long descriptors, long count, int timeoutMs);
}
