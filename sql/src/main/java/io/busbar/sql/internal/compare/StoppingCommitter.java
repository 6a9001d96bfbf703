package io.busbar.sql.internal.compare;

import org.apache.hadoop.mapred.FileOutputCommitter;
import org.apache.hadoop.mapred.JobContext;

/**
 * A Hadoop output committer that stops the job when an RDD is about to be saved, before its output
 * folder is created.
 */
public final class StoppingCommitter extends FileOutputCommitter {
  @Override
  public void setupJob(JobContext job) {
    ComparedRun.current().stopBefore("the saving of an RDD");
  }
}
