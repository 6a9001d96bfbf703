package io.busbar.collectives.spark.internal.stage;

import io.busbar.collectives.internal.group.RankResources;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import org.apache.spark.serializer.DeserializationStream;
import org.apache.spark.serializer.SerializationStream;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.serializer.SerializerInstance;
import org.jspecify.annotations.Nullable;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

/** One of Spark's serializers. It goes through streams, which Kryo's buffer limit does not bind. */
public final class SparkCodec implements RankResources.Codec {
  public static final ClassTag<Object> ANY = ClassTag$.MODULE$.apply(Object.class);

  private final SerializerInstance serializer;

  public SparkCodec(Serializer serializer) {
    this.serializer = serializer.newInstance();
  }

  @Override
  public byte[] encode(@Nullable Object value) {
    var bytes = new ByteArrayOutputStream();
    try (SerializationStream out = serializer.serializeStream(bytes)) {
      out.writeObject(value, ANY);
    }
    return bytes.toByteArray();
  }

  @Override
  public Object decode(byte[] bytes) {
    try (DeserializationStream in = serializer.deserializeStream(new ByteArrayInputStream(bytes))) {
      return in.readObject(ANY);
    }
  }
}
