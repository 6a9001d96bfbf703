package io.busbar.transport.internal.link.ucx;

import io.busbar.memory.internal.IsolatedClassLoader;
import io.busbar.memory.internal.NativeBindings;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Loads UCX's native libraries into the process, and Busbar's private copy of JUCX on top of them.
 */
public final class UcxLibrary {
  /**
   * The soname of UCX's top library. Once a UCX is loaded, the dynamic loader resolves this name to
   * it.
   */
  public static final String SONAME = "libucp.so.0";

  /** JUCX's native library is built against this minor version. */
  private static final int MIN_MINOR_VERSION = 18;

  private static final String LINK_PACKAGE = UcxLibrary.class.getPackageName() + ".jucx";
  private static final ClassLoader JUCX =
      new IsolatedClassLoader("busbar-jucx", "org.openucx", LINK_PACKAGE);

  /**
   * Settings that UCX reads once for the whole process, and only from the environment. A variable
   * that the operator has set is left alone.
   */
  private static final Map<String, String> ENVIRONMENT =
      Map.of(
          // The JVM uses SIGSEGV for null checks; UCX before 1.20 would trap it.
          "UCX_ERROR_SIGNALS", "",
          // Slabs are registered explicitly, so UCX need not patch the allocator to watch them.
          "UCX_MEM_EVENTS", "n",
          "UCX_WARN_UNUSED_ENV_VARS", "n",
          // UCX logs to standard output; Busbar reports failures itself.
          "UCX_LOG_LEVEL", "fatal");

  private static @Nullable String loadedVersion;

  private UcxLibrary() {}

  /**
   * Loads UCX from an installation prefix, or from the system if that is null. A process can hold
   * only one UCX, because its libraries find each other by soname. So if Busbar or the application
   * has already loaded one, that one is used.
   *
   * @return its version
   * @throws IOException that says why UCX cannot be used
   */
  public static synchronized String load(@Nullable Path home) throws IOException {
    if (loadedVersion != null) {
      return loadedVersion;
    }
    checkPlatform(System.getProperty("os.name"), System.getProperty("os.arch"));
    try {
      String own = PreloadedUcx.library();
      if (own == null) {
        ENVIRONMENT.forEach((variable, value) -> LibC.setenv(variable, value, 0));
      }
      String file = own != null ? own : home == null ? SONAME : libraryIn(home);
      open(file);
      int[] major = new int[1];
      int[] minor = new int[1];
      int[] patch = new int[1];
      Version.ucp_get_version(major, minor, patch);
      checkVersion(own != null ? "the job's own " + file : file, major[0], minor[0]);
      loadedVersion = major[0] + "." + minor[0] + "." + patch[0];
      return loadedVersion;
    } catch (LinkageError e) {
      throw new IOException("UCX cannot be loaded (" + firstLine(e) + ")", e);
    }
  }

  static UcxLink newLink(UcxOptions options) throws IOException {
    String version = load(options.home());
    try {
      return (UcxLink)
          JUCX.loadClass(LINK_PACKAGE + ".JucxLink")
              .getConstructor(UcxOptions.class, String.class)
              .newInstance(options, version);
    } catch (ReflectiveOperationException | LinkageError e) {
      Throwable cause = e instanceof InvocationTargetException call ? call.getTargetException() : e;
      throw new IOException("UCX " + version + " did not start (" + firstLine(cause) + ")", cause);
    }
  }

  /** Returns whether installing UCX could help this host. */
  public static boolean isPlatformSupported() {
    return suits(System.getProperty("os.name"), System.getProperty("os.arch"));
  }

  private static boolean suits(String system, String processor) {
    return system.equals("Linux") && processor.equals("amd64");
  }

  static void checkPlatform(String system, String processor) throws IOException {
    if (!suits(system, processor)) {
      throw new IOException(
          "UCX's Java binding is built for Linux on amd64, and this is "
              + system
              + " on "
              + processor);
    }
  }

  static void checkVersion(String file, int major, int minor) throws IOException {
    if (major != 1 || minor < MIN_MINOR_VERSION) {
      throw new IOException(
          file
              + " is UCX "
              + major
              + "."
              + minor
              + ", and Busbar needs 1."
              + MIN_MINOR_VERSION
              + " or later");
    }
  }

  private static void open(String file) throws IOException {
    try {
      NativeBindings.bindLocally(Version.class, file);
    } catch (UnsatisfiedLinkError e) {
      if (file.equals(SONAME)) {
        throw new IOException("the system has no UCX (" + SONAME + ")", e);
      }
      throw e;
    }
  }

  private static String libraryIn(Path home) throws IOException {
    for (String folder : List.of("lib", "lib64")) {
      Path file = home.toAbsolutePath().resolve(folder).resolve(SONAME);
      if (Files.exists(file)) {
        return file.toString();
      }
    }
    throw new IOException("there is no lib/" + SONAME + " in " + home.toAbsolutePath());
  }

  private static String firstLine(Throwable error) {
    return String.valueOf(error.getMessage()).lines().limit(2).collect(Collectors.joining(" "));
  }

  /** Bound separately from the other functions, which an unsupported version of UCX may lack. */
  private static final class Version {
    static native void ucp_get_version(int[] major, int[] minor, int[] patch);
  }
}
