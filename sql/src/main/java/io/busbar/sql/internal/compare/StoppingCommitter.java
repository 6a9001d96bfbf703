package io.busbar.sql.internal.compare;

import org.apache.hadoop.mapred.FileOutputCommitter;
import org.apache.hadoop.mapred.JobContext;

/** Ends the job before an RDD is saved, and so before the folder for it is made. */
public final class StoppingCommitter extends FileOutputCommitter {
  @Override
  public void setupJob(JobContext job) {
    ComparedRun.current().stopBefore("the saving of an RDD");
  }
}
