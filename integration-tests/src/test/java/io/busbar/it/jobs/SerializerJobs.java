package io.busbar.it.jobs;

import static io.busbar.it.jobs.Driver.digest;

import io.busbar.shuffle.internal.compat.CoreInternals;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.Callable;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.serializer.DeserializationStream;
import org.apache.spark.serializer.JavaSerializer;
import org.apache.spark.serializer.SerializationStream;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.serializer.SerializerInstance;
import scala.Tuple2;
import scala.reflect.ClassTag;

/** Shuffles that depend on how their serializer is used. The argument is the partition count. */
public final class SerializerJobs {
  public static final Job READING_WHILE_AVAILABLE = Job.of(SerializerJobs::readingWhileAvailable);
  public static final Job RELOCATABLE = Job.of(SerializerJobs::relocatable);
  public static final Job REUSED_VALUES = Job.of(SerializerJobs::reusedValues);
  public static final Job LARGE_VALUES = Job.of(SerializerJobs::largeValues);

  private SerializerJobs() {}

  static String readingWhileAvailable(Driver driver) {
    return digest(shuffle(driver, new Text(false), driver.pairs(3000, 2, 3000)));
  }

  static String relocatable(Driver driver) {
    return digest(shuffle(driver, new Text(true), driver.pairs(3000, 2, 3000)));
  }

  /** Each task gives one object again and again, as Hadoop's readers do. */
  static String reusedValues(Driver driver) {
    StringBuilder value = new StringBuilder();
    return digest(
        shuffle(
            driver,
            new Text(false),
            driver.pairs(3000, 2, 3000).mapValues(text -> value.replace(0, 99, text))));
  }

  /**
   * One map task writes 550 MB, which Java's streams would keep 50 at a time for each partition.
   */
  static String largeValues(Driver driver) {
    JavaPairRDD<Long, byte[]> values =
        driver
            .pairs(11_000, 1, 11_000)
            .mapToPair(
                row -> {
                  byte[] value = new byte[50_000];
                  value[new Random(row._1()).nextInt(value.length)] = 1;
                  return new Tuple2<>(row._1(), value);
                });
    return digest(
        shuffle(driver, new JavaSerializer(driver.context.getConf()), values)
            .mapValues(Arrays::hashCode));
  }

  private static <V> JavaPairRDD<Long, V> shuffle(
      Driver driver, Serializer serializer, JavaPairRDD<Long, V> rows) {
    return RddJobs.with(serializer, rows, Integer.parseInt(driver.argument)).coalesce(2);
  }

  private static <T> T sneaky(Callable<T> call) {
    try {
      return call.call();
    } catch (Exception e) {
      throw CoreInternals.rethrow(e);
    }
  }

  /** Writes each object's text, and a word more on closing. It reads until none is available. */
  private static final class Text extends Serializer implements Serializable {
    private static final long serialVersionUID = 1;
    private final boolean relocatable;

    Text(boolean relocatable) {
      this.relocatable = relocatable;
    }

    @Override
    public boolean supportsRelocationOfSerializedObjects() {
      return relocatable;
    }

    @Override
    public SerializerInstance newInstance() {
      return new TextInstance();
    }
  }

  @SuppressWarnings({"TypeParameterUnusedInFormals", "unchecked"}) // Spark's signatures.
  private static final class TextInstance extends SerializerInstance {
    private static final String END = "end";

    @Override
    public SerializationStream serializeStream(OutputStream to) {
      var out = new DataOutputStream(to);
      return new SerializationStream() {
        @Override
        public <T> SerializationStream writeObject(T value, ClassTag<T> type) {
          put(value.toString());
          return this;
        }

        @Override
        public void flush() {}

        @Override
        public void close() {
          put(END);
          try {
            out.close();
          } catch (IOException e) {
            throw CoreInternals.rethrow(e);
          }
        }

        private void put(String text) {
          try {
            out.writeUTF(text);
          } catch (IOException e) {
            throw CoreInternals.rethrow(e);
          }
        }
      };
    }

    @Override
    public DeserializationStream deserializeStream(InputStream from) {
      var in = new DataInputStream(from);
      return new DeserializationStream() {
        @Override
        public <T> T readObject(ClassTag<T> type) {
          return (T)
              sneaky(
                  () -> {
                    String text = in.available() == 0 ? END : in.readUTF();
                    if (text.equals(END)) {
                      throw new EOFException();
                    }
                    return text;
                  });
        }

        @Override
        public void close() {}
      };
    }

    @Override
    public <T> ByteBuffer serialize(T value, ClassTag<T> type) {
      throw new UnsupportedOperationException();
    }

    @Override
    public <T> T deserialize(ByteBuffer bytes, ClassTag<T> type) {
      throw new UnsupportedOperationException();
    }

    @Override
    public <T> T deserialize(ByteBuffer bytes, ClassLoader loader, ClassTag<T> type) {
      throw new UnsupportedOperationException();
    }
  }
}
