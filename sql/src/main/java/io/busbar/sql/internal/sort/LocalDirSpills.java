package io.busbar.sql.internal.sort;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.File;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import org.apache.spark.SparkEnv;

/** Spills to Spark's local directories, compressed and encrypted as Spark's own spills are. */
record LocalDirSpills(SparkEnv env) implements SpillStorage {
  @Override
  public Spill create() {
    var block = env.blockManager().diskBlockManager().createTempLocalBlock();
    File file = block._2();
    return new Spill() {
      @Override
      public OutputStream write() throws IOException {
        return env.serializerManager()
            .wrapStream(
                block._1(),
                new BufferedOutputStream(new FileOutputStream(file), FileRun.BUFFER_BYTES));
      }

      @Override
      public InputStream read() throws IOException {
        return env.serializerManager()
            .wrapStream(
                block._1(),
                new BufferedInputStream(new FileInputStream(file), FileRun.BUFFER_BYTES));
      }

      @Override
      public long storedBytes() {
        return file.length();
      }

      @Override
      public void delete() {
        file.delete(); // If that fails, Spark deletes it with the directory.
      }
    };
  }
}
