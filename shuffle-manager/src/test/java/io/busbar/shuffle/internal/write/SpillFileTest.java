package io.busbar.shuffle.internal.write;

import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.shuffle.internal.format.FrameCodec;
import io.busbar.shuffle.internal.format.FrameWriter;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SpillFileTest {
  @Test
  void blocksOfAnySizeAreCopiedWhileTheFileShrinks(@TempDir File folder) throws IOException {
    Random random = new Random(1);
    byte[][] blocks = new byte[400][];
    File file = new File(folder, "spill");
    var spill = new SpillFile(file);
    try (OutputStream out = spill.create()) {
      for (int partition = blocks.length - 1; partition >= 0; partition--) {
        blocks[partition] = new byte[random.nextInt(1 << random.nextInt(18))];
        random.nextBytes(blocks[partition]);
        if (blocks[partition].length > 0) {
          out.write(blocks[partition]);
          spill.add(partition, blocks[partition].length);
        }
      }
    }
    long whole = file.length();
    var expected = new ByteArrayOutputStream();
    var copied = new ByteArrayOutputStream();
    var to =
        new FrameWriter(
            copied, new byte[1 << 18], FrameCodec.NONE, null, new StockSizeEstimator(null));
    for (int partition = 0; partition < blocks.length; partition++) {
      spill.copy(partition, to);
      expected.write(blocks[partition]);
      assertThat(file.length() + to.position()).isLessThan(whole + (256 << 10));
    }
    to.flush();
    assertThat(copied.toByteArray()).isEqualTo(expected.toByteArray());
    assertThat(file).doesNotExist();
  }
}
