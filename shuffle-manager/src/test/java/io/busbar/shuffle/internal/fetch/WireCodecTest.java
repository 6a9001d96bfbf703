package io.busbar.shuffle.internal.fetch;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.util.Random;
import org.junit.jupiter.api.Test;

class WireCodecTest {
  @Test
  void bytesRoundTripAndNoBufferIsOverrun() {
    WireCodec codec = WireCodec.ZSTD;
    ByteBuffer uncompressed = ByteBuffer.allocateDirect(100_000);
    new Random(1).ints(50_000, 0, 4).forEach(value -> uncompressed.putShort((short) value));
    ByteBuffer compressed = ByteBuffer.allocateDirect(100_000);
    ByteBuffer back = ByteBuffer.allocateDirect(100_000);

    assertThat(codec.compress(uncompressed.flip(), compressed.slice(0, 1000))).isNegative();
    int bytes = codec.compress(uncompressed, compressed);
    assertThat(codec.decompress(compressed.slice(0, bytes), back)).isEqualTo(100_000);
    assertThat(back).isEqualTo(uncompressed);
    assertThat(codec.decompress(compressed.slice(0, bytes), back.slice(0, 99_999))).isNegative();
    assertThat(codec.decompress(compressed.slice(0, bytes - 1), back)).isNegative();
  }
}
