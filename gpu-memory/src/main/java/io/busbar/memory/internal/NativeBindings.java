package io.busbar.memory.internal;

import java.lang.reflect.InvocationTargetException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/**
 * Binds a class's {@code native} methods to a C library, through Busbar's private copy of JNA.
 * JNA's own types are not visible to callers, so a bound method may take only primitives, arrays
 * and strings.
 */
public final class NativeBindings {
  private static final IsolatedClassLoader JNA =
      new IsolatedClassLoader("busbar-jna", "com.sun.jna");

  private static final int RTLD_NOW = 2;
  private static final Map<Class<?>, Boolean> BIND_RESULTS = new ConcurrentHashMap<>();

  private NativeBindings() {}

  /**
   * Binds each native method of a class to the library's function of that name.
   *
   * @param library a file, or a name that the system's loader finds
   * @throws LinkageError if the library or a function is missing
   */
  public static void bind(Class<?> methods, String library) {
    bind(methods, library, Map.of());
  }

  /**
   * Like {@link #bind}, but opens the library with RTLD_NOW and without RTLD_GLOBAL. Its symbols
   * then do not shadow those of another version that the process loads later, and an unresolved
   * symbol is an error at once.
   */
  public static void bindLocally(Class<?> methods, String library) {
    bind(methods, library, Map.of("open-flags", RTLD_NOW));
  }

  /**
   * Calls {@link #bindLocally} with each library until one loads, and returns whether any did. The
   * result is cached for the class.
   */
  public static boolean bindAny(Class<?> methods, String... libraries) {
    return BIND_RESULTS.computeIfAbsent(
        methods, same -> Stream.of(libraries).anyMatch(library -> tryToBind(methods, library)));
  }

  private static boolean tryToBind(Class<?> methods, String library) {
    try {
      bindLocally(methods, library);
      return true;
    } catch (LinkageError missing) {
      return false;
    }
  }

  private static void bind(Class<?> methods, String library, Map<String, ?> options) {
    try {
      Class<?> libraries = JNA.loadClass("com.sun.jna.NativeLibrary");
      JNA.loadClass("com.sun.jna.Native")
          .getMethod("register", Class.class, libraries)
          .invoke(
              null,
              methods,
              libraries
                  .getMethod("getInstance", String.class, Map.class)
                  .invoke(null, library, options));
    } catch (InvocationTargetException e) {
      throw e.getCause() instanceof LinkageError error
          ? error
          : new LinkageError(library + " cannot be bound", e.getCause());
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(e.getMessage(), e);
    } finally {
      JNA.deleteUnpacked();
    }
  }

  /** Reads a null-terminated ASCII string. */
  public static String stringAt(long address) {
    StringBuilder text = new StringBuilder();
    for (long at = address; RawMemory.UNSAFE.getByte(at) != 0; at++) {
      text.append((char) RawMemory.UNSAFE.getByte(at));
    }
    return text.toString();
  }
}
