package io.busbar.tools.compare;

import io.busbar.tools.logs.Advice;
import io.busbar.tools.logs.ApplicationProfile;
import io.busbar.tools.logs.StageSummary;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/**
 * One run of the compared job, as its event logs show it. A job that starts several Spark
 * applications has them added up.
 *
 * @param seconds the time from the start of each application to its end
 * @param busbarBytes the bytes that Busbar's shuffle carried, by its executors' last reports
 */
public record RunSummary(
    double seconds, long busbarBytes, List<StageSummary> stages, Advice advice) {
  /** Reads the uncompressed logs in a folder. */
  static RunSummary read(Path folder) throws IOException {
    List<StageSummary> stages = new ArrayList<>();
    var profile = new ApplicationProfile(stages::add);
    for (Path file : filesIn(folder)) {
      try (InputStream in = Files.newInputStream(file)) {
        profile.read(in);
      }
    }
    if (!profile.hasEnded()) {
      throw new IOException(
          "There is no whole event log in "
              + folder
              + ". The job must start Spark, and leave spark.eventLog.* alone.");
    }
    stages.sort(Comparator.comparingInt(StageSummary::id));
    return new RunSummary(
        profile.seconds(), profile.busbarBytes(), stages, profile.advice(folder.toString(), ""));
  }

  static List<Path> filesIn(Path folder) throws IOException {
    try (Stream<Path> files = Files.list(folder)) {
      return files.filter(path -> !path.toString().endsWith(".crc")).sorted().toList();
    }
  }
}
