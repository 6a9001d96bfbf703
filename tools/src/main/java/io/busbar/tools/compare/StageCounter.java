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
  /** Its first byte comes only once in it, so a match that fails starts anew. */
  private static final byte[] MARK =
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
          readOn(file);
        } catch (NoSuchFileException renamed) {
          // Its application has just ended.
        }
      }
    }
    return count;
  }

  private void readOn(Path file) throws IOException {
    long position = positions.getOrDefault(file, 0L);
    try (InputStream in = new BufferedInputStream(Files.newInputStream(file))) {
      in.skipNBytes(position);
      for (int next = in.read(); next >= 0; next = in.read(), position++) {
        matched = next == MARK[matched] ? matched + 1 : next == MARK[0] ? 1 : 0;
        count += matched / MARK.length;
        matched %= MARK.length;
      }
    }
    positions.put(file, position);
  }
}
