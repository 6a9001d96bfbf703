package io.busbar.it.jobs;

import io.busbar.it.jobs.programs.DatasetCoverage;
import io.busbar.it.jobs.programs.ProgramRunner;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.stream.LongStream;

/** Runs generated DataFrame programs with Busbar's rules, and compares with stock's answers. */
public final class GeneratedProgramJobs {
  public static final Job COMPARE = Job.of(GeneratedProgramJobs::compare);
  public static final Job MISSING_METHODS = Job.of(driver -> DatasetCoverage.missingMethods());

  private static ProgramRunner runner;

  private GeneratedProgramJobs() {}

  /**
   * Takes the first seed, the one after the last, and a file for the reports of the programs that
   * are at fault. Returns how many programs had each outcome.
   */
  static Map<String, Long> compare(Driver driver) throws Exception {
    String[] arguments = driver.argument.split(" ", 3);
    if (runner == null) {
      runner = new ProgramRunner(driver.spark, Path.of("programs").toAbsolutePath());
    }
    Map<Long, String> faults = new ConcurrentSkipListMap<>();
    Map<String, Long> totals =
        runner.run(
            LongStream.range(Long.parseLong(arguments[0]), Long.parseLong(arguments[1])),
            result -> {
              if (result.isFault()) {
                faults.put(result.seed(), result.report());
              }
            });
    Files.writeString(Path.of(arguments[2]), String.join("\n\n", faults.values()));
    return totals;
  }
}
