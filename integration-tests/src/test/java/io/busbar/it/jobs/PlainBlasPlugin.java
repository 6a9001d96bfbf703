package io.busbar.it.jobs;

import java.lang.reflect.Method;
import java.util.List;
import java.util.Map;
import org.apache.commons.lang3.reflect.FieldUtils;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.PluginContext;
import org.apache.spark.api.plugin.SparkPlugin;

/**
 * Gives each executor the BLAS that MLlib uses on a JVM without the Vector API. The default one is
 * very slow without the C2 compiler.
 */
public final class PlainBlasPlugin implements SparkPlugin {
  @Override
  public DriverPlugin driverPlugin() {
    return null;
  }

  @Override
  public ExecutorPlugin executorPlugin() {
    return new ExecutorPlugin() {
      @Override
      public void init(PluginContext context, Map<String, String> settings) {
        useBlas("Java11BLAS");
      }
    };
  }

  /** Has MLlib and Busbar use one of netlib's implementations in this JVM. */
  static void useBlas(String name) {
    try {
      Method instance =
          Class.forName("dev.ludovic.netlib.blas." + name).getDeclaredMethod("getInstance");
      instance.setAccessible(true);
      for (String library : List.of("ml", "mllib")) {
        Class<?> holder = Class.forName("org.apache.spark." + library + ".linalg.BLAS$");
        for (String field : List.of("_javaBLAS", "_nativeBLAS")) {
          FieldUtils.writeField(
              holder.getField("MODULE$").get(null), field, instance.invoke(null), true);
        }
      }
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }
}
