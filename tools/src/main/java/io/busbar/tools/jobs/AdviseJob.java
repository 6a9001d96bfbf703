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
  private static final Pattern ROLLED = Pattern.compile("events_(\\d{1,18})_.*");

  /** Databricks names each full piece by its time, and writes on in {@code eventlog}. */
  private static final Pattern DATED = Pattern.compile("eventlog(-\\d{4}-[\\d-]+)?(\\.gz)?");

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
        files.setVerifyChecksum(!files.getScheme().equals("file")); // A copy's may be stale.
        job.visit(files, files.getFileStatus(path), 0);
      } catch (FileNotFoundException e) {
        job.leaveOut(args[i] + " does not exist.");
      } catch (IOException | RuntimeException e) {
        job.leaveOut(args[i] + " cannot be read: " + e.getMessage());
      }
    }
    List<Advice> ranked = job.best.stream().sorted(BY_SAVING.reversed()).toList();
    System.out.println(
        "result\t" + Json.line(new Ranking(ranked, job.read, job.unreadable, job.problems)));
  }

  private void visit(FileSystem files, FileStatus status, int depth) throws IOException {
    if (!status.isDirectory()) {
      application(files, status.getPath(), List.of(status.getPath()));
      return;
    }
    TreeMap<Long, Path> rolled = new TreeMap<>();
    TreeMap<String, Path> dated = new TreeMap<>();
    for (RemoteIterator<FileStatus> all = files.listStatusIterator(status.getPath());
        all.hasNext(); ) {
      FileStatus inside = all.next();
      String name = inside.getPath().getName();
      Matcher part = ROLLED.matcher(name);
      Matcher piece = DATED.matcher(name);
      if (piece.matches() && !inside.isDirectory()) {
        // A piece may be there twice: as it was, and unpacked.
        dated.put(Objects.requireNonNullElse(piece.group(1), "last"), inside.getPath());
      } else if (part.matches() && !inside.isDirectory()) {
        rolled.merge(
            Long.valueOf(part.group(1)), inside.getPath(), (a, b) -> isCompacted(a) ? a : b);
      } else if (!name.startsWith(".") && !name.startsWith("appstatus_") && depth < MAX_DEPTH) {
        try {
          visit(files, inside, depth + 1);
        } catch (IOException e) {
          leaveOut(inside.getPath() + " cannot be read: " + e.getMessage());
        }
      }
    }
    if (!dated.isEmpty()) {
      application(files, status.getPath(), List.copyOf(dated.values()));
    }
    // A compacted file stands for all before it.
    List<Path> parts = new ArrayList<>();
    for (Path part : rolled.values()) {
      if (isCompacted(part)) {
        parts.clear();
      }
      parts.add(part);
    }
    if (!parts.isEmpty()) {
      application(files, status.getPath(), parts);
    }
  }

  private void application(FileSystem files, Path log, List<Path> parts) {
    var profile = new ApplicationProfile(stage -> report(log));
    String fault = "";
    for (Path part : parts) {
      report(log);
      try (InputStream in = open(files, part)) {
        profile.read(in);
      } catch (IOException | RuntimeException e) {
        fault = String.valueOf(e.getMessage()).lines().findFirst().orElse("");
      }
    }
    if (!profile.hasStarted()) {
      leaveOut(log + " starts no Spark application" + (fault.isEmpty() ? "." : ": " + fault));
      return;
    }
    String note =
        isCompacted(parts.get(0))
            ? "Compaction has dropped its earlier jobs."
            : !profile.hasEnded()
                ? "Its log ends early."
                : fault.isEmpty() ? "" : "Its log is damaged.";
    read++;
    best.add(profile.advice(log.toString(), note));
    if (best.size() > top) {
      best.remove();
    }
  }

  /** Spark's reader takes any suffix for a codec of its own, but a copy may end in .json or .gz. */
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

  private void leaveOut(String problem) {
    if (unreadable++ < MAX_PROBLEMS) {
      problems.add(problem);
    }
  }

  private static boolean isCompacted(Path part) {
    return part.getName().endsWith(".compact");
  }
}
