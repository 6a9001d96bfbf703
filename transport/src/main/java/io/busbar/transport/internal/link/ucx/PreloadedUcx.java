package io.busbar.transport.internal.link.ucx;

import io.busbar.memory.internal.NativeBindings;
import java.nio.charset.StandardCharsets;
import org.jspecify.annotations.Nullable;

/** Detects a UCX that the application has loaded itself, or is loading on another thread. */
final class PreloadedUcx {
  /** RTLD_LAZY and RTLD_NOLOAD. */
  private static final int ONLY_IF_LOADED = 1 | 4;

  private static final int RTLD_DI_ORIGIN = 6;
  private static final int MAX_PATH_BYTES = 4096;

  static {
    NativeBindings.bind(PreloadedUcx.class, "libdl.so.2");
  }

  private PreloadedUcx() {}

  /** Returns the name or path of that UCX's libucp, or null if the process has no UCX. */
  static @Nullable String library() {
    if (dlopen(UcxLibrary.SONAME, ONLY_IF_LOADED) != 0) {
      return UcxLibrary.SONAME;
    }
    // JUCX loads UCX's libraries bottom-up, starting with libucm.
    long lowest = dlopen("libucm.so.0", ONLY_IF_LOADED);
    byte[] folder = new byte[MAX_PATH_BYTES];
    return lowest == 0 || dlinfo(lowest, RTLD_DI_ORIGIN, folder) != 0
        ? null
        : new String(folder, StandardCharsets.UTF_8).trim() + "/" + UcxLibrary.SONAME;
  }

  private static native long dlopen(String file, int flags);

  private static native int dlinfo(long library, int request, byte[] answer);
}
