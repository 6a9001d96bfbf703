package io.busbar.it.jobs;

import java.io.File;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URI;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;

/**
 * Local files under the scheme "faulty", whose reads and writes fail while a marker file exists.
 */
public final class FaultyStorage extends RawLocalFileSystem {
  /** The key in Hadoop's configuration that names the marker. */
  public static final String MARKER = "fs.faulty.marker";

  @Override
  public String getScheme() {
    return "faulty";
  }

  @Override
  public URI getUri() {
    return URI.create("faulty:///");
  }

  @Override
  public FSDataInputStream open(org.apache.hadoop.fs.Path path, int bufferSize) throws IOException {
    failIfMarked();
    return super.open(path, bufferSize);
  }

  /** A write fails after it has stored a part of its bytes. */
  @Override
  protected OutputStream createOutputStreamWithMode(
      org.apache.hadoop.fs.Path path, boolean append, FsPermission permission) throws IOException {
    return new FilterOutputStream(super.createOutputStreamWithMode(path, append, permission)) {
      @Override
      public void write(byte[] bytes, int offset, int length) throws IOException {
        out.write(bytes, offset, length / 2);
        failIfMarked();
        out.write(bytes, offset + length / 2, length - length / 2);
      }
    };
  }

  private void failIfMarked() throws IOException {
    if (new File(getConf().get(MARKER)).exists()) {
      throw new IOException("The test has broken the storage.");
    }
  }
}
