package io.busbar.ml;

import java.util.Optional;
import java.util.ServiceLoader;
import org.apache.spark.ml.Estimator;
import org.apache.spark.sql.connect.plugin.MLBackendPlugin;

/**
 * Makes a Spark Connect server train MLlib's estimators with Busbar's, for clients that know
 * nothing of it: {@code spark.connect.ml.backend.classes io.busbar.ml.ConnectBackend}. It needs
 * Spark 4.
 */
public final class ConnectBackend implements MLBackendPlugin {
  @Override
  public Optional<String> transform(String mlName) {
    return ServiceLoader.load(Estimator.class, getClass().getClassLoader()).stream()
        .map(ServiceLoader.Provider::type)
        .filter(type -> type.getName().startsWith("io.busbar."))
        .filter(type -> type.getSuperclass().getName().equals(mlName))
        .map(Class::getName)
        .findFirst();
  }
}
