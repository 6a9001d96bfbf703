package io.busbar.plugin.internal.compat;

import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import org.apache.spark.SparkEnv;
import org.apache.spark.network.netty.SparkTransportConf;
import org.apache.spark.network.util.TransportConf;
import scala.Option;

/** The parts of Spark's network set-up that differ between releases, or are private. */
public final class SparkNetwork {
  private SparkNetwork() {}

  /** Returns the Netty settings of Spark's own shuffle, with its SSL options from Spark 4.0. */
  public static TransportConf transportConf(SparkEnv env, int threads) {
    try {
      Method from =
          Arrays.stream(SparkTransportConf.class.getMethods())
              .filter(method -> method.getName().equals("fromSparkConf"))
              .findFirst()
              .orElseThrow(() -> new NoSuchMethodException("SparkTransportConf.fromSparkConf"));
      List<Object> arguments =
          new ArrayList<>(List.of(env.conf(), "shuffle", threads, Option.empty()));
      if (from.getParameterCount() > arguments.size()) {
        Object security = env.securityManager();
        arguments.add(
            Option.apply(security.getClass().getMethod("getRpcSSLOptions").invoke(security)));
      }
      return (TransportConf) from.invoke(null, arguments.toArray());
    } catch (ReflectiveOperationException | IllegalArgumentException e) {
      throw new LinkageError(
          "This Spark's network settings differ from those that Busbar knows", e);
    }
  }

  /** Returns the bind address of Spark's block transfer service, if this build of Spark has it. */
  public static Optional<String> bindAddress(SparkEnv env) {
    return transferServiceField(env, "bindAddress").map(String.class::cast);
  }

  /**
   * Returns the cores that this executor was started with, if this build of Spark has the number.
   * No setting holds it in local mode, or where a standalone worker grants all its cores.
   */
  public static OptionalInt cores(SparkEnv env) {
    return transferServiceField(env, "numCores").stream()
        .mapToInt(cores -> (Integer) cores)
        .filter(cores -> cores > 0)
        .findAny();
  }

  private static Optional<Object> transferServiceField(SparkEnv env, String fieldName) {
    Object service = env.blockManager().blockTransferService();
    try {
      Field field = service.getClass().getDeclaredField(fieldName);
      field.setAccessible(true);
      return Optional.ofNullable(field.get(service));
    } catch (ReflectiveOperationException | RuntimeException hidden) {
      return Optional.empty();
    }
  }
}
