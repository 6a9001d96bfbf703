package io.busbar.it.jobs;

import io.busbar.tools.jobs.ExecutorQuery;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Set;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;

/**
 * An application as a user would have it. It writes to the file that its argument names: its
 * answer, the paths of Busbar's shuffle, and the version of the JNA that it sees.
 */
public final class UsersJob {
  private UsersJob() {}

  public static void main(String[] args) throws Exception {
    try (SparkSession spark = SparkSession.builder().getOrCreate()) {
      var context = JavaSparkContext.fromSparkContext(spark.sparkContext());
      int executors = context.isLocal() ? 1 : 2;
      String jna =
          ExecutorQuery.ask(context, executors, UsersJob::useJna).values().iterator().next();
      long groups =
          spark
              .sparkContext()
              .range(0, 200_000, 1, 8)
              .toJavaRDD()
              .groupBy(id -> (Long) id % 1000, 4)
              .count();
      Set<String> paths =
          context.getConf().get("spark.plugins", "").isEmpty()
              ? Set.of()
              : ExecutorQuery.traffic(context, executors, "shuffle").keySet();
      Files.writeString(
          Path.of(args[0]),
          groups + " " + paths + " " + jna + "\n",
          StandardOpenOption.CREATE,
          StandardOpenOption.APPEND);
    }
  }

  private static String useJna() throws ReflectiveOperationException {
    try {
      return "JNA "
          + Class.forName(
                  "com.sun.jna.Native", true, Thread.currentThread().getContextClassLoader())
              .getPackage()
              .getImplementationVersion();
    } catch (ClassNotFoundException e) {
      return "no JNA";
    }
  }
}
