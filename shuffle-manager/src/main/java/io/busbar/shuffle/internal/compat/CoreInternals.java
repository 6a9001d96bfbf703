package io.busbar.shuffle.internal.compat;

import static java.util.Objects.requireNonNull;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.Optional;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.TaskContext;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.scheduler.MapStatus$;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.util.collection.ExternalSorter;
import org.jspecify.annotations.Nullable;
import scala.Option;

/**
 * Calls the internals of Spark's core whose signatures differ between releases, because Spark 4.1
 * added row-based checksums to them.
 */
public final class CoreInternals {
  /**
   * A map task's row-based checksums, by which Spark detects that a retry produced different
   * output. Before Spark 4.1 there are none.
   */
  public static final class RowChecksums {
    private final Object[] byPartition;

    private RowChecksums(Object[] byPartition) {
      this.byPartition = byPartition;
    }

    public void update(int partition, Object key, Object value) {
      if (byPartition.length > 0) {
        try {
          Members.UPDATE.invokeExact(byPartition[partition], key, value);
        } catch (Throwable e) {
          throw rethrow(e);
        }
      }
    }
  }

  private CoreInternals() {}

  /** Returns what this build of Spark lacks, if anything. */
  public static Optional<String> mismatch() {
    try {
      requireNonNull(Members.MAP_STATUS);
      return Optional.empty();
    } catch (LinkageError e) {
      return Optional.of(String.valueOf(e.getCause() != null ? e.getCause() : e));
    }
  }

  public static RowChecksums rowChecksums(ShuffleDependency<?, ?, ?> dependency) {
    return new RowChecksums((Object[]) call(Members.CHECKSUMS, dependency));
  }

  public static MapStatus mapStatus(
      BlockManagerId location, long[] sizes, long mapId, RowChecksums checksums) {
    return (MapStatus)
        call(
            Members.MAP_STATUS,
            location,
            sizes,
            mapId,
            call(Members.AGGREGATE, (Object) checksums.byPartition));
  }

  /** Returns the sorter of a map task: by partition, and combining if the shuffle does. */
  public static ExternalSorter<Object, Object, Object> mapSorter(
      TaskContext task, ShuffleDependency<?, ?, ?> dependency, RowChecksums checksums) {
    boolean combine = dependency.mapSideCombine();
    return sorter(
        task,
        combine ? dependency.aggregator() : Option.empty(),
        Option.apply(dependency.partitioner()),
        combine ? dependency.keyOrdering() : Option.empty(),
        dependency.serializer(),
        checksums.byPartition);
  }

  /** Returns the sorter of a reduce task: by key. */
  public static ExternalSorter<Object, Object, Object> reduceSorter(
      TaskContext task, ShuffleDependency<?, ?, ?> dependency) {
    return sorter(
        task,
        Option.empty(),
        Option.empty(),
        dependency.keyOrdering(),
        dependency.serializer(),
        Members.NO_CHECKSUMS);
  }

  /** Throws a checked exception through Spark's interfaces, which declare none. */
  public static RuntimeException rethrow(Throwable failure) {
    Platform.throwException(failure);
    throw new AssertionError(failure);
  }

  @SuppressWarnings("unchecked")
  private static ExternalSorter<Object, Object, Object> sorter(Object... arguments) {
    return (ExternalSorter<Object, Object, Object>) call(Members.SORTER, arguments);
  }

  private static Object call(MethodHandle member, Object... arguments) {
    try {
      return member.invokeWithArguments(arguments);
    } catch (Throwable e) {
      throw rethrow(e);
    }
  }

  /**
   * Method handles with the signatures of Spark 4.1. On earlier releases they ignore their checksum
   * arguments.
   */
  private static final class Members {
    static final MethodHandle CHECKSUMS;
    static final MethodHandle UPDATE;
    static final MethodHandle AGGREGATE;
    static final MethodHandle MAP_STATUS;
    static final MethodHandle SORTER;
    static final Object NO_CHECKSUMS;

    static {
      MethodHandles.Lookup lookup = MethodHandles.lookup();
      MethodType update =
          MethodType.methodType(void.class, Object.class, Object.class, Object.class);
      MethodType status =
          MethodType.methodType(MapStatus.class, BlockManagerId.class, long[].class, long.class);
      MethodType sorter =
          MethodType.methodType(
              void.class,
              TaskContext.class,
              Option.class,
              Option.class,
              Option.class,
              Serializer.class);
      try {
        Class<?> checksum = checksumClass();
        if (checksum == null) {
          NO_CHECKSUMS = new Object[0];
          CHECKSUMS =
              MethodHandles.dropArguments(
                  MethodHandles.constant(Object.class, NO_CHECKSUMS), 0, Object.class);
          UPDATE = MethodHandles.empty(update);
          AGGREGATE = MethodHandles.empty(MethodType.methodType(long.class, Object.class));
          MAP_STATUS =
              MethodHandles.dropArguments(
                  lookup.findVirtual(MapStatus$.class, "apply", status).bindTo(MapStatus$.MODULE$),
                  3,
                  long.class);
          SORTER =
              MethodHandles.dropArguments(
                  lookup.findConstructor(ExternalSorter.class, sorter), 5, Object.class);
        } else {
          Class<?> array = checksum.arrayType();
          NO_CHECKSUMS = java.lang.reflect.Array.newInstance(checksum, 0);
          CHECKSUMS =
              lookup.findVirtual(
                  ShuffleDependency.class, "rowBasedChecksums", MethodType.methodType(array));
          UPDATE =
              lookup
                  .findVirtual(checksum, "update", update.dropParameterTypes(0, 1))
                  .asType(update);
          AGGREGATE =
              lookup.findStatic(
                  checksum, "getAggregatedChecksumValue", MethodType.methodType(long.class, array));
          MAP_STATUS =
              lookup
                  .findVirtual(MapStatus$.class, "apply", status.appendParameterTypes(long.class))
                  .bindTo(MapStatus$.MODULE$);
          SORTER = lookup.findConstructor(ExternalSorter.class, sorter.appendParameterTypes(array));
        }
      } catch (ReflectiveOperationException e) {
        throw new LinkageError(e.toString(), e);
      }
    }

    private static @Nullable Class<?> checksumClass() {
      try {
        return Class.forName("org.apache.spark.shuffle.checksum.RowBasedChecksum");
      } catch (ClassNotFoundException olderSpark) {
        return null;
      }
    }
  }
}
