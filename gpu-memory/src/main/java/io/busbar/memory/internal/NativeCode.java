package io.busbar.memory.internal;

import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.InvocationTargetException;
import java.net.URL;
import org.jspecify.annotations.Nullable;

/**
 * Binds native methods through a JNA that only Busbar can see. JNA's native half knows its classes
 * by name, so they cannot be renamed; on the class path they would hide a user's own release, or be
 * hidden by it. A bound method may take only numbers, arrays and strings.
 */
public final class NativeCode {
  private static final ClassLoader JNA = new JnaLoader();

  private NativeCode() {}

  /**
   * Binds each native method of a class to the library's function of that name.
   *
   * @param library a file, or a name that the system's loader finds
   * @throws LinkageError if the library or a function is missing
   */
  public static void bind(Class<?> methods, String library) {
    try {
      Class<?> libraries = JNA.loadClass("com.sun.jna.NativeLibrary");
      JNA.loadClass("com.sun.jna.Native")
          .getMethod("register", Class.class, libraries)
          .invoke(
              null,
              methods,
              libraries.getMethod("getInstance", String.class).invoke(null, library));
    } catch (InvocationTargetException e) {
      throw e.getCause() instanceof LinkageError error
          ? error
          : new LinkageError(library + " cannot be bound", e.getCause());
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(
          "Busbar's jar has lost "
              + JnaLoader.FOLDER
              + ". If you shade it, keep that folder as it is.",
          e);
    }
  }

  /** Reads a C string of ASCII. */
  public static String stringAt(long address) {
    StringBuilder text = new StringBuilder();
    for (long at = address; RawMemory.UNSAFE.getByte(at) != 0; at++) {
      text.append((char) RawMemory.UNSAFE.getByte(at));
    }
    return text.toString();
  }

  private static final class JnaLoader extends ClassLoader {
    static final String FOLDER = "/META-INF/busbar-jna/";

    JnaLoader() {
      super("busbar-jna", getPlatformClassLoader());
    }

    @Override
    protected Class<?> findClass(String name) throws ClassNotFoundException {
      try (InputStream in = getResourceAsStream(name.replace('.', '/') + ".class")) {
        if (in == null) {
          throw new ClassNotFoundException(name);
        }
        byte[] bytes = in.readAllBytes();
        return defineClass(name, bytes, 0, bytes.length);
      } catch (IOException e) {
        throw new ClassNotFoundException(name, e);
      }
    }

    @Override
    protected @Nullable URL findResource(String name) {
      return NativeCode.class.getResource(FOLDER + name);
    }
  }
}
