package io.busbar.transport.internal.ucx;

import io.busbar.memory.internal.NativeCode;
import io.busbar.memory.internal.RawMemory;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.openucx.jucx.NativeLibs;
import org.openucx.jucx.ucp.UcpEndpoint;
import org.slf4j.LoggerFactory;

/** Loads UCX into the process, and makes the calls that JUCX lacks. */
public final class UcxLibrary {
  private static final String SONAME = "libucp.so.0";

  /** JUCX's native half is built against this release. */
  private static final int MIN_MINOR_VERSION = 18;

  /** The layout of {@code ucp_ep_attr_t}: a mask, a name and two socket addresses come first. */
  private static final int EP_ATTR_TRANSPORTS = 8 + 32 + 128 + 128;

  private static final int EP_ATTR_BYTES = 512;
  private static final long EP_ATTR_FIELD_TRANSPORTS = 1 << 3;
  private static final int TRANSPORT_ENTRY_BYTES = 16;
  private static final int MAX_LANES = 64;

  private static final Pattern UNPACKED = Pattern.compile("(?m)(/.*/jucx\\d+)/libjucx_amd64\\.so$");

  /** UCX reads these from the environment alone. What the operator has set there is kept. */
  private static final Map<String, String> ENVIRONMENT =
      Map.of(
          // The JVM uses SIGSEGV for null checks; UCX before 1.20 would trap it.
          "UCX_ERROR_SIGNALS", "",
          // Slabs are registered explicitly, so UCX need not patch the allocator to watch them.
          "UCX_MEM_EVENTS", "n",
          // Without it, asking to hear of dead peers silently turns shared memory off.
          "UCX_MM_ERROR_HANDLING", "y",
          "UCX_KEEPALIVE_INTERVAL", "1s",
          "UCX_TCP_TX_SEG_SIZE", "256k",
          "UCX_TCP_RX_SEG_SIZE", "256k",
          "UCX_WARN_UNUSED_ENV_VARS", "n",
          // UCX logs to standard output; Busbar reports failures itself.
          "UCX_LOG_LEVEL", "fatal");

  private static @Nullable String loadedVersion;

  private UcxLibrary() {}

  /**
   * Loads UCX from a prefix, or from the system if that is null. A process holds one UCX, so later
   * calls get the first.
   *
   * @return its version
   * @throws IOException that says why UCX cannot be used
   */
  public static synchronized String load(@Nullable Path home) throws IOException {
    if (loadedVersion != null) {
      return loadedVersion;
    }
    checkPlatform(System.getProperty("os.name"), System.getProperty("os.arch"));
    String file = home == null ? SONAME : libraryIn(home);
    try {
      ENVIRONMENT.forEach(UcxLibrary::setDefault);
      open(file);
      int[] major = new int[1];
      int[] minor = new int[1];
      int[] patch = new int[1];
      Ucp.Version.ucp_get_version(major, minor, patch);
      String version = major[0] + "." + minor[0] + "." + patch[0];
      checkVersion(file, major[0], minor[0]);
      NativeCode.bind(Ucp.class, file);
      NativeLibs.load();
      deleteUnpackedLibrary();
      loadedVersion = version;
      return version;
    } catch (LinkageError e) {
      throw new IOException("UCX cannot be loaded (" + firstLine(e) + ")", e);
    }
  }

  static void checkPlatform(String system, String processor) throws IOException {
    if (!system.equals("Linux") || !processor.equals("amd64")) {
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

  static void setDefault(String variable, String value) {
    LibC.setenv(variable, value, 0);
  }

  /** JUCX unpacks its native half and deletes it at exit, which a killed executor never reaches. */
  private static void deleteUnpackedLibrary() {
    try {
      Matcher mapped =
          UNPACKED.matcher(
              Files.readString(Path.of("/proc/self/maps"), StandardCharsets.ISO_8859_1));
      if (mapped.find()) {
        Files.deleteIfExists(Path.of(mapped.group()));
        Files.deleteIfExists(Path.of(mapped.group(1)));
      }
    } catch (IOException e) {
      LoggerFactory.getLogger(UcxLibrary.class).debug("JUCX's library stays until the exit", e);
    }
  }

  /** Returns the UCX transport of each of an endpoint's lanes; the first carries its messages. */
  static List<String> lanes(UcpEndpoint endpoint) {
    ByteBuffer entries =
        ByteBuffer.allocateDirect(MAX_LANES * TRANSPORT_ENTRY_BYTES).order(ByteOrder.nativeOrder());
    long[] attributes = new long[EP_ATTR_BYTES / Long.BYTES];
    int transports = EP_ATTR_TRANSPORTS / Long.BYTES;
    attributes[0] = EP_ATTR_FIELD_TRANSPORTS;
    attributes[transports] = RawMemory.addressOf(entries);
    attributes[transports + 1] = MAX_LANES;
    attributes[transports + 2] = TRANSPORT_ENTRY_BYTES;
    boolean known = Ucp.ucp_ep_query(endpoint.getNativeId(), attributes) == Ucp.OK;
    return IntStream.range(0, known ? (int) attributes[transports + 1] : 0)
        .mapToObj(lane -> NativeCode.stringAt(entries.getLong(lane * TRANSPORT_ENTRY_BYTES)))
        .toList();
  }

  private static void open(String file) throws IOException {
    try {
      NativeCode.bind(Ucp.Version.class, file);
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
}
