package io.busbar.memory.internal;

import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Loads a library that only Busbar can see. A library with a native half knows its classes by name,
 * so they cannot be renamed; on the class path they would hide a user's own release, or be hidden
 * by it. So they lie in a folder of the jar, beside the library's resources.
 */
public final class IsolatedClassLoader extends ClassLoader {
  private final String folder;
  private final UnpackedLibraries unpacked = new UnpackedLibraries();

  /** Where the classes that it defines itself are, by the start of their names. */
  private final Map<String, String> roots;

  /** Takes the library's folder under META-INF, and its package. */
  IsolatedClassLoader(String name, String library) {
    this(name, Map.of(library + ".", folderOf(name)));
  }

  /** Also defines one package of Busbar's, whose classes can then name those of the library. */
  public IsolatedClassLoader(String name, String library, String client) {
    this(name, Map.of(library + ".", folderOf(name), client + ".", "/"));
  }

  private IsolatedClassLoader(String name, Map<String, String> roots) {
    super(name, IsolatedClassLoader.class.getClassLoader());
    this.folder = folderOf(name);
    this.roots = roots;
  }

  @Override
  protected synchronized Class<?> loadClass(String name, boolean resolve)
      throws ClassNotFoundException {
    for (var root : roots.entrySet()) {
      if (name.startsWith(root.getKey())) {
        Class<?> loaded = findLoadedClass(name);
        return loaded != null ? loaded : define(name, root.getValue());
      }
    }
    return super.loadClass(name, resolve);
  }

  /** A native library comes as a file, which JNA and JUCX then load where it lies. */
  @Override
  public @Nullable URL getResource(String name) {
    URL packed = IsolatedClassLoader.class.getResource(folder + name);
    return packed != null && name.endsWith(".so") ? unpacked.copy(packed) : packed;
  }

  /** Call this once its native libraries are loaded, as a killed process could not clean up. */
  public void deleteUnpacked() {
    unpacked.delete();
  }

  /** JUCX would load any other UCX that it finds on java.library.path, beside the one in use. */
  @Override
  protected String findLibrary(String name) {
    throw new UnsatisfiedLinkError(name + " is not in " + folder);
  }

  private Class<?> define(String name, String root) throws ClassNotFoundException {
    String file = root + name.replace('.', '/') + ".class";
    try (InputStream in = IsolatedClassLoader.class.getResourceAsStream(file)) {
      if (in == null) {
        throw new ClassNotFoundException(
            "Busbar's jar has lost " + file + ". If you shade it, keep " + folder + " as it is.");
      }
      byte[] bytes = in.readAllBytes();
      return defineClass(name, bytes, 0, bytes.length);
    } catch (IOException e) {
      throw new ClassNotFoundException(name, e);
    }
  }

  private static String folderOf(String name) {
    return "/META-INF/" + name + "/";
  }
}
