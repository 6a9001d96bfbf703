package io.busbar.it.jobs;

import java.io.OutputStream;
import org.apache.spark.SparkConf;
import org.apache.spark.io.CompressionCodec$;

/** Spark's codecs, which it hides from Scala. */
public final class Codecs {
  private Codecs() {}

  public static OutputStream compressing(String codec, OutputStream out) {
    return CompressionCodec$.MODULE$
        .createCodec(new SparkConf(), codec)
        .compressedOutputStream(out);
  }
}
