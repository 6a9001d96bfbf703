package io.busbar.shuffle.internal.read;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.shuffle.internal.format.FrameCodec;
import io.busbar.shuffle.internal.read.TestExecutors.Input;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.stream.LongStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.apache.spark.SparkConf;
import org.apache.spark.io.CompressionCodec;
import org.apache.spark.io.CompressionCodec$;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Compares each block's reported size with the size of the same rows in stock Spark's stream. */
class StockSizeEstimateTest {
  private static final int ROW_BYTES = 128;

  private enum Content {
    ALIKE,
    HASHES,
    NOISE,
    NUMBERS,
    WORDS;

    byte[] row(Random random) {
      byte[] bytes = new byte[ROW_BYTES];
      switch (this) {
        case ALIKE -> Arrays.fill(bytes, (byte) 'a');
        case NOISE -> random.nextBytes(bytes);
        case HASHES -> {
          random.nextBytes(bytes);
          bytes = HexFormat.of().formatHex(bytes, 0, 64).getBytes(StandardCharsets.US_ASCII);
        }
        case NUMBERS -> {
          ByteBuffer row = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
          random.longs(ROW_BYTES / Long.BYTES, 0, 1 << 20).forEach(row::putLong);
        }
        case WORDS -> {
          StringBuilder text = new StringBuilder();
          while (text.length() < ROW_BYTES) {
            text.append(Long.toString(random.nextInt(1, 200) * 0x9E3779B97F4AL, 36)).append(' ');
          }
          bytes = text.substring(0, ROW_BYTES).getBytes(StandardCharsets.US_ASCII);
        }
      }
      return bytes;
    }
  }

  /** Each block has a size of its own, and up to four kinds of content, one after another. */
  @Property(seed = "5", tries = 24)
  @SuppressWarnings("EnumOrdinal") // It draws among the constants.
  void anEstimateTracksChangesInABlocksContent(@ForAll long seed) throws Exception {
    Random draw = new Random(seed);
    int partitions = 1 + draw.nextInt(8);
    List<Input> rows = new ArrayList<>();
    for (int stretch = 0; stretch < 4 * partitions; stretch++) {
      Content content = Content.values()[draw.nextInt(Content.values().length)];
      for (int i = draw.nextInt(1 << draw.nextInt(14)); i > 0; i--) {
        rows.add(new Input(stretch % partitions, content.row(draw)));
      }
    }
    String codec = List.of("lz4", "lz4", "zstd", "snappy", "lzf").get(draw.nextInt(5));
    try (var cluster = new TestExecutors(1 << 20, TestExecutors.CODECS.get(draw.nextInt(3)))) {
      cluster.codec = CompressionCodec$.MODULE$.createCodec(new SparkConf(false), codec);
      cluster.maxRunBytes = 1L << (21 + draw.nextInt(4));
      long[] reported = cluster.write(0, 0, 0, partitions, rows).result().reportedSizes();
      for (int partition = 0; partition < partitions; partition++) {
        double stock = stockBytes(cluster.codec, rows, partition);
        // Codecs with a longer window than the estimate's gain a little more on repeats.
        double slack = codec.equals("lz4") ? 0 : rows.size() * ROW_BYTES / 200.0;
        assertThat((double) reported[partition])
            .as("block %d under %s", partition, codec)
            .isBetween(0.85 * stock, 1.2 * stock + slack);
      }
    }
  }

  @ParameterizedTest
  @CsvSource({"lz4, 3", "lz4, 2000", "zstd, 3", "zstd, 200", "snappy, 3", "lzf, 3"})
  void outputIsNoLargerThanStocksUnderAnyOfItsCodecs(String codec, int partitions)
      throws Exception {
    Random draw = new Random(partitions);
    List<Input> rows = new ArrayList<>();
    for (long id = 0; id < 40_000; id++) {
      String url =
          "https://example.org/" + draw.nextInt(50) + "/" + Long.toHexString(draw.nextLong());
      ByteBuffer row = ByteBuffer.allocate(96).order(ByteOrder.LITTLE_ENDIAN);
      row.putLong(0).putLong(id).putLong(draw.nextInt(1000)).putLong(32L << 32 | url.length());
      rows.add(new Input(draw.nextInt(partitions), row.put(url.getBytes(US_ASCII)).array()));
    }
    CompressionCodec stocks = CompressionCodec$.MODULE$.createCodec(new SparkConf(false), codec);
    long stock = 0;
    for (int partition = 0; partition < partitions; partition++) {
      stock += stockBytes(stocks, rows, partition) + Long.BYTES; // It also stores a checksum.
    }
    try (var cluster = new TestExecutors(4096, FrameCodec.forSparkCodec(codec, 1))) {
      long[] lengths = cluster.write(0, 0, 0, partitions, rows).result().lengths();
      assertThat(LongStream.of(lengths).sum())
          .isLessThanOrEqualTo(codec.equals("zstd") ? withHeaders(stock) : stock);
    }
  }

  @Test
  void zstandardLooksBackAsFarAsStocksAndSurvivesContentThatItCannotShrink() throws Exception {
    Random draw = new Random(1);
    List<Input> rows = new ArrayList<>();
    for (int row = 0; row < 60_000; row++) {
      byte[] bytes = new byte[48];
      new Random(row / 4000 % 4 == 2 ? draw.nextLong() : draw.nextInt(3000)).nextBytes(bytes);
      rows.add(new Input(row / 30_000, bytes));
    }
    byte[] noise = new byte[300_000];
    draw.nextBytes(noise);
    rows.add(10_000, new Input(0, noise));
    CompressionCodec stocks = CompressionCodec$.MODULE$.createCodec(new SparkConf(false), "zstd");
    try (var cluster = new TestExecutors(4096, FrameCodec.forSparkCodec("zstd", 1))) {
      var written = cluster.write(0, 0, 0, 2, rows);
      assertThat(LongStream.of(written.result().lengths()).sum())
          .isLessThanOrEqualTo(
              withHeaders(stockBytes(stocks, rows, 0) + stockBytes(stocks, rows, 1)));
      cluster.assertReads(List.of(written), 0, 2);
    }
  }

  @Test
  void withoutACodecAnEstimateIsTheRowsBytes() throws Exception {
    try (var cluster = new TestExecutors(1 << 20, FrameCodec.LZ4)) {
      List<Input> rows = Collections.nCopies(5000, new Input(1, new byte[ROW_BYTES]));
      assertThat(cluster.write(0, 0, 0, 2, rows).result().reportedSizes())
          .containsExactly(0, 5000 * (Integer.BYTES + ROW_BYTES));
    }
  }

  /** Stock's Zstandard stream has no frames, and so no checksum for each. */
  private static long withHeaders(long stock) {
    return stock + stock / 200;
  }

  static int stockBytes(CompressionCodec codec, List<Input> rows, int partition)
      throws IOException {
    var block = new ByteArrayOutputStream();
    try (var out = new DataOutputStream(codec.compressedOutputStream(block))) {
      for (Input row : rows) {
        if (row.partition() == partition) {
          out.writeInt(row.bytes().length);
          out.write(row.bytes());
        }
      }
      if (out.size() == 0) {
        return 0;
      }
    }
    return block.size();
  }
}
