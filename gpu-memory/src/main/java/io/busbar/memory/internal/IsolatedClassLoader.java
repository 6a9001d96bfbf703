package io.busbar.memory.internal;

import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A class loader for a bundled library (JNA or JUCX) that must stay invisible to the application.
 *
 * <p>These libraries have native code that looks up their classes by name, so shading cannot rename
 * them. On the class path they would conflict with a user's own version. So their classes and
 * resources are stored under a folder in the jar's META-INF, where only this loader looks.
 */
public final class IsolatedClassLoader extends ClassLoader {
  private final String folder;
  private final UnpackedLibraries unpacked = new UnpackedLibraries();

  /** For each package prefix that this loader defines itself, the jar folder of its class files. */
  private final Map<String, String> roots;

  /** Loads the package {@code library} from the folder META-INF/{@code name}. */
  IsolatedClassLoader(String name, String library) {
    this(name, Map.of(library + ".", folderOf(name)));
  }

  /** Also defines Busbar's package {@code client}, so that it can link against the library. */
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

  /** Extracts a native library to a temporary file, which JNA and JUCX then load in place. */
  @Override
  public @Nullable URL getResource(String name) {
    URL packed = IsolatedClassLoader.class.getResource(folder + name);
    return packed != null && name.endsWith(".so") ? unpacked.copy(packed) : packed;
  }

  /**
   * Deletes the extracted files. Call it as soon as the native libraries are loaded, because a
   * killed process could not clean up later.
   */
  public void deleteUnpacked() {
    unpacked.delete();
  }

  /** Never searches java.library.path, where JUCX could load a second UCX beside the one in use. */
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
