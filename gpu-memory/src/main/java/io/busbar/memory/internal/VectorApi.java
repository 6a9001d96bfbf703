package io.busbar.memory.internal;

import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;

/**
 * Loads the kernels that use {@code jdk.incubator.vector}. Each extends a scalar class that gives
 * the same bits, and is named only by a string, since a JVM without the module cannot link it.
 */
public final class VectorApi {
  private VectorApi() {}

  /** Returns whether this JVM has the module, and a compiler that makes it fast. */
  public static boolean isFast() {
    if (ModuleLayer.boot().findModule("jdk.incubator.vector").isEmpty()
        || !System.getProperty("java.vm.name", "").matches("(OpenJDK|Java HotSpot).*Server VM")) {
      return false;
    }
    var options = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
    return options.getVMOption("TieredStopAtLevel").getValue().equals("4")
        && options.getVMOption("UseCompiler").getValue().equals("true");
  }

  /** Returns an instance of a public subclass in the scalar class's package. */
  public static <T> T load(Class<T> scalar, String subclass) {
    try {
      return Class.forName(scalar.getPackageName() + "." + subclass, true, scalar.getClassLoader())
          .asSubclass(scalar)
          .getConstructor()
          .newInstance();
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("Busbar's jar lacks " + subclass + ".", e);
    }
  }
}
