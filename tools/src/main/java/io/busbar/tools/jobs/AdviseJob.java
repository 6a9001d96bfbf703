package io.busbar.tools.jobs;

import io.busbar.tools.advise.Ranking;
import io.busbar.tools.cli.Json;
import io.busbar.tools.cli.ProgressBar;
import io.busbar.tools.logs.Advice;
import io.busbar.tools.logs.ApplicationProfile;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.PriorityQueue;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RemoteIterator;
import org.apache.hadoop.io.compress.CompressionCodec;
import org.apache.hadoop.io.compress.CompressionCodecFactory;
import org.apache.spark.SparkConf;
import org.apache.spark.deploy.SparkHadoopUtil;
import org.apache.spark.deploy.history.EventLogFileReader;

/**
 * Reads event logs with Spark's codecs and Hadoop's file systems, and starts no context. Its
 * arguments are how many applications to rank, and the logs or their folders.
 */
public final class AdviseJob {
  private static final int MAX_PROBLEMS = 20;
  private static final int MAX_DEPTH = 8;
  private static final long REPORT_NANOS = 5_000_000_000L;
  private static final Pattern ROLLED_PART = Pattern.compile("events_(\\d{1,18})_.*");

  /**
   * Databricks names each finished part of a log by its time, and the current part {@code
   * eventlog}.
   */
  private static final Pattern DATABRICKS_PART =
      Pattern.compile("eventlog(-\\d{4}-[\\d-]+)?(\\.gz)?");

  private static final Pattern SPARKS_CODEC =
      Pattern.compile(".*\\.(lz4|lzf|snappy|zstd)(\\.inprogress|\\.compact)?");
  private static final Comparator<Advice> BY_SAVING =
      Comparator.comparingDouble(Advice::savedTaskSeconds);

  private final int top;
  private final PriorityQueue<Advice> best = new PriorityQueue<>(BY_SAVING);
  private final List<String> problems = new ArrayList<>();
  private long read;
  private long unreadable;
  private long reportedNanos = System.nanoTime();
  private double done;

  private AdviseJob(int top) {
    this.top = top;
  }

  public static void main(String[] args) {
    var job = new AdviseJob(Integer.parseInt(args[0]));
    Configuration hadoop = SparkHadoopUtil.get().newConfiguration(new SparkConf());
    for (int i = 1; i < args.length; i++) {
      job.done = (i - 1.0) / (args.length - 1);
      try {
        var path = new Path(args[i]);
        FileSystem files = path.getFileSystem(hadoop);
        // A copied log may have a stale .crc file beside it.
        files.setVerifyChecksum(!files.getScheme().equals("file"));
        job.visit(files, files.getFileStatus(path), 0);
      } catch (FileNotFoundException e) {
        job.skip(args[i] + " does not exist.");
      } catch (IOException | RuntimeException e) {
        job.skip(args[i] + " cannot be read: " + e.getMessage());
      }
    }
    List<Advice> ranked = job.best.stream().sorted(BY_SAVING.reversed()).toList();
    System.out.println(
        "result\t" + Json.line(new Ranking(ranked, job.read, job.unreadable, job.problems)));
  }

  private void visit(FileSystem files, FileStatus status, int depth) throws IOException {
    if (!status.isDirectory()) {
      readApplication(files, status.getPath(), List.of(status.getPath()));
      return;
    }
    TreeMap<Long, Path> rolled = new TreeMap<>();
    TreeMap<String, Path> dated = new TreeMap<>();
    for (RemoteIterator<FileStatus> all = files.listStatusIterator(status.getPath());
        all.hasNext(); ) {
      FileStatus child = all.next();
      String name = child.getPath().getName();
      Matcher part = ROLLED_PART.matcher(name);
      Matcher datedPart = DATABRICKS_PART.matcher(name);
      if (datedPart.matches() && !child.isDirectory()) {
        // A part may be there twice, gzipped and unpacked. Either will do.
        dated.put(Objects.requireNonNullElse(datedPart.group(1), "last"), child.getPath());
      } else if (part.matches() && !child.isDirectory()) {
        rolled.merge(
            Long.valueOf(part.group(1)), child.getPath(), (a, b) -> isCompacted(a) ? a : b);
      } else if (!name.startsWith(".") && !name.startsWith("appstatus_") && depth < MAX_DEPTH) {
        try {
          visit(files, child, depth + 1);
        } catch (IOException e) {
          skip(child.getPath() + " cannot be read: " + e.getMessage());
        }
      }
    }
    if (!dated.isEmpty()) {
      readApplication(files, status.getPath(), List.copyOf(dated.values()));
    }
    // A compacted file replaces all parts before it.
    List<Path> parts = new ArrayList<>();
    for (Path part : rolled.values()) {
      if (isCompacted(part)) {
        parts.clear();
      }
      parts.add(part);
    }
    if (!parts.isEmpty()) {
      readApplication(files, status.getPath(), parts);
    }
  }

  private void readApplication(FileSystem files, Path log, List<Path> parts) {
    var profile = new ApplicationProfile(stage -> report(log));
    String error = "";
    for (Path part : parts) {
      report(log);
      try (InputStream in = open(files, part)) {
        profile.read(in);
      } catch (IOException | RuntimeException e) {
        error = String.valueOf(e.getMessage()).lines().findFirst().orElse("");
      }
    }
    if (!profile.hasStarted()) {
      skip(log + " starts no Spark application" + (error.isEmpty() ? "." : ": " + error));
      return;
    }
    String note =
        isCompacted(parts.get(0))
            ? "Compaction has dropped its earlier jobs."
            : !profile.hasEnded()
                ? "Its log ends early."
                : error.isEmpty() ? "" : "Its log is damaged.";
    read++;
    best.add(profile.advice(log.toString(), note));
    if (best.size() > top) {
      best.remove();
    }
  }

  /**
   * Opens one part of a log. Spark's reader takes any suffix for the name of one of its codecs, so
   * copies that end in .json or .gz go to Hadoop's.
   */
  private static InputStream open(FileSystem files, Path part) throws IOException {
    if (SPARKS_CODEC.matcher(part.getName()).matches()) {
      return EventLogFileReader.openEventLog(part, files);
    } else if (part.getName().endsWith(".zip")) {
      throw new IOException("unzip it first.");
    }
    CompressionCodec codec = new CompressionCodecFactory(files.getConf()).getCodec(part);
    return codec == null ? files.open(part) : codec.createInputStream(files.open(part));
  }

  private void report(Path log) {
    if (System.nanoTime() - reportedNanos > REPORT_NANOS) {
      reportedNanos = System.nanoTime();
      ProgressBar.report(done, read + " applications read, now " + log.getName());
    }
  }

  private void skip(String problem) {
    if (unreadable++ < MAX_PROBLEMS) {
      problems.add(problem);
    }
  }

  private static boolean isCompacted(Path part) {
    return part.getName().endsWith(".compact");
  }
}
