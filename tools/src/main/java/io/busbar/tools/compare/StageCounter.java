package io.busbar.tools.compare;

import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;

/** Counts the finished stages in a folder of event logs that are being written. */
final class StageCounter {
  /**
   * The start of a stage's last event. Its first byte occurs only once in it, so the search never
   * has to back up after a mismatch.
   */
  private static final byte[] STAGE_COMPLETED =
      "\n{\"Event\":\"SparkListenerStageCompleted\"".getBytes(StandardCharsets.UTF_8);

  private final Path folder;
  private final Map<Path, Long> positions = new HashMap<>();
  private int matched;
  private int count;

  StageCounter(Path folder) {
    this.folder = folder;
  }

  int count() throws IOException {
    for (Path file : RunSummary.filesIn(folder)) {
      if (file.toString().endsWith(".inprogress")) {
        try {
          readNewBytes(file);
        } catch (NoSuchFileException renamed) {
          // Its application has just ended.
        }
      }
    }
    return count;
  }

  private void readNewBytes(Path file) throws IOException {
    long position = positions.getOrDefault(file, 0L);
    try (InputStream in = new BufferedInputStream(Files.newInputStream(file))) {
      in.skipNBytes(position);
      for (int next = in.read(); next >= 0; next = in.read(), position++) {
        matched =
            next == STAGE_COMPLETED[matched] ? matched + 1 : next == STAGE_COMPLETED[0] ? 1 : 0;
        count += matched / STAGE_COMPLETED.length;
        matched %= STAGE_COMPLETED.length;
      }
    }
    positions.put(file, position);
  }
}
